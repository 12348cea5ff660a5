"""Classes as text: which spellings are one class. A label that lists several things is one class, in any order."""

import re
from collections.abc import Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from likewise.arrays import Array
from likewise.files.cell_text import text_array
from likewise.table.distinct import fit_levels, folded, match_levels, matches

# A comma is no separator here, since `Paris, Rome` is not `Rome, Paris`.
_SEPARATOR = "[;|]"


def members(label: str) -> list[str]:
    """What a label lists. One that is no list has only itself."""
    return [part for part in map(str.strip, re.split(_SEPARATOR, label)) if part] or [label]


def class_keys(texts: pa.Array) -> pa.Array:
    """What all spellings of a class share. A list is the same in any order.

    >>> class_keys(text_array(["Staff; price", "price;staff", "1,5"])).to_pylist()
    ['price;staff', 'price;staff', '1,5']
    """
    keys = folded(texts)
    if not matches(keys, _SEPARATOR).any():
        return keys
    return text_array([key and ";".join(sorted(members(key))) for key in keys.to_pylist()])


fit_classes = partial(fit_levels, key=class_keys)


def match_classes(labels: pa.Array | Sequence[str], classes: Sequence[str]) -> Array:
    """The position of each label among the classes, however it is spelled, or -1."""
    return match_levels(labels if isinstance(labels, pa.Array) else text_array(labels), text_array(classes), class_keys)


def class_meaning(name: str, description: str = "") -> str:
    """A class in words, for an encoder: its name and any description. Empty for one that is only a code."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip()
    words = words if re.search(r"[^\W\d]{2}|[^\x00-\u2fff]", words) else ""
    return ": ".join(filter(None, (words, description)))


def combination(classes: Sequence[str]) -> str | None:
    """A class that is a list, if there is one. It shows by a member that occurs in another class too."""
    listed = [members(key) for key in class_keys(text_array(classes)).to_pylist()]
    counts = pd.Series([member for one in listed for member in set(one)], dtype=object).value_counts()
    lists = (name for name, one in zip(classes, listed, strict=True) if len(one) > 1 and counts[one].max() > 1)
    return next(lists, None)
