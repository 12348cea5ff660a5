"""An output that grows row by row, and that a later run can go on with."""

import csv
import gzip
import io
import json
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likewise.errors import InputError
from likewise.files.atomic import os_reason
from likewise.files.cell_text import cell_text
from likewise.files.codec import stored
from likewise.files.formats import is_gzip
from likewise.files.text import STANDARD_STREAM, TextForm


@stored("size", "checksum", "names", "sep", "decimal", "encoding", "newline")
@dataclass
class Written:
    """What an output holds so far: enough to know the file again, and to add to it in the same form."""

    size: int = 0
    checksum: int = 0
    names: list[str] = field(default_factory=list)
    sep: str | None = ","
    decimal: str = "."
    encoding: str = "utf-8"
    newline: str = "\n"

    def begins(self, path: Path) -> bool:
        """Whether the file starts with just these bytes."""
        if not self.size or not path.is_file() or path.stat().st_size < self.size:
            return False
        checksum, left = 0, self.size
        with path.open("rb") as file:
            while block := file.read(min(left, 1 << 20)):
                checksum, left = zlib.crc32(block, checksum), left - len(block)
        return checksum == self.checksum

    def extend(self, path: Path) -> None:
        """Take in whatever the file holds beyond these bytes."""
        with path.open("rb") as file:
            file.seek(self.size)
            while block := file.read(1 << 20):
                self.size, self.checksum = self.size + len(block), zlib.crc32(block, self.checksum)


class Appender:
    """Writes JSON Lines if `written.sep` is None, and else separated cells under `written.names`.

    The file is not touched before the first rows come. It is then cut back to `written.size`.
    """

    def __init__(self, path: Path, written: Written, form: TextForm) -> None:
        self.path, self.written, self._bom = path, written, form.bom
        self.left_out: set[str] = set()

    def write(self, rows: Sequence[Mapping[str, Any]]) -> None:
        written = self.written
        text = "\ufeff" * (self._bom and not written.size) + (self._cells(rows) if written.sep else _objects(rows))
        data = text.encode(written.encoding, "backslashreplace")
        data = gzip.compress(data, mtime=0) if is_gzip(self.path) else data
        try:
            if str(self.path) == STANDARD_STREAM:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            else:
                with self.path.open("ab") as file:
                    file.truncate(written.size)
                    file.write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"Could not write {self.path}: {os_reason(error)}. Make room and run again.") from error
        written.size, written.checksum = written.size + len(data), zlib.crc32(data, written.checksum)

    def _cells(self, rows: Sequence[Mapping[str, Any]]) -> str:
        written, text = self.written, io.StringIO()
        # With both marks as its line end, the writer quotes a cell that holds either.
        writer = csv.writer(text, delimiter=written.sep or ",", lineterminator="\r\n")
        lines = [[cell_text(row.get(name, ""), written.decimal) for name in written.names] for row in rows]
        for cells in lines if written.size else [written.names, *lines]:
            writer.writerow(cells)
            text.seek(text.tell() - 2)
            text.write(written.newline)
        text.truncate()
        self.left_out |= set().union(*rows).difference(written.names)
        return text.getvalue()


def _objects(rows: Sequence[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
