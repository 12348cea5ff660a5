"""From a file or a pipe to bytes, and from bytes to text: whole for a table, and as lines arrive for a stream."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from threading import Event, Thread
from typing import Any

from likewise.errors import InputError
from likewise.files.limits import MAX_LINE_CHARACTERS, check_memory

STANDARD_STREAM = "-"
# A table is read in blocks of this many bytes.
TABLE_BLOCK = 1 << 22
# A stream's block of rows takes well under a second to learn, which is how long a stop may wait.
STREAM_BLOCK = 1 << 15
# Once so much of a gzip file is unpacked, the rest is taken to unpack at least half as well.
_GZIP_SAMPLE_BYTES = 1 << 26
# How often a silent pipe lets its reader save or stop.
POLL_SECONDS = 0.1
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# So many bytes hold the signature of a binary format, or any byte-order mark.
_SIGNATURE_BYTES = 4


@dataclass(frozen=True)
class Encoding:
    """How a text was saved as bytes."""

    codec: str = "utf-8"
    bom: bool = False
    newline: str = "\n"


def source_name(path: Path) -> str:
    """What messages call an input."""
    return "standard input" if str(path) == STANDARD_STREAM else path.name or str(path)


def os_reason(error: OSError) -> str:
    """What the system said, such as "no space left on device"."""
    return os.strerror(error.errno).lower() if error.errno else str(error)


def read_bytes(path: Path, name: str) -> bytes:
    """All of a file or of standard input. Memory is checked on the way, since a pipe or a gzip file tells no size."""
    content, cells = io.BytesIO(), 0
    with _opened(path, name) as file:
        check_memory(size := 0 if str(path) == STANDARD_STREAM else path.stat().st_size, 0, name)
        while content.write(block := file.read(TABLE_BLOCK)):
            parts = 1.0
            if size and isinstance(file, gzip.GzipFile) and content.tell() >= _GZIP_SAMPLE_BYTES:
                parts = max(size / file.fileobj.tell() / 2, 1)  # type: ignore[union-attr]
            cells += block.count(b"\n")
            check_memory(int(parts * content.tell()), int(parts * cells), name)
    return content.getvalue()


def _read_blocks(path: Path, name: str) -> Iterator[bytes]:
    """The bytes as they arrive."""
    with _opened(path, name) as file:
        while block := file.read1(STREAM_BLOCK):
            yield block


@contextmanager
def _opened(path: Path, name: str) -> Iterator[io.BufferedIOBase]:
    """A file or standard input, unpacked if it is gzip."""
    try:
        with ExitStack() as stack:
            if str(path) == STANDARD_STREAM:
                # Python cannot exit while a thread waits on the buffer of sys.stdin, so this is one of our own.
                raw: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
                file = io.BufferedReader(raw)
                stack.callback(file.detach)
            else:
                file = stack.enter_context(path.open("rb"))
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except FileNotFoundError:
        nearest = get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1, cutoff=0.8)
        hint = f" Did you mean {path.with_name(nearest[0])}?" if nearest else ""
        raise InputError(f"There is no file {path}.{hint}") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file. Copy or pack it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {os_reason(error)}.") from error


def decode(data: bytes, encoding: str | None, name: str) -> tuple[bytes, Encoding]:
    """The text in UTF-8, which is what Arrow holds, and the encoding to write it back in."""
    if encoding is None:
        import chardet

        encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=max(len(data), 1))["encoding"]
        if encoding is None or not encoding.lower().startswith(("utf", "ascii")):
            _check_not_mixed(data, name)
    if encoding is None:
        where = f", such as a NUL in line {line_at(data, data.find(0)):,}" * (0 in data)
        raise InputError(
            f"{name} holds bytes that are not text{where}, and it is no workbook or Parquet file. "
            "If it is text, name its encoding, such as --encoding utf-8, cp1251, cp932 or gb18030."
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
    return utf8.removeprefix(codecs.BOM_UTF8), Encoding(codec, bom, newline[0].decode() if newline else "\n")


def line_at(data: bytes, offset: int) -> int:
    """The line, from 1, that this byte is on."""
    return len(data[: offset + 1].splitlines())


def _check_not_mixed(data: bytes, name: str) -> None:
    """Refuse UTF-8 that has a few bytes of another encoding, for whose sake all its accents would be garbled."""
    text = data.decode(errors="ignore")
    if len(text) - len(text.encode("ascii", "ignore")) > len(data) - len(text.encode()):
        try:
            data.decode()
        except UnicodeDecodeError as error:
            raise InputError(
                f"{name} is UTF-8, but line {line_at(data, error.start):,} has a letter in another "
                "encoding. Type it again, or if the whole file is in that encoding, name it with --encoding."
            ) from error


class LineReader:
    """The lines of a file or a pipe, in batches of whatever has arrived. `start` holds its first bytes.

    Once `stop` is set, the lines already read are still given. `ended` says that the input itself has ended.
    """

    def __init__(self, path: Path, stop: Event) -> None:
        self.path, self.name, self.stop = path, source_name(path), stop
        self.ended, self.start, self._blocks = False, b"", self._poll(_read_blocks(path, self.name))
        while len(self.start) < _SIGNATURE_BYTES and (block := next(self._blocks, None)) is not None:
            self.start += block
        self.is_pipe = str(path) == STANDARD_STREAM or not path.is_file()

    def encoding(self, asked: str | None) -> Encoding:
        """A pipe is UTF-8 unless it has a byte-order mark. A file is what its first accents show."""
        bom = next((bom for bom in _BOMS if self.start.startswith(bom)), b"")
        if asked or bom or self.is_pipe:
            return decode(bom, asked or _BOMS.get(bom, "utf-8"), self.name)[1]
        batches = _split_lines(_read_blocks(self.path, self.name), "latin-1")
        accented = (text.encode("latin-1") for text in map("".join, batches) if not text.isascii())
        try:
            return decode(self.start if b"\0" in self.start else next(accented, b"ascii"), None, self.name)[1]
        except InputError:  # damage is reported when the stream gets there
            return Encoding()

    def batches(self, codec: str) -> Iterator[list[str]]:
        """Lines with their ends; none while a pipe is silent. A byte that is not text comes as a lone surrogate."""
        for lines in _split_lines(chain([self.start], self._blocks), codec):
            # A last line without an end is whole only if the input has ended.
            if self.ended or not lines or lines[-1].endswith(("\r", "\n")):
                yield lines

    def _poll(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Each block is awaited on a thread that may be left waiting at exit, as a pool's may not."""

        def read(future: Future[bytes | None]) -> None:
            try:
                future.set_result(next(blocks, None))
            except Exception as error:
                future.set_exception(error)

        while not self.stop.is_set():
            future: Future[bytes | None] = Future()
            Thread(target=read, args=[future], daemon=True).start()
            while not wait([future], POLL_SECONDS).done:
                if self.stop.is_set():
                    return
                yield b""
            if (block := future.result()) is None:
                self.ended = True
                return
            yield block


def _split_lines(blocks: Iterable[bytes], codec: str) -> Iterator[list[str]]:
    """The lines that each block completes, and then any last one that has no end."""
    wide = codec.startswith(("utf-16", "utf-32"))
    decoder, unfinished = codecs.getincrementaldecoder(codec)("replace" if wide else "surrogateescape"), ""
    for block in blocks:
        lines = io.StringIO(unfinished + decoder.decode(block), newline="").readlines()
        unfinished = lines.pop()[:MAX_LINE_CHARACTERS] if lines and not lines[-1].endswith("\n") else ""
        yield lines
    if last := unfinished + decoder.decode(b"", final=True):
        yield [last]
