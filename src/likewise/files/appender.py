"""An output that a stream adds to row by row."""

import os
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likewise.files.cell_text import cell_text
from likewise.files.codec import stored
from likewise.files.delimited import join_rows
from likewise.files.output import explained, write_text
from likewise.files.records import json_line
from likewise.files.text import STANDARD_STREAM, Encoding


@stored("size", "checksum", "names", "sep", "decimal", "newline", codec="encoding")
@dataclass
class Appender:
    """An output that grows row by row: enough to know its file again in a later run, and to add to it in kind.

    It holds JSON Lines if `sep` is None, and else delimited cells under `names`. `checksum` is that of `size` bytes.
    """

    size: int = 0
    checksum: int = 0
    names: list[str] = field(default_factory=list)
    sep: str | None = ","
    decimal: str = "."
    codec: str = "utf-8"
    newline: str = "\n"

    def append(self, path: Path, rows: Sequence[Mapping[str, Any]], bom: bool = False) -> None:
        """Write rows after the `size` bytes, in place of whatever follows them."""
        if self.sep is None:
            text = "".join(map(json_line, rows))
        else:
            cells = [[cell_text(row.get(name, ""), self.decimal) for name in self.names] for row in rows]
            text = self.newline.join(join_rows(cells if self.size else [self.names, *cells], self.sep)) + self.newline
        encoding = Encoding(self.codec, bom and bool(self.sep) and not self.size)
        if str(path) == STANDARD_STREAM:
            write_text([text], path, encoding)
            self._count(("\ufeff" * encoding.bom + text).encode(self.codec, "backslashreplace"))
            return
        with explained(str(path), " Make room and run again, with --force if this was the first run."):
            if path.exists():
                os.truncate(path, self.size)
            write_text([text], path, encoding)
            self.catch_up(path)

    def catch_up(self, path: Path, most: int = sys.maxsize) -> None:
        """Count what the file holds beyond the `size` bytes, up to `most` in all."""
        with path.open("rb") as file:
            file.seek(self.size)
            while block := file.read(min(most - self.size, 1 << 20)):
                self._count(block)

    def wrote(self, path: Path) -> bool:
        """Whether the file starts with just the bytes that were written."""
        if not self.size or not path.is_file():
            return False
        (found := Appender()).catch_up(path, self.size)
        return (found.size, found.checksum) == (self.size, self.checksum)

    def _count(self, data: bytes) -> None:
        self.size, self.checksum = self.size + len(data), zlib.crc32(data, self.checksum)
