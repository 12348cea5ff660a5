"""Formats that declare their columns: Weka's ARFF, and C4.5's .names files."""

import csv
import re
from dataclasses import dataclass, replace

import pyarrow as pa

from likewise.errors import InputError
from likewise.files.cell_text import transposed
from likewise.files.limits import check_memory, check_width
from likewise.words import shortened

_QUOTED_NAME = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s{]+"""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED_NAME})\s*(\{{.*\}}|\w+)", re.IGNORECASE)
_ARFF_KINDS = {"numeric": "number", "real": "number", "integer": "number", "date": "date", "string": None}
_C45_KINDS = {"continuous": "number", "label": "id", "ignore": "ignored", "date": "date", "timestamp": "date"}


@dataclass(frozen=True)
class Attribute:
    """A declared column. `kind` is a name that --kind takes, or None where the declaration leaves it open."""

    name: str
    kind: str | None
    values: tuple[str, ...] = ()


def read_arff(text: str, name: str) -> tuple[list[Attribute], list[pa.Array], list[int]]:
    """The attributes, their cells as text with a null for each ?, and the line of each row."""
    import arff

    lines = [line.strip() for line in re.split(r"\r\n?|\n", text)]
    data = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if data is None:
        raise InputError(f"{name} has no @data line, which an ARFF file needs. It may be cut short.")
    attributes: list[Attribute] = []
    for at, line in enumerate(lines[:data]):
        if line.lower().startswith("@attribute"):
            attribute, lines[at] = _arff_attribute(line, at + 1, name)
            attributes.append(attribute)
        elif line.lower().startswith("@relation"):
            lines[at] = "@relation table"
    numbers = [number for number, line in enumerate(lines[data + 1 :], data + 2) if line and line[0] != "%"]
    check_width(len(attributes), name)
    check_memory(len(text), len(attributes) * len(numbers), name)
    try:
        found = arff.load(iter(lines))
    except (arff.ArffException, ValueError, csv.Error) as error:
        cause = error.message.replace("%d", str(error.line)) if isinstance(error, arff.ArffException) else str(error)
        raise InputError(f"{name} is not valid ARFF: {shortened(cause, 200)} Mend that line.") from error
    values = (tuple(filter(None, held)) if isinstance(held, list) else () for _, held in found["attributes"])
    attributes = [replace(one, values=held) for one, held in zip(attributes, values, strict=True)]
    return attributes, transposed(found["data"], len(attributes)), numbers


def _arff_attribute(line: str, number: int, name: str) -> tuple[Attribute, str]:
    """The attribute, and its line for liac-arff, which refuses dates and cuts integers, but keeps strings."""
    found = _ATTRIBUTE.match(line)
    if not found or not (found[2].startswith("{") or found[2].lower() in _ARFF_KINDS):
        raise InputError(
            f"Line {number} of {name} declares an attribute that is not numeric, a date, a string or a list of "
            "values in braces. Mend or remove it."
        )
    title = re.sub(r"\\(.)", r"\1", found[1][1:-1]) if found[1][0] in "'\"" else found[1]
    if found[2].startswith("{"):
        return Attribute(title, "category"), f"@attribute a{number} {found[2]}"
    return Attribute(title, _ARFF_KINDS[found[2].lower()]), f"@attribute a{number} string"


def c45_attributes(text: str) -> list[Attribute]:
    """The columns that a .names file declares; none if it is prose, as many files with that ending are.

    The first entry may list the classes, whose column comes last, or name the attribute that holds them.

    >>> [(a.name, a.kind) for a in c45_attributes("yes, no. | classes\\nage: continuous.\\nsex: m,\\n f.")]
    [('age', 'number'), ('sex', 'category'), ('class', 'category')]
    """
    bare = "\n".join(re.split(r"(?<!\\)\|", line)[0].strip() for line in text.splitlines())
    entries = [entry.strip() for entry in re.split(r"\.$|(?<![,:])\n(?=[^\n,]*:)", bare, flags=re.MULTILINE)]
    parts = [re.split(r"(?<!\\):", entry, maxsplit=1) for entry in entries if entry]
    first = parts.pop(0)[0] if parts and len(parts[0]) == 1 else None
    if not parts or not all(len(part) == 2 and "\n" not in part[0] for part in parts):
        return []
    attributes = [Attribute(re.sub(r"\\(.)", r"\1", title).strip(), _c45_kind(values)) for title, values in parts]
    if first is not None and first not in [attribute.name for attribute in attributes]:
        attributes.append(Attribute("class", "category"))
    return attributes


def _c45_kind(values: str) -> str | None:
    return "category" if "," in values else _C45_KINDS.get(values.strip().lower())


def c45_records(data: bytes) -> bytes:
    """A .data file as plain CSV: without its comment lines, and without the full stop if rows end in one.

    >>> c45_records(b"|a comment\\n1,a.\\n2,b.\\n")
    b'\\n1,a\\n2,b\\n'
    """
    data = re.sub(rb"(?m)^\|[^\r\n]*", b"", data)
    bare, stops = re.subn(rb"\.[ \t]*(?![^\r\n])", b"", data)
    return bare if 2 * stops > len(re.findall(rb"\S[^\r\n]*", data)) else data
