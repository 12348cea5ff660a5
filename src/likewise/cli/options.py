"""The options that mean the same in every command. Each is a parameter for Typer, named as the job's keyword."""

from inspect import Parameter
from typing import Any

import typer

from likewise.catalog import FORMS, GRAPHS, Choices
from likewise.errors import InputError


def option(
    flags: str, metavar: str | None, text: str, default: Any = None, kind: Any = None, name: str = "", **settings: Any
) -> Parameter:
    """Its type is that of the default, or else text. With `...` as the default it is required."""
    names = flags.split()
    return Parameter(
        name or names[0].lstrip("-").replace("-", "_"),
        Parameter.KEYWORD_ONLY,
        default=typer.Option(default, *names, metavar=metavar, help=text, **settings),
        annotation=kind or (str if default in (None, ...) else type(default)),
    )


def repeated(flag: str, metavar: str, text: str, **settings: Any) -> Parameter:
    return option(flag, metavar, f"{text} Repeats.", **{"kind": list[str], **settings})


def choice(flag: str, choices: Choices, default: str | None = "auto") -> Parameter:
    """An option whose help lists one of the catalog's tables."""
    return option(flag, "NAME", " ".join(f"{name}: {text}." for name, text in choices.items()), default)


def argument(name: str, metavar: str, text: str, kind: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=typer.Argument(metavar=metavar, help=text), annotation=kind)


def _in_panel(title: str, *options: Parameter) -> tuple[Parameter, ...]:
    for one in options:
        one.default.rich_help_panel = title
    return options


def parse_values(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with --header, --kind and --class as a job takes them."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.get("header", "").isdecimal():
        given["header"] = int(given["header"])
    if "class_names" in given:
        if "classes" in given:
            raise InputError("--class and --classes both list the classes. Give one of the two.")
        given["classes"] = given.pop("class_names")
    if "kinds" in given:
        given["kinds"] = dict(map(_column_and_kind, given["kinds"]))
    return given


def _column_and_kind(text: str) -> tuple[str, str]:
    column, equals, kind = text.rpartition("=")
    if not equals:
        raise InputError(f"--kind takes COL=KIND, such as --kind Zip=category, not {text!r}.")
    return column, kind.strip().lower()


FILES = argument("files", "FILE", "The table; several files with the same columns are one.", list[str])
MODEL = argument("model", "MODEL", "A file that train wrote; for rules, also a stream's state.", str)
TARGET = option("--target", "COL", "The column that holds the labels.", ...)
FORM = choice("--form", FORMS, "default")
GRAPH = choice("--graph", GRAPHS)
SEED = option("--seed", "N", "The same input and seed give the same result.", 0, min=0)
MIN_CONFIDENCE = option("--min-confidence", "0..1", "Leave rows below this confidence unfilled.", 0.0)
PRECISION = option(
    "--precision", "0..1", "Fill only the rows of which random checks show this share to be right.", kind=float
)
PROBABILITIES = option("--probabilities", None, "Add a column with each class's probability.", False)
CLUSTER = option(
    "--cluster", "ADDRESS|local", "Run on a Dask cluster; FILE may then be a folder of Parquet or CSV parts."
)
READING = _in_panel(
    "Reading the file (rarely needed)",
    option("--sheet", "NAME", "The workbook's sheet."),
    option("--header", "ROW|none", "The header's row, from 1."),
    option("--all-rows", None, "Take no row below the header for units, totals or notes.", False),
    option("--sep", "CHAR", "The separator between cells."),
    option("--encoding", "NAME", "The text encoding."),
    option("--quotes", "double|backslash|none", "How a quote in a quoted cell is written; none if no cell is quoted."),
    repeated("--missing", "TEXT", "A cell that means empty."),
    option("--decimal", ".|,", "The decimal mark."),
    option("--dates", "dmy|mdy", "The order of day and month."),
)
MODELS = _in_panel(
    "Pretrained models",
    option("--text-model", "NAME|FOLDER|none", "A sentence-transformers model; by default a small English one."),
    option("--image-model", "NAME|FOLDER|none", "A vision model of the transformers library; by default DINOv2."),
)
CLASSES = (
    repeated("--class", "NAME", "A class, which may have no label yet.", name="class_names"),
    option("--classes", "FILE", "The classes: on each row a name, and perhaps a description."),
)
FIND = option("--find", "CLASS", "Ask about the rows likeliest to be of this class.")
COLUMNS = (
    READING
    + _in_panel(
        "The table",
        option("--id", "COL", "The column that names each row."),
        repeated("--ignore", "COL", "A column that is not evidence."),
        repeated(
            "--kind", "COL=KIND", "Take a column as number, category, set, text, date, vector or image.", name="kinds"
        ),
    )
    + MODELS
)
TABLE = COLUMNS + _in_panel(
    "The table",
    repeated("--links", "FILE", "Links between rows: two columns of ids."),
    option("--link-weight", "COL", "The column of the links file that weighs each link."),
    repeated("--labels", "FILE", "Answers kept apart, from pick or serve."),
)
SUMMARY = _in_panel(
    "Output",
    option("--json", None, "Print the summary as JSON on standard output.", False),
    option("--quiet -q", None, "Print no progress and no summary.", False),
)
OUTPUT = SUMMARY + _in_panel(
    "Output",
    option("--output -o", "FILE", "Where to write; the ending sets the format, - is standard output."),
    option("--force", None, "Replace an existing output.", False),
)
