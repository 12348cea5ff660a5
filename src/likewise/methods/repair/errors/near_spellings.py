"""Finding the pairs of a rare text and a common one that lie a few keystrokes apart, in time linear in the texts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from likewise.arrays import Array, blocks

# A text may have one edit in so many letters, and no more than so many in all.
LETTERS_PER_EDIT, MAX_EDITS = 5, 30
# Every text is compared with as many of the commonest as have so many letters in all.
COMPARED_LETTERS = 10_000
# The others are found by an index, for one edit, if they are no longer than this.
MAX_INDEXED_LENGTH = 40
# A text is paired with no more than so many, the commonest first. It bounds the time on columns of similar codes.
MAX_PAIRS = 8
# The share of their letters in which two texts that are alike may differ.
MAX_DISTANCE = 0.4


def are_alike(text: str, other: str) -> bool:
    """Whether one may be a garbled form of the other, where something else already points to that."""
    return OSA.normalized_distance(text, other) <= MAX_DISTANCE


def differ_only_in_capitals(text: str, other: str) -> bool:
    """As ny and NY do. Where cases are mixed, as in mW and MW, they carry meaning."""
    return {text.strip(), other.strip()} == {text.strip().lower(), text.strip().upper()}


def near_pairs(texts: Sequence[str], n_common: int) -> tuple[Array, Array, Array]:
    """The positions of each text and of an earlier one that is near it, and their edit distance.

    `texts` are in order of falling frequency, and only the first `n_common` can be the second of a pair.

    >>> [part.tolist() for part in near_pairs(["Oslo", "Bergen", "Begren", "Bodø"], 2)]
    [[2], [1], [1]]
    """
    lengths = np.array([len(text) for text in texts[:n_common]])
    allowed = ((lengths + 1) // LETTERS_PER_EDIT).clip(max=MAX_EDITS)
    n_compared = max(int(np.searchsorted(lengths.cumsum(), COMPARED_LETTERS, side="right")), 1)
    found = [_by_deletions(texts, np.flatnonzero((allowed > 0) & (lengths <= MAX_INDEXED_LENGTH)), n_compared)]
    for block in blocks(len(texts), n_compared):
        cutoff = int(allowed[:n_compared].max())
        edits = cdist(texts[block], texts[:n_compared], scorer=OSA.distance, score_cutoff=cutoff, dtype=np.uint8)
        near = (edits <= allowed[:n_compared]) & (np.arange(n_compared) < np.arange(block.start, block.stop)[:, None])
        rare, common = np.nonzero(near & (near.cumsum(axis=1, dtype=np.int16) <= MAX_PAIRS))
        found.append(np.column_stack([rare + block.start, common, edits[rare, common]]))
    rare, common, edits = np.concatenate(found).T
    return rare, common, edits


def _by_deletions(texts: Sequence[str], common: Array, first: int) -> Array:
    """Two texts one edit apart are equal once each has lost at most one letter (Mor and Fraenkel, 1982)."""
    index = defaultdict(list)
    for position in common[common >= first].tolist():
        for key in _deletions(texts[position]):
            index[key].append(position)
    pairs = []
    for position, text in enumerate(texts if index else ()):
        if len(text) <= MAX_INDEXED_LENGTH + 1:
            others = {other for key in _deletions(text) if key in index for other in index[key][:MAX_PAIRS]}
            near = [other for other in sorted(others) if other < position and OSA.distance(text, texts[other]) == 1]
            pairs += [(position, other, 1) for other in near[:MAX_PAIRS]]
    return np.array(pairs, np.intp).reshape(-1, 3)


def _deletions(text: str) -> set[str]:
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}
