"""What separates the cells of a delimited text."""

import re
from collections import Counter
from itertools import groupby

from likewise.errors import InputError

SEPARATORS = ",;\t|"
# The sniffer costs a second a megabyte, and a few hundred cells settle the matter.
_SAMPLE_BYTES = 16_000
# Bars that separate columns are as many on this share of the lines. Those that join the members of sets vary.
_REGULAR = 0.8
_SEP_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEP_LINE = re.compile(rb'"?sep=([!#-~\t])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[^\d,;\t|]{0,4}[\d. ]*(,\d+)?[^\d,;\t|]{0,4}")


def asked_separator(asked: str) -> str:
    sep = _SEP_NAMES.get(asked.lower(), asked)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        raise InputError(f"--sep is one character such as ';' or '|', or the word tab or space, not '{asked}'.")
    return sep


def find_separator(data: bytes, asked: str | None, is_tsv: bool = False) -> str | None:
    """The separator that was asked for, or that the file names or shows. A file with none has one column."""
    if asked is not None:
        return asked_separator(asked)
    if named := _SEP_LINE.match(data):
        return named[1].decode()
    sample = data[:_SAMPLE_BYTES]
    if len(data) > _SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0] or sample
    text = sample.decode(errors="ignore").replace("\0", "")
    if is_tsv and "\t" in text:
        return "\t"
    if not (offered := _header_separators(text)):
        return "," if re.search(r'(?m)^"[^"]*,', text) else None  # one column, quoted for the sake of its commas
    if len(offered) == 1 and '"' not in text and _columns_of_every_line(text, offered) > 2:
        return offered  # importing the sniffer would take a tenth of a small table's time
    import clevercsv

    try:
        dialect = clevercsv.Sniffer().sniff(text, delimiters=offered)
    except clevercsv.Error as error:
        raise InputError(f"Cannot tell what separates the cells ({error}). Name the separator with --sep.") from error
    return (dialect and dialect.delimiter) or None


def _columns_of_every_line(text: str, sep: str) -> int:
    """0 if the lines differ."""
    counts = {line.count(sep) + 1 for line in text.splitlines()}
    return counts.pop() if len(counts) == 1 else 0


def _header_separators(text: str) -> str:
    r"""Those that the header can have. One that first shows below the start of another's table is inside the cells.

    >>> _header_separators("tags,label\na;b,x\nb;c,y\n"), _header_separators("mass\n1,5\n2\n2,25\n")
    (',', '')
    """
    bare = re.sub(r'(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"', "x", text)
    lines = [line for line in re.split(r"[\r\n]+", bare) if line.strip()]
    if lines and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        lines = lines[:1]
    first, table_start = {}, len(lines)
    for sep in SEPARATORS:
        counts = [line.count(sep) for line in lines]
        if not any(counts):
            continue
        [(usual, regular)] = Counter(counts).most_common(1)
        is_regular = usual > 0 and regular >= _REGULAR * (len(lines) - 1)
        # Bars also join the members of sets, so they need the first line to themselves, or many columns.
        if sep != "|" or (table_start > 0 and (counts[0] or (is_regular and usual > 1))):
            first[sep] = next(at for at, count in enumerate(counts) if count)
        if is_regular and sep in first:
            runs = (list(run) for _, run in groupby(range(len(lines)), counts.__getitem__))
            table_start = min(table_start, max(runs, key=len)[0])
    return "".join(sep for sep, at in first.items() if at <= table_start)
