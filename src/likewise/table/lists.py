"""Cells that hold several things: the members of a set, the words of a text, the numbers of a vector."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.files.cell_text import LISTS
from likewise.table.distinct import Distinct, as_arrow, flags, matches, sample, text_of, texts_of
from likewise.table.spelling import lowered

# The separator of cells written as Python or JSON lists.
BRACKETS = "[]"
# Members of a set recur from cell to cell; the clauses of sentences with semicolons don't.
RECURRING_SHARE = 0.25
# A bar has no other common use, so this share of cells with one is enough.
BARRED_SHARE = 0.05

_BRACKETED = r"(?s)^[\[{].*[\]}]$"
_DECIMAL = r"-?\d+\.\d+(e[-+]?\d+)?"
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])"
_ASCII_MARKS = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))


def stored_lists(cells: pd.Series) -> pa.Array:
    """A column that the frame holds as lists. A lone value is a list of one, and an image is its pixels."""
    try:
        lists = as_arrow(cells)
        if not pa.types.is_nested(lists.type.value_type):
            return lists
    except (pa.ArrowException, AttributeError, OverflowError, UnicodeError):
        pass
    pairs = zip(cells, cells.isna(), strict=True)
    return pa.array([None if empty else _leaves(value) for value, empty in pairs], pa.large_list(pa.large_string()))


def _leaves(value: object) -> list[str]:
    if isinstance(value, LISTS):
        return [leaf for item in value for leaf in _leaves(item)]
    return [] if pd.isna(value) else [text_of(value)]


def split(texts: pa.Array, separator: str) -> pa.Array:
    """Texts as lists. With no separator each is a list of one."""
    if not separator:
        return pa.LargeListArray.from_arrays(np.arange(len(texts) + 1), texts)
    if separator != BRACKETS:
        return pc.split_pattern(texts, separator)
    inside = pc.utf8_trim(texts, "[]{} \n")
    quoted = pc.replace_substring_regex(inside, r"""^['"]|['"]$|['"],?\s*['"]""", "\x1f")
    unquoted = pc.replace_substring(inside, ",", "\x1f")
    # NumPy prints its numbers with spaces alone between them.
    plain = pc.if_else(matches(inside, r"^[-+\d.e\s]+$"), pc.replace_substring_regex(inside, r"\s+", "\x1f"), unquoted)
    return pc.split_pattern(pc.if_else(matches(inside, r"""^['"]"""), quoted, plain), "\x1f")


def words(texts: pa.Array) -> pa.Array:
    """The words of each text. In scripts without spaces a character is a word.

    >>> words(pa.array(["Late, again!", "東京"])).to_pylist()[0][:2]
    ['late', 'again']
    """
    texts = lowered(texts).cast(pa.large_string())
    validity, offsets, letters = texts.buffers()
    unmarked = pa.py_buffer(bytes(letters or b"").translate(_ASCII_MARKS))
    texts = pa.Array.from_buffers(texts.type, len(texts), [validity, offsets, unmarked], offset=texts.offset)
    if pc.string_is_ascii(texts).false_count:
        texts = pc.replace_substring_regex(texts, r"[^\pL\pN\pM ]+", " ")
        texts = pc.replace_substring_regex(texts, _UNSPACED, r" \1 ")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))


def members(lists: pa.Array) -> tuple[Array, Distinct]:
    """The members of all lists, blanks aside, and the list that each belongs to."""
    items = pc.list_flatten(lists)
    values = Distinct.of(items if pa.types.is_large_string(items.type) else texts_of(items.to_pandas()))
    owners = np.repeat(np.arange(len(lists)), _lengths(lists))
    return owners, values.without(flags(pc.equal(values.texts, "")))


def _lengths(lists: pa.Array) -> Array:
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def membership(owners: Array, codes: Array, shape: tuple[int, int]) -> csr_array:
    """1 where an owner has a code, however often; -1 is no code."""
    known = codes >= 0
    pairs = (owners[known].astype(np.int32), codes[known].astype(np.int32))
    matrix = csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape=shape)
    matrix.data[:] = 1
    return matrix


def separator_of(values: Distinct) -> str:
    """What joins the members of a set or the numbers of a vector, or nothing if these cells are neither."""
    texts = values.texts
    if not matches(texts, r"[|;\[{]|\.\d+[, ]").any():
        return ""
    for separator, least in (";", 2), (",", 3), (" ", 3):
        if matches(sample(texts), rf"^{_DECIMAL}({separator} ?{_DECIMAL}){{{least - 1},}}$").mean() > 0.5:
            return separator
    if matches(texts, _BRACKETED).mean() > 0.5 and not matches(sample(texts), r"""^\[?\{\s*['"].*?['"]:""").any():
        return BRACKETS if matches(texts, r"[,\s'\"]").any() else ""
    for separator in "|;":
        joined = flags(pc.match_substring(texts, separator))
        if not joined.any():
            continue
        owners, items = members(split(lowered(texts), separator))
        recurs = items.spread(items.counts > 1, False)[joined[owners] & (items.codes >= 0)]
        barred = separator == "|" and values.counts[joined].sum() >= BARRED_SHARE * values.counts.sum()
        # Sentences that merely repeat an opening clause leave the other cells whole and long.
        prose = np.mean(_lengths(words(sample(items.texts)))) > 8 if len(items.texts) else True
        if not prose and (barred or recurs.sum() >= max(RECURRING_SHARE * len(recurs), 1)):
            return separator
    return ""


def words_per_text(texts: pa.Array) -> float:
    """The mean number of words, counting none in a column of codes such as `AB-12-x`."""
    spaced = flags(pc.match_substring(texts, " ")) | ~flags(pc.string_is_ascii(texts))
    return float(_lengths(words(sample(texts))).mean()) if spaced.any() and spaced.mean() > 0.25 else 1.0


def vectors(lists: pa.Array, length: int | None = None) -> Array | None:
    """Lists of numbers that all have one length as a matrix, or else None. An empty list is a row of NaN."""
    items, lengths = pc.list_flatten(lists), _lengths(lists)
    if pa.types.is_large_string(items.type):
        items = pc.utf8_trim_whitespace(items)
        lengths = np.where((lengths == 1) & (length != 1), 0, lengths) if flags(pc.equal(items, "")).any() else lengths
        items = items.filter(pc.not_equal(items, ""))
    elif len(items) and (not pa.types.is_primitive(items.type) or pa.types.is_temporal(items.type)):
        return None
    filled = lengths > 0
    length = length or int(lengths.max(initial=0))
    if not length or (lengths[filled] != length).any() or len(items) != lengths.sum():
        return None
    try:
        sample(items).cast(pa.float32(), safe=False)
        numbers = np.asarray(items.cast(pa.float32(), safe=False)).reshape(-1, length)
    except pa.ArrowInvalid:
        return None
    usable = np.isfinite(numbers).all(axis=1)
    if filled.all() and usable.all():
        return numbers
    matrix = np.full((len(lists), length), np.nan, np.float32)
    matrix[np.flatnonzero(filled)[usable]] = numbers[usable]
    return matrix
