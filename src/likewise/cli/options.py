"""The options that mean the same in every command."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from likewise.catalog import FORMS, GRAPHS, Choices
from likewise.errors import InputError

if TYPE_CHECKING:
    from likewise.table.table import TableOptions

_TABLE = "The table"
_READING = "Reading the file (rarely needed)"
_OUTPUT = "Output"


def option(metavar: str | None, text: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def choice(choices: Choices, *names: str) -> Any:
    """An option whose help lists one of the catalog's tables."""
    return option("NAME", " ".join(f"{name}: {text}." for name, text in choices.items()), *names)


Files = Annotated[
    list[str], typer.Argument(metavar="FILE", help="The table; several files with the same columns are one.")
]
Target = Annotated[str, option("COL", "The column that holds the labels.", "--target")]
Form = Annotated[str, choice(FORMS, "--form")]
Graph = Annotated[str, choice(GRAPHS, "--graph")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="The same input and seed give the same result.")]
MinConfidence = Annotated[float, option("0..1", "Leave rows below this confidence unfilled.")]
Repeated = list[str] | None


@dataclass(frozen=True)
class ReadingFlags:
    """How a file's bytes become cells, and its cells values."""

    sheet: Annotated[str | None, option("NAME", "The workbook's sheet.", "--sheet", panel=_READING)] = None
    header: Annotated[str | None, option("ROW|none", "The header's row, from 1.", "--header", panel=_READING)] = None
    sep: Annotated[str | None, option("CHAR", "The separator between cells.", "--sep", panel=_READING)] = None
    encoding: Annotated[str | None, option("NAME", "The text encoding.", "--encoding", panel=_READING)] = None
    missing: Annotated[Repeated, option("TEXT", "A cell that means empty. Repeats.", "--missing", panel=_READING)] = (
        None
    )
    decimal: Annotated[str | None, option(".|,", "The decimal mark.", "--decimal", panel=_READING)] = None
    dates: Annotated[str | None, option("dmy|mdy", "The order of day and month.", "--dates", panel=_READING)] = None

    def keywords(self) -> "TableOptions":
        """The flags that were given, as a job's keywords."""
        given = {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}
        if self.header is not None and self.header.isdecimal():
            given["header"] = int(self.header)
        if "kinds" in given:
            given["kinds"] = dict(map(_column_and_kind, given["kinds"]))
        return cast("TableOptions", given)


@dataclass(frozen=True)
class ColumnFlags(ReadingFlags):
    """What the columns are taken for, as well."""

    id: Annotated[str | None, option("COL", "The column that names each row.", "--id", panel=_TABLE)] = None
    ignore: Annotated[Repeated, option("COL", "A column that is not evidence. Repeats.", "--ignore", panel=_TABLE)] = (
        None
    )
    kinds: Annotated[
        Repeated,
        option(
            "COL=KIND", "Take a column as number, category, set, text, date or vector. Repeats.", "--kind", panel=_TABLE
        ),
    ] = None


@dataclass(frozen=True)
class TableFlags(ColumnFlags):
    """The links and answers kept beside the table, as well."""

    links: Annotated[
        Repeated, option("FILE", "Links between rows: two columns of ids. Repeats.", "--links", panel=_TABLE)
    ] = None
    link_weight: Annotated[
        str | None, option("COL", "The column of the links file that weighs each link.", "--link-weight", panel=_TABLE)
    ] = None
    labels: Annotated[
        Repeated, option("FILE", "Answers kept apart, from pick or serve. Repeats.", "--labels", panel=_TABLE)
    ] = None


@dataclass(frozen=True)
class SummaryFlags:
    json: Annotated[bool, option(None, "Print the summary as JSON on standard output.", "--json", panel=_OUTPUT)] = (
        False
    )
    quiet: Annotated[bool, option(None, "Print no progress and no summary.", "--quiet", "-q", panel=_OUTPUT)] = False


@dataclass(frozen=True)
class OutputFlags(SummaryFlags):
    path: Annotated[
        str | None,
        option(
            "FILE", "Where to write; the ending sets the format, - is standard output.", "--output", "-o", panel=_OUTPUT
        ),
    ] = None
    force: Annotated[bool, option(None, "Replace an existing output.", "--force", panel=_OUTPUT)] = False


def _column_and_kind(text: str) -> tuple[str, str]:
    column, equals, kind = text.rpartition("=")
    if not equals:
        raise InputError(f"--kind takes COL=KIND, such as --kind Zip=category, not {text!r}.")
    return column, kind.strip().lower()


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each parameter that is a dataclass of flags as its fields, and gather them again for the call."""
    groups: dict[str, Any] = {}
    shown: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            shown += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            shown.append(parameter)

    @wraps(command)
    def gathered(**values: Any) -> None:
        flags = {name: group(**{f.name: values.pop(f.name) for f in fields(group)}) for name, group in groups.items()}
        command(**values, **flags)

    signature = inspect.Signature([parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in shown])
    gathered.__signature__ = signature  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return gathered
