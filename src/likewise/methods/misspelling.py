"""Rare classes and categories whose names are a small edit distance from a common one."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel

from likewise.arrays import Array

# A misspelt class is used at most this often, and the right spelling this many times as often.
MAX_USES, MIN_RATIO = 2, 3
# A column has many more cells to misspell, so there only the ratio counts.
MIN_LEVEL_RATIO = 10
# Names compared at most: the rarest against the commonest.
MAX_RARE, MAX_COMMON = 500, 100
# One changed or swapped letter is this many insertions and deletions; a long word may have two such typos.
ONE_TYPO, LONG_WORD, SHORTEST_WORD = 2, 8, 4


def misspellings(
    names: Sequence[str], counts: Array, max_uses: float = MAX_USES, min_ratio: int = MIN_RATIO
) -> dict[int, tuple[int, bool]]:
    """For each such name, the one that was meant, and whether the name alone settles it.

    >>> misspellings(["setosa", "setsoa", "type A", "type B"], np.array([50, 1, 50, 1]))
    {1: (0, True)}
    """
    found, order = {}, np.argsort(-counts, kind="stable")
    for rare in order[counts[order] <= max_uses][-MAX_RARE:].tolist():
        common = order[counts[order] >= min_ratio * max(counts[rare], 1)][:MAX_COMMON].tolist()
        grades = [(_typo_grade(names[rare], names[other]), -counts[other], other) for other in common]
        if grades and (best := min(grades))[0] <= 2:
            found[rare] = best[2], best[0] <= 1
    by_letters: dict[str, int] = {}
    for code in order[:MAX_COMMON].tolist():  # however often it is used, a name that lacks only a space is the same
        first = by_letters.setdefault(re.sub(r"[\W_]", "", names[code].casefold()), code)
        if first != code and _typo_grade(names[code], names[first]) == 0:
            found[code] = first, True
    return found


def misspelt_levels(levels: Sequence[str], counts: Array) -> Array:
    """For each level of a category, the far commoner one that it is one keystroke from, or -1."""
    meant = np.full(len(counts), -1)
    for rare, (common, certain) in misspellings(levels, counts, np.inf, MIN_LEVEL_RATIO).items():
        if certain and levels[rare][:1].casefold() == levels[common][:1].casefold():
            meant[rare] = common
    return meant


def _typo_grade(written: str, meant: str) -> int:
    """0 for the same letters, 1 for a sure typo, 2 for a possible one, and 3 for different names: Grade II and III."""
    words, others = (re.findall(r"[^\W_]+|[+<>=]|-$|-(?=\d)", name.casefold()) for name in (written, meant))
    if words and "".join(words) == "".join(others) and not re.search(r"\d", written):
        return 0
    differing = [pair for pair in zip(words, others, strict=False) if pair[0] != pair[1]]
    if len(words) != len(others) or len(differing) != 1:
        return 3
    word, other = differing[0]
    if len(other) < SHORTEST_WORD or len(word) < SHORTEST_WORD - 1 or not (word + other).isalpha():
        return 3
    distance = Indel.distance(word, other)
    if distance <= ONE_TYPO and abs(len(word) - len(other)) < 2:
        return 1 if len(other) > SHORTEST_WORD else 2
    return 2 if distance <= 2 * ONE_TYPO and min(len(word), len(other)) >= LONG_WORD and word[0] == other[0] else 3
