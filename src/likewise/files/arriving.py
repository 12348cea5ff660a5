"""The lines of a file or a pipe, in batches of whatever has arrived. Nothing here waits for more than one read."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import chain
from pathlib import Path
from threading import Event, Thread
from typing import Any

from likewise.errors import InputError
from likewise.files.atomic import os_reason
from likewise.files.text import STANDARD_STREAM, TextForm, decode, read_bytes

# A block's rows take well under a second to learn, which is how long a stop may wait.
BLOCK_BYTES = 1 << 15
# How often a silent pipe lets its reader save or stop.
IDLE_SECONDS = 0.1
# A line is cut off here, so that input with no line ends cannot fill the memory.
LONGEST_LINE = 1 << 23
_GZIP = b"\x1f\x8b"
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class Arriving:
    """Iterate for batches of lines with their ends; a batch is empty while a pipe is silent.

    A byte that is not text comes as a lone surrogate. Once `stop` is set, the lines already read are still given.
    """

    def __init__(self, path: Path, encoding: str | None, stop: Event) -> None:
        self.path, self.stop = path, stop
        self.name = "standard input" if str(path) == STANDARD_STREAM else path.name
        if str(path) != STANDARD_STREAM and not path.exists():
            read_bytes(path, self.name)  # for its message, which suggests the nearest name
        self.live = str(path) == STANDARD_STREAM or not path.is_file()
        self.ended = False
        blocks = self._blocks()
        self.start = _at_least(blocks, 4)
        if self.start.startswith(_GZIP):
            blocks = self._unpacked(chain([self.start], blocks))
            self.start = _at_least(blocks, 4)
        self._rest, self._encoding = blocks, encoding

    def text_form(self) -> TextForm:
        """A pipe is UTF-8 unless it has a byte-order mark. A file is what its first accents show."""
        mark = next((mark for mark in _MARKS if self.start.startswith(mark)), b"")
        if self._encoding or mark or self.live:
            return decode(mark, self._encoding or _MARKS.get(mark, "utf-8"), self.name)[1]
        try:
            return decode(self._telling_block(), None, self.name)[1]
        except (InputError, OSError, EOFError, zlib.error):  # damage is reported when the stream gets there
            return TextForm()

    def lines(self, form: TextForm) -> Iterator[list[str]]:
        wide = form.encoding.startswith(("utf-16", "utf-32"))
        decoder = codecs.getincrementaldecoder(form.encoding)("replace" if wide else "surrogateescape")
        unfinished = ""
        for block in chain([self.start], self._rest):
            lines = io.StringIO(unfinished + decoder.decode(block), newline="").readlines()
            unfinished = lines.pop()[:LONGEST_LINE] if lines and not lines[-1].endswith("\n") else ""
            yield lines
        if self.ended and (last := unfinished + decoder.decode(b"", final=True)):
            yield [last]

    def _telling_block(self) -> bytes:
        with self.path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            if b"\0" in self.start:
                return stream.read(BLOCK_BYTES)
            while (block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)) and block.isascii():
                pass
            return block or b"ascii"

    def _blocks(self) -> Iterator[bytes]:
        try:
            if str(self.path) == STANDARD_STREAM:
                # Python cannot exit while a thread waits on a buffered reader.
                yield from self._read(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
            else:
                with self.path.open("rb", buffering=0) as file:
                    yield from self._read(file)
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {os_reason(error)}.") from error

    def _read(self, stream: Any) -> Iterator[bytes]:
        while not self.stop.is_set():
            block = _next_block(stream)
            while not wait([block], IDLE_SECONDS).done:
                if self.stop.is_set():
                    return
                yield b""
            if not block.result():
                self.ended = True
                return
            yield block.result()

    def _unpacked(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        damaged = InputError(f"{self.name} is a damaged or incomplete gzip file. Copy or pack it again.")
        member = zlib.decompressobj(wbits=31)
        for block in blocks:
            more = True
            while more:
                if member.eof and (block := block.lstrip(b"\0")):
                    member = zlib.decompressobj(wbits=31)
                try:
                    unpacked = member.decompress(block, BLOCK_BYTES)
                except zlib.error as error:
                    raise damaged from error
                yield unpacked
                block = member.unused_data if member.eof else member.unconsumed_tail
                more = bool(block) or len(unpacked) == BLOCK_BYTES
        if self.ended and not member.eof:
            raise damaged


def _at_least(blocks: Iterator[bytes], size: int) -> bytes:
    start = b""
    while len(start) < size and (block := next(blocks, None)) is not None:
        start += block
    return start


def _next_block(stream: Any) -> Future[bytes]:
    """One read, on a thread that may be left waiting at exit, as a pool's may not."""
    block: Future[bytes] = Future()

    def read() -> None:
        try:
            block.set_result(stream.read(BLOCK_BYTES))
        except (OSError, ValueError) as error:
            block.set_exception(error)

    Thread(target=read, daemon=True).start()
    return block
