"""Output files: never over an input, and either replaced whole or not at all, or appended to row by row."""

import gzip
import os
import re
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from likewise.errors import InputError
from likewise.files.cell_text import cell_text
from likewise.files.codec import stored
from likewise.files.delimited import join_rows
from likewise.files.formats import ending, is_gzip
from likewise.files.records import json_line
from likewise.files.text import STANDARD_STREAM, Encoding, os_reason


def check_output(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, an output that would destroy something or cannot be written."""
    try:
        if path.exists():
            _check_existing(path, inputs, force)
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {folder}. Create it, or choose another with -o.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {path}: the folder {folder} is read-only. Choose another with -o.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {os_reason(error)}. Choose another place with -o.") from error


def _check_existing(path: Path, inputs: Iterable[Path], force: bool) -> None:
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and likewise never overwrites its input. Choose another name with -o.")
    if not path.is_file():
        what = "a folder" if path.is_dir() else "not an ordinary file"
        raise InputError(f"{path} is {what}. Give -o the name of a file.")
    check_force(path, force)


def check_force(path: Path, force: bool) -> None:
    """For an output that exists."""
    if not force:
        raise InputError(f"{path} already exists. Add --force to replace it, or choose another name with -o.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file with the ending of `path`. It replaces that if the block ends well, and is removed if not."""
    destination = path.resolve()  # a symbolic link stays a link to the new content
    temporary = destination.with_name(f".likewise-{secrets.token_hex(6)}{ending(path)}{'.gz' * is_gzip(path)}")
    try:
        temporary.touch(exist_ok=False)
        if destination.exists():
            shutil.copymode(destination, temporary)  # a private file stays private, also while it is written
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(destination)
    except OSError as error:
        raise write_error(
            path, error, "Make room, close the file if it is open, or choose another place with -o."
        ) from error
    finally:
        temporary.unlink(missing_ok=True)


def write_error(path: Path, error: OSError, remedy: str) -> InputError:
    return InputError(f"Could not write {path}: {os_reason(error)}. Nothing was changed. {remedy}")


def write_text(parts: Iterable[str], path: Path, encoding: Encoding) -> None:
    """Add text to standard output, or to the end of a file, which is packed if its name says so."""
    blocks = (part.encode(encoding.codec, "backslashreplace") for part in chain(["\ufeff" * encoding.bom], parts))
    if str(path) != STANDARD_STREAM:
        with path.open("ab") as file, gzip.GzipFile("", "wb", 6, file, 0) if is_gzip(path) else file as stream:
            stream.writelines(blocks)
        return
    with _explained("to standard output"):
        if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
            # A terminal would obey the control codes in a user's text.
            sys.stdout.writelines(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", part) for part in parts)
        else:
            sys.stdout.flush()
            sys.stdout.buffer.writelines(blocks)
        sys.stdout.flush()


@contextmanager
def _explained(where: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has all that it wants, and the command line leaves quietly
    except OSError as error:
        raise InputError(f"Could not write {where}: {os_reason(error)}.{remedy}") from error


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
        with _explained(str(path), " Make room and run again."):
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
