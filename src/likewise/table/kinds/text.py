"""Text: each row's words as a set (a binary bag of words)."""

from dataclasses import replace

import pandas as pd
import pyarrow.compute as pc
from scipy.sparse import csr_array

from likewise.table import lists
from likewise.table.columns import Kind
from likewise.table.distinct import FEW_VALUES, Distinct, as_mask
from likewise.table.kinds.base import Field, Typed
from likewise.table.kinds.set import SetKind
from likewise.table.raw_column import RawColumn

# Cells with this many words are sentences even where they repeat.
SENTENCE_WORDS = 6


class TextKind(SetKind):
    plural = "texts"
    has_open_vocabulary = True
    level_noun = "word"
    level_phrase = '"{level}" in {name}'

    def detect(self, raw: RawColumn, asked: bool) -> Typed | None:
        is_text = asked or (raw.is_written and _is_prose(raw.filled))
        return self.fit(Field(raw.name, Kind.TEXT), raw) if is_text else None

    def parse(self, field: Field, raw: RawColumn) -> lists.Lists:
        return lists.Lists(raw.filled.codes, lists.words(raw.filled.texts))

    def format(self, field: Field, values: csr_array, like: pd.Series) -> pd.Series:
        return super().format(replace(field, separator=" "), values, like)

    def show_cell(self, field: Field, text: str) -> list[str]:
        return [text]


def _is_prose(values: Distinct) -> bool:
    """Whether the cells have several words each. Codes such as `AB-12-x`, which have no spaces, are one word."""
    texts = values.texts
    varied, many = 2 * len(texts) > values.counts.sum(), len(texts) > FEW_VALUES
    if not varied and not many:
        return False
    spaced = as_mask(pc.match_substring(texts, " ")) | ~as_mask(pc.string_is_ascii(texts))
    fewest_words = SENTENCE_WORDS if not varied else 1.8 if many else 3
    return bool(spaced.mean() > 0.25 and lists.mean_words(texts) >= fewest_words)


KIND = TextKind()
