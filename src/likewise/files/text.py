"""From a path to bytes, from bytes to text, and back."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import IO

from likewise.errors import InputError
from likewise.files.atomic import os_reason
from likewise.files.limits import check_memory

STANDARD_STREAM = "-"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# Memory is checked after each block, since neither a pipe nor a gzip file tells its size.
_BLOCK = 1 << 26


@dataclass(frozen=True)
class TextForm:
    """How a text file was saved."""

    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\n"


def read_bytes(path: Path, name: str) -> bytes:
    """All of a file or of standard input, unpacked if it is gzip."""
    try:
        if str(path) == STANDARD_STREAM:
            data = _read_all(sys.stdin.buffer, name)
        else:
            check_memory(path.stat().st_size, 0, name)
            data = path.read_bytes()
    except FileNotFoundError:
        raise _missing(path) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {os_reason(error)}.") from error
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _read_all(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged or incomplete gzip file. Copy or pack it again.") from error
    return data


def _read_all(stream: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(_BLOCK):
        whole.write(block)
        check_memory(whole.tell(), 0, name)
    return whole.getvalue()


def _missing(path: Path) -> InputError:
    nearest = get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1, cutoff=0.8)
    return InputError(f"There is no file {path}." + "".join(f" Did you mean {path.with_name(n)}?" for n in nearest))


def decode(data: bytes, encoding: str | None, name: str) -> tuple[bytes, TextForm]:
    """The text in UTF-8, which is what Arrow holds, and the form to write it back in."""
    if encoding is None:
        import chardet

        encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=max(len(data), 1))["encoding"]
    if encoding is None:
        raise InputError(
            f"{name} holds bytes that are not text, and it is no workbook or Parquet file. "
            "If it is text, name its encoding, such as --encoding utf-8."
        )
    try:
        text = data.decode(encoding)
        codec = codecs.lookup(encoding).name
        utf8 = data if codec in ("ascii", "utf-8") else text.encode()
    except LookupError:
        raise InputError(f"There is no encoding '{encoding}'. Usual ones are utf-8, utf-16 and cp1252.") from None
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text throughout ({error}). Name its encoding with --encoding."
        ) from error
    # These codecs take the byte-order mark off, and would write their own.
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    codec = "utf-8" if codec in ("ascii", "utf-8-sig") else codec
    bom = codec.startswith("utf") and data.startswith("\ufeff".encode(codec))
    newline = re.search(rb"\r\n?|\n", utf8)
    return utf8.removeprefix(codecs.BOM_UTF8), TextForm(codec, bom, newline[0].decode() if newline else "\n")


def write_text(parts: Iterable[str], stream: IO[bytes] | gzip.GzipFile, form: TextForm) -> None:
    encoder = codecs.getincrementalencoder(form.encoding)()
    stream.write(encoder.encode("\ufeff" * form.bom))
    for part in parts:
        stream.write(encoder.encode(part))


def line_number(data: bytes, offset: int) -> int:
    """The line, from 1, that holds a byte.

    >>> line_number(b"a\\r\\nb\\nc", 5)
    3
    """
    return 1 + data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset) - data.count(b"\r\n", 0, offset)
