"""How far a stream has read each of its files, and how a later run knows a file again and finds its place."""

import math
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from likewise.errors import InputError
from likewise.files.codec import stored
from likewise.files.records import Record
from likewise.table.record_stream import RecordStream

# A bookmark has the checksums of a file's first and last records, this many of each.
SAMPLED = 64
# Fewer records could begin two files by chance, so they are known again only under the same name.
MIN_RENAMED = 8
# A run of records with this many bits of collision entropy does not come again by chance.
RUN_BITS = 48


class Batch(NamedTuple):
    """Records are `unfinished` from the one on that a file's end may have cut: they can change as the file grows."""

    stream: RecordStream
    records: list[Record]
    unfinished: bool = False


def batches_of(stream: RecordStream) -> Iterator[Batch]:
    unfinished = False
    for records in stream.batches:
        whole = 0
        if records and not unfinished and stream.source.ended and not stream.source.is_pipe:
            open_quotes = (at for at, one in enumerate(records) if one.error and one.text.count('"') % 2)
            whole = next(open_quotes, len(records) - (not records[-1].text.endswith(("\r", "\n"))))
            unfinished = whole < len(records)
            yield Batch(stream, records[:whole])
        yield Batch(stream, records[whole:], unfinished)


@stored("records", "checksum")
@dataclass(frozen=True)
class Offset:
    """How many records were read, and their checksum."""

    records: int = 0
    checksum: int = 0

    def after(self, records: Sequence[Record]) -> "Offset":
        return Offset(self.records + len(records), zlib.crc32(b"".join(map(_line, records)), self.checksum))


@stored("offset", "length", "checksum")
@dataclass(frozen=True)
class Cut:
    """Where a file's unfinished records begin, with the length and the checksum of the first one's ASCII."""

    offset: Offset
    length: int
    checksum: int

    def is_start_of(self, record: Record) -> bool:
        return zlib.crc32(_ascii(record)[: self.length]) == self.checksum


@stored("path", "offset", "sample", "cut")
@dataclass(eq=False)
class Bookmark:
    path: str
    offset: Offset = field(default_factory=Offset)
    sample: list[int] = field(default_factory=list)
    cut: Cut | None = None

    @classmethod
    def start(cls, path: Path) -> "Bookmark":
        return cls(str(path.resolve()))

    def advance(self, batch: Batch) -> None:
        if not batch.unfinished:
            self.cut = None
        elif not self.cut:
            start = _ascii(batch.records[0])
            self.cut = Cut(self.offset, len(start), zlib.crc32(start))
        sample = [*self.sample, *_checksums([batch])]
        self.offset, self.sample = self.offset.after(batch.records), sample[:SAMPLED] + sample[SAMPLED:][-SAMPLED:]

    def rewind(self, offset: Offset, cut: Cut | None) -> None:
        kept = max(len(self.sample) - self.offset.records + offset.records, min(offset.records, SAMPLED))
        self.offset, self.sample, self.cut = offset, self.sample[:kept], cut

    def may_begin(self, first: list[int], is_namesake: bool) -> bool:
        """By the checksums of a file's `first` records."""
        whole = min((self.cut.offset if self.cut else self.offset).records, SAMPLED)
        return (is_namesake or whole >= MIN_RENAMED) and first[:whole] == self.sample[:whole]


class Place(NamedTuple):
    """A file goes on from this `offset` of its `bookmark` with the `rest`. `cut` is the bookmark's, if it holds yet."""

    bookmark: Bookmark
    offset: Offset
    cut: Cut | None
    rest: Iterator[Batch]


def find_place(path: Path, bookmarks: Sequence[Bookmark], read: Callable[[Path], Iterator[Batch]]) -> Place | None:
    """None for a file that is all new. One is refused if it has some of what was learned from it, but not as it was."""
    first = list(islice(_checksums(read(path)), SAMPLED)) if bookmarks else []
    namesakes = [one for one in reversed(bookmarks) if Path(one.path).name == path.resolve().name]
    own = max(namesakes, key=lambda one: one.path == str(path.resolve()), default=None)  # the folder may have moved
    candidates = (one for one in reversed(bookmarks) if one.may_begin(first, one is own))
    for one in sorted(candidates, key=lambda one: -one.offset.records):
        if last := _skip(batches := read(path), one.offset):
            return Place(one, one.offset, one.cut if last.unfinished else None, _peeked(last, batches)[1])
        if one.cut and (last := _skip(batches := read(path), one.cut.offset)):
            record, rest = _peeked(last, batches)
            if record and one.cut.is_start_of(record):
                return Place(one, one.cut.offset, None, rest)
    if own and first and (first == own.sample[: len(first)] or _overlaps(own.sample, _checksums(read(path)))):
        raise InputError(
            f"{path} has changed in the part that this state has learned: rows were edited, moved or removed. "
            "Put only the new rows in a file of another name, or learn it all afresh with another --state."
        )
    return None


def split_offset(offset: Offset, paths: Iterable[Path], read: Callable[[Path], Iterator[Batch]]) -> list[Bookmark]:
    """Bookmarks for a state of format 1, whose one offset runs through all its files. Empty if these are others."""
    seen, bookmarks = Offset(), []
    for path in paths:
        bookmarks.append(Bookmark.start(path))
        for batch in read(path):
            records = batch.records[: offset.records - seen.records]
            seen = seen.after(records)
            bookmarks[-1].advance(Batch(batch.stream, records))
            if seen.records == offset.records:
                return [one for one in bookmarks if one.sample and seen == offset]
    return []


def _skip(batches: Iterator[Batch], offset: Offset) -> Batch | None:
    """Read up to the offset, and give what is left of the batch there. None if the records were others."""
    seen = Offset()
    for batch in batches:
        count = offset.records - seen.records
        seen = seen.after(batch.records[:count])
        if seen.records == offset.records:
            return batch._replace(records=batch.records[count:]) if seen == offset else None
    return None


def _peeked(first: Batch, others: Iterator[Batch]) -> tuple[Record | None, Iterator[Batch]]:
    """The next record, and all the batches. A file that has no more is thereby closed."""
    batch = next((batch for batch in chain([first], others) if batch.records), None)
    return (batch.records[0], chain([batch], others)) if batch else (None, iter(()))


def _overlaps(sample: list[int], checksums: Iterable[int]) -> bool:
    """Whether a file has a long run of the sampled records, or most of them once each, in any order.

    A few shared records prove nothing, since the rows of a log may repeat.
    """
    counts = Counter(sample)
    entropy = -math.log2(sum((count / len(sample)) ** 2 for count in counts.values()))
    if len(sample) < MIN_RENAMED:
        return False
    width = min(math.ceil(RUN_BITS / max(entropy, 0.1)), (len(sample) + 1) // 2)
    runs = {tuple(sample[at : at + width]) for at in range(len(sample) - width + 1)}
    run: deque[int] = deque(maxlen=width)
    found: Counter[int] = Counter()
    for checksum in checksums:
        run.append(checksum)
        if checksum in counts:
            found[checksum] += 1
            if tuple(run) in runs:
                return True
    return 2 * list(found.values()).count(1) > len(sample)


def _checksums(batches: Iterable[Batch]) -> Iterator[int]:
    return (zlib.crc32(_line(record)) for batch in batches for record in batch.records)


def _line(record: Record) -> bytes:
    """With the same end in any case, since a file's last line gains one when the file grows."""
    return record.text.rstrip("\r\n").encode(errors="replace") + b"\n"


def _ascii(record: Record) -> bytes:
    """Other characters are left out, since the last may have been cut in two."""
    return record.text.rstrip("\r\n").encode("ascii", "ignore")
