"""A row's content: its texts and pictures as one embedding, and its texts as n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from likewise.arrays import Array, unit
from likewise.features.encoders import Points
from likewise.features.ngrams import NgramEncoder, ngram_counts
from likewise.files.cell_text import text_array
from likewise.files.codec import stored
from likewise.pretrained.encoder import Encoder
from likewise.pretrained.hub import TEXT_MODEL
from likewise.table import lists
from likewise.table.columns import Categories, Column, Kind, Sets, Vectors, strings_of
from likewise.table.encoding import is_english

# The mean of a few texts is mostly their own meaning, so it is shrunk by so many pseudo-counts of zero.
MEAN_PSEUDO_COUNTS = 10
# A text column weighs as the square root of its words, up to so many.
MAX_WORDS = 50


def has_content(columns: Sequence[Column]) -> bool:
    return any(strings_of(column) or column.kind is Kind.IMAGE for column in columns)


def has_any(content: Points) -> Array:
    """The rows with an embedding or a known n-gram."""
    return np.asarray(content.dense.any(axis=1) | (np.diff(content.sparse.indptr) > 0))


def text_encoder(columns: Sequence[Column]) -> Encoder | None:
    """All the text columns that have one share it."""
    return next((one.encoder for one in columns if isinstance(one, Categories | Sets) and one.encoder), None)


def is_understood(columns: Sequence[Column]) -> bool:
    """False if the default encoder, for want of labels, has to read another language than English."""
    by_default = (one for one in columns if (encoder := text_encoder([one])) and encoder.name == TEXT_MODEL)
    return all(is_english(used_texts(column)[0]) for column in by_default)


def used_texts(column: Column) -> tuple[pa.Array, Array]:
    """The distinct texts of the column's rows, and each row's position among them, or -1."""
    strings = strings_of(column)
    assert strings
    used, codes = np.unique(np.r_[-1, strings.codes], return_inverse=True)
    return strings.texts.take(used[1:]), codes[1:] - 1


def announce_encoding(columns: Sequence[Column]) -> None:
    """Before a job that will encode the texts of all these rows."""
    if encoder := text_encoder(columns):
        texts = pa.concat_arrays([used_texts(one)[0] for one in columns if text_encoder([one])])
        encoder.announce(pc.unique(_without_long_numbers(texts)).to_pylist())


def embed(encoder: Encoder, texts: pa.Array) -> Array:
    return encoder.encode(_without_long_numbers(texts).to_pylist())


def _without_long_numbers(texts: pa.Array) -> pa.Array:
    """Long numbers are all made the same, and left to the n-grams.

    An encoder tells order 1041 from order 7310, so that later rows would look like another table's.
    """
    return pc.replace_substring_regex(texts, r"\d{2,}", "00")


def vectors_of(column: Column) -> tuple[Array, Array]:
    """The vectors of a column's pictures or distinct texts, and each row's position among them, or -1."""
    if isinstance(column, Vectors):
        return column.values[~column.empty], np.where(column.empty, -1, np.cumsum(~column.empty) - 1)
    (texts, codes), encoder = used_texts(column), text_encoder([column])
    return embed(encoder, texts) if encoder else np.zeros((len(texts), 0), np.float32), codes


def row_vectors(column: Column, empty: float = 0.0) -> Array:
    vectors, codes = vectors_of(column)
    return np.asarray(np.pad(vectors, ((0, 1), (0, 0)), constant_values=empty)[codes])


def text_embedding(columns: Sequence[Column]) -> Array:
    """Of all of each row's texts that have an encoder, at length 1 and without centring."""
    return unit(np.sum([row_vectors(column) for column in columns if text_encoder([column])], axis=0))


def name_cosines(columns: Sequence[Column], meanings: Sequence[str]) -> Array | None:
    """Rows × classes, without centring, and NaN for a class with no meaning. None if none has, or without encoder."""
    if not ((encoder := text_encoder(columns)) and any(meanings)):
        return None
    cosines = (text_embedding(columns).astype(float) @ embed(encoder, text_array(meanings)).T).round(6)
    return np.where(list(map(bool, meanings)), cosines, np.nan)


@stored("column", "weight", "mean")
@dataclass(frozen=True, eq=False)
class Source:
    """A column of text or of pictures. Its vectors' `mean` is empty if it has no encoder."""

    column: int
    weight: float
    mean: Array

    @classmethod
    def fit(cls, at: int, column: Column) -> Self:
        vectors = vectors_of(column)[0]
        texts = used_texts(column)[0] if strings_of(column) else ()
        weight = float(np.clip(lists.mean_words(texts), 1, MAX_WORDS) ** 0.5) if len(texts) else 1.0
        return cls(
            at, weight, (vectors.sum(axis=0, dtype=float) / (len(vectors) + MEAN_PSEUDO_COUNTS)).astype(np.float32)
        )

    def encode(self, columns: Sequence[Column]) -> Array:
        vectors, codes = vectors_of(columns[self.column])
        return np.asarray(np.pad(unit(vectors - self.mean), ((0, 1), (0, 0)))[codes])


@stored("texts", "pictures", "ngrams")
@dataclass(frozen=True, eq=False)
class ContentEncoder:
    """The text columns are summed, so that a class's name can be compared with them all. Pictures stand beside them."""

    texts: tuple[Source, ...]
    pictures: tuple[Source, ...]
    ngrams: NgramEncoder

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> Self:
        texts = tuple(Source.fit(at, one) for at, one in enumerate(columns) if strings_of(one))
        pictures = tuple(Source.fit(at, one) for at, one in enumerate(columns) if one.kind is Kind.IMAGE)
        every = pa.concat_arrays([text_array([]), *(used_texts(columns[one.column])[0] for one in texts)])
        return cls(texts, pictures, NgramEncoder.fit(ngram_counts(every)))

    @property
    def text_width(self) -> int:
        return max((len(one.mean) for one in self.texts), default=0)

    @property
    def _picture_width(self) -> int:
        return sum(len(one.mean) for one in self.pictures)

    def text_embedding(self, columns: Sequence[Column], rows: int) -> Array:
        total = np.zeros((rows, self.text_width), np.float32)
        return unit(sum((one.weight * one.encode(columns) for one in self.texts if len(one.mean)), total))

    def embedding(self, columns: Sequence[Column], text_embedding: Array) -> Array:
        return unit(np.hstack([text_embedding, *(one.encode(columns) for one in self.pictures)]))

    def ngram_weights(self, columns: Sequence[Column], rows: int) -> csr_array:
        shape, length = (rows, len(self.ngrams.buckets)), np.linalg.norm([one.weight for one in self.texts])
        total = csr_array(shape, dtype=np.float32)
        for one in self.texts:
            texts, codes = used_texts(columns[one.column])
            weights = self.ngrams.encode(ngram_counts(pa.concat_arrays([texts, text_array([""])])))
            total = total + weights[codes] * np.float32(one.weight / length)
        return total

    def of_phrases(self, phrases: Sequence[str], encoder: Encoder | None, own_mean: float = 0.0) -> Points:
        """Any phrases, as if each were a row's text. A share of the centring may be on their `own_mean`."""
        vectors = np.zeros((len(phrases), 0), np.float32)
        if encoder:
            vectors, embedded = embed(encoder, text_array(phrases)), [one for one in self.texts if len(one.mean)]
            mean = np.average([one.mean for one in embedded], axis=0, weights=[one.weight for one in embedded])
            vectors = unit(vectors - (1 - own_mean) * mean - (own_mean * vectors.mean(axis=0) if own_mean else 0))
        weights = self.ngrams.encode(ngram_counts(text_array(phrases)))
        return Points(np.pad(vectors, ((0, 0), (0, self._picture_width))), weights)
