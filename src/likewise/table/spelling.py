"""Values that differ only in case, outer spaces, Unicode form or a trailing `.0` are one value."""

import hashlib
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.files.records import text_array
from likewise.table.distinct import Distinct, flags, matches

# Exactly three zeros may be a thousand, so they stay.
_ZERO_FRACTION = r"^(-?\d+)[.,](?:00?|0{4,})$"
# Saved models hold this. A level is read without its outer spaces, so none of the user's starts like it.
HASH_PREFIX = " sha256:"


def _beyond_ascii(texts: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """`change` applied to the texts that are not ASCII; Arrow has no full case folding."""
    foreign = pc.invert(pc.string_is_ascii(texts))
    if not foreign.true_count:
        return texts
    changed = [change(text) for text in texts.filter(foreign).to_pylist()]
    return pc.replace_with_mask(texts, foreign, pa.array(changed, texts.type))


def _whole(texts: pa.Array) -> pa.Array:
    candidates = pc.ends_with(texts, "0")
    if not candidates.true_count:
        return texts
    shortened = pc.replace_substring_regex(texts.filter(candidates), _ZERO_FRACTION, r"\1")
    return pc.replace_with_mask(texts, candidates, shortened)


def lowered(texts: pa.Array) -> pa.Array:
    """Texts in one case and one Unicode form."""
    return _beyond_ascii(pc.ascii_lower(texts), lambda text: unicodedata.normalize("NFKC", text).casefold())


def folded(texts: pa.Array) -> pa.Array:
    """What all spellings of a label or category share.

    >>> folded(text_array(["Cat ", "1.0", "STRASSE", "Straße"])).to_pylist()
    ['cat', '1', 'strasse', 'strasse']
    """
    return _whole(lowered(pc.utf8_trim_whitespace(texts)))


def id_spelling(texts: pa.Array) -> pa.Array:
    """What all spellings of an id share. Case is kept: `aB3` and `Ab3` are often different ids."""
    return _whole(_beyond_ascii(texts, lambda text: unicodedata.normalize("NFC", text)))


def positions(texts: pa.Array, among: pa.Array) -> Array:
    """Where each text stands in `among`, or -1."""
    return np.array(pc.index_in(texts, value_set=among, skip_nulls=True).fill_null(-1))


def fit_levels(values: Distinct) -> tuple[Array, tuple[str, ...]]:
    """A code for each cell, and the levels: sorted, and each in its commonest spelling.

    >>> fit_levels(Distinct.of(text_array(["b", "A", "a ", None, "a"])))
    (array([ 1,  0,  0, -1,  0], dtype=int32), ('a', 'b'))
    """
    if not len(values.texts):
        return values.codes, ()
    keys = folded(values.texts)
    numeric = keys[0].as_py()[-1:].isdigit() and matches(keys, r"^-?\d+(\.\d+)?$").all()
    size = keys.cast(pa.float64()) if numeric else np.zeros(len(keys))
    spellings = pa.table({"size": size, "key": keys, "rarity": -values.counts, "text": values.texts})
    order = np.asarray(pc.sort_indices(spellings, [(name, "ascending") for name in spellings.column_names]))
    ordered = keys.take(order)
    starts = np.append(True, flags(pc.not_equal(ordered[1:], ordered[:-1])))
    codes = np.empty(len(keys), np.int32)
    codes[order] = np.cumsum(starts) - 1
    return values.spread(codes, -1), tuple(values.texts.take(order[starts]).to_pylist())


def hashed(texts: pa.Array) -> pa.Array:
    """What stands for each text where it may not be stored: the first 64 bits of the SHA-256 of its folded spelling."""
    keys = folded(texts).cast(pa.large_binary()).to_pylist()
    return text_array([HASH_PREFIX + hashlib.sha256(key).hexdigest()[:16] for key in keys])


def match_levels(texts: pa.Array, levels: pa.Array) -> Array:
    """The code of each text among known levels, however it is spelled, or -1. Levels may be `hashed`."""
    is_hashed = pc.starts_with(levels, HASH_PREFIX)
    plain = pc.if_else(is_hashed, None, levels) if is_hashed.true_count else levels
    codes = positions(texts, plain)
    missed = codes < 0
    if np.count_nonzero(missed) > texts.null_count:
        others = Distinct.of(texts.filter(missed))
        found = positions(folded(others.texts), folded(plain))
        if is_hashed.true_count:
            found[found < 0] = positions(hashed(others.texts.filter(found < 0)), levels)
        codes[missed] = others.spread(found, -1)
    return codes


def new_levels(values: Distinct, levels: tuple[str, ...]) -> tuple[str, ...]:
    """The levels among `values` that are not yet known."""
    return fit_levels(values.without(match_levels(values.texts, text_array(levels)) >= 0))[1]
