"""Texts as TF-IDF of hashed n-grams: words and pairs of words, and 3 to 5 characters within a token.

scikit-learn's HashingVectorizer does the same in Python, one n-gram at a time: see benchmarks/libraries.py.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack, vstack

from likewise.arrays import Array, blocks
from likewise.features.encoders import Points
from likewise.files.codec import stored
from likewise.table import lists
from likewise.table.distinct import lowered

# Saved models hold hashes, so neither of these may change. The multiplier is 2⁶⁴ over the golden ratio.
HASH_BITS, MULTIPLIER = 19, np.uint64(0x9E3779B97F4A7C15)
BUCKETS = 1 << HASH_BITS
CHARACTER_SIZES = (3, 4, 5)
# Only the commonest n-grams are kept, and only the start of a very long text is read.
MAX_NGRAMS, MAX_CHARACTERS = 30_000, 10_000
# A sketch of this width keeps inner products to about 0.03, which costs nothing that can be measured.
SKETCH_WIDTH = 1024
# So many texts are hashed at a time.
BLOCK_TEXTS = 2000


def ngram_counts(texts: pa.Array) -> csr_array:
    """Texts × (BUCKETS of words and pairs, then BUCKETS of character n-grams).

    >>> ngram_counts(pa.array(["late again", "ab"])).sum(axis=1).tolist()
    [24.0, 4.0]
    """
    texts = pc.utf8_slice_codeunits(texts, 0, MAX_CHARACTERS)
    parts = (texts[rows] for rows in blocks(len(texts), 1, BLOCK_TEXTS))
    counts = [hstack([_word_counts(part), _character_counts(part)], format="csr") for part in parts]
    return vstack([csr_array((0, 2 * BUCKETS), dtype=np.float32), *counts], format="csr")


def _word_counts(texts: pa.Array) -> csr_array:
    owners, words = lists.members(lists.words(texts))
    owners, codes = owners[words.codes >= 0], words.codes[words.codes >= 0]
    letters, word_of = _code_points(words.texts)
    position = np.arange(len(letters)) - np.searchsorted(word_of, word_of)
    hashes = np.zeros(len(words.texts), np.uint64)
    np.add.at(hashes, word_of, _mixed(letters << np.uint64(16) | position.astype(np.uint64)))
    single, paired = hashes[codes], owners[1:] == owners[:-1]
    pairs = (_mixed(single[:-1]) + single[1:])[paired]
    return _bucketed(np.r_[owners, owners[1:][paired]], np.r_[single, pairs], len(texts))


def _character_counts(texts: pa.Array) -> csr_array:
    owners, tokens = lists.members(pc.utf8_split_whitespace(lowered(texts)))
    known, shape = tokens.codes >= 0, (len(texts), len(tokens.texts))
    by_text = csr_array((np.ones(known.sum(), np.float32), (owners[known], tokens.codes[known])), shape)
    letters, token_of = _code_points(tokens.texts)
    hashes, found = letters, []
    for size in range(2, max(CHARACTER_SIZES) + 1):
        hashes = _mixed(hashes[:-1]) + letters[size - 1 :]
        within = token_of[size - 1 :] == token_of[: len(hashes)]
        found += [(token_of[size - 1 :][within], hashes[within])] * (size in CHARACTER_SIZES)
    owners, ngrams = map(np.concatenate, zip(*found, strict=True))
    return by_text @ _bucketed(owners, ngrams, shape[1])


def _code_points(tokens: pa.Array) -> tuple[Array, Array]:
    """Those of all tokens, each between two spaces, and the token that each belongs to."""
    letters = np.frombuffer("".join(f" {token} " for token in tokens.to_pylist()).encode("utf-32-le"), "<u4")
    return letters.astype(np.uint64), np.repeat(np.arange(len(tokens)), np.asarray(pc.utf8_length(tokens)) + 2)


def _mixed(values: Array) -> Array:
    product = values * MULTIPLIER
    return np.asarray((product ^ product >> np.uint64(32)) * MULTIPLIER)


def _bucketed(rows: Array, hashes: Array, size: int) -> csr_array:
    buckets = (_mixed(hashes) >> np.uint64(64 - HASH_BITS)).astype(np.int32)
    return csr_array((np.ones(len(rows), np.float32), (rows.astype(np.int32), buckets)), (size, BUCKETS))


@stored("buckets", "idf")
@dataclass(frozen=True, eq=False)
class NgramEncoder:
    """The kept `buckets`, in order. A text's words and its characters weigh the same, and together have length 1."""

    buckets: Array
    idf: Array

    @classmethod
    def fit(cls, counts: csr_array) -> Self:
        """From the `ngram_counts` of distinct texts."""
        frequency = np.bincount(counts.indices, minlength=2 * BUCKETS)
        shared = np.flatnonzero(frequency > 1)
        kept = np.sort(shared[np.argsort(-frequency[shared], kind="stable")[:MAX_NGRAMS]]).astype(np.int32)
        return cls(kept, (1 + np.log((1 + counts.shape[0]) / (1 + frequency[kept]))).astype(np.float32))

    def encode(self, counts: csr_array) -> csr_array:
        weights = counts[:, self.buckets].sorted_indices()
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        half = 2 * rows + (self.buckets[weights.indices] >= BUCKETS)
        weights.data /= np.sqrt(2 * np.bincount(half, weights.data**2))[half]
        return weights

    def densified(self, content: Points) -> Array:
        """The dense block, and then the n-grams' count sketch (Charikar, Chen and Farach-Colton, 2002)."""
        return np.hstack([content.dense, (content.sparse @ self._folding).toarray()])

    @cached_property
    def _folding(self) -> csr_array:
        signs = np.where(self.buckets // SKETCH_WIDTH % 2, np.float32(1), np.float32(-1))
        shape = len(signs), SKETCH_WIDTH if len(signs) else 0
        return csr_array((signs, self.buckets % SKETCH_WIDTH, np.arange(len(signs) + 1)), shape)
