"""Rare classes and categories whose names look like a slip of the pen for a common one."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from likewise.arrays import Array

# A misspelt class is used at most this often, and the right spelling this many times as often.
MOST_USES, COMMONER = 2, 3
# A column has many more cells to misspell, so there only the ratio counts.
LEVEL_COMMONER = 10
# Names compared at most: the rarest against the commonest.
MOST_RARE, MOST_COMMON = 500, 100
# One changed or swapped letter leaves this many unmatched; a long word may have two such slips.
ONE_SLIP, LONG_WORD, SHORTEST_WORD = 2, 8, 4


def misspellings(
    names: Sequence[str], counts: Array, most_uses: float = MOST_USES, commoner: int = COMMONER
) -> dict[int, tuple[int, bool]]:
    """For each such name, the one that was meant, and whether the name alone settles it.

    >>> misspellings(["setosa", "setsoa", "type A", "type B"], np.array([50, 1, 50, 1]))
    {1: (0, True)}
    """
    found, order = {}, np.argsort(-counts, kind="stable")
    for rare in order[counts[order] <= most_uses][-MOST_RARE:].tolist():
        common = order[counts[order] >= commoner * max(counts[rare], 1)][:MOST_COMMON].tolist()
        slips = [(_slips(names[rare], names[other]), -counts[other], other) for other in common]
        if slips and (best := min(slips))[0] <= 2:
            found[rare] = best[2], best[0] <= 1
    by_letters: dict[str, int] = {}
    for at in order[:MOST_COMMON].tolist():  # however often it is used, a name that lacks only a space is the same
        first = by_letters.setdefault(re.sub(r"[\W_]", "", names[at].casefold()), at)
        if first != at and _slips(names[at], names[first]) == 0:
            found[at] = first, True
    return found


def misspelt_levels(levels: Sequence[str], counts: Array) -> Array:
    """For each level of a category, the far commoner one that it is one keystroke from, or -1."""
    meant = np.full(len(counts), -1)
    for rare, (common, certain) in misspellings(levels, counts, np.inf, LEVEL_COMMONER).items():
        if certain and levels[rare][:1].casefold() == levels[common][:1].casefold():
            meant[rare] = common
    return meant


def _slips(written: str, meant: str) -> int:
    """The slips between two names, or 3 if they are different names: Grade II is not a misspelt Grade III."""
    words, others = (re.findall(r"[^\W_]+|[+<>=]|-$|-(?=\d)", name.casefold()) for name in (written, meant))
    if words and "".join(words) == "".join(others) and not re.search(r"\d", written):
        return 0
    differing = [pair for pair in zip(words, others, strict=False) if pair[0] != pair[1]]
    if len(words) != len(others) or len(differing) != 1:
        return 3
    word, other = differing[0]
    if len(other) < SHORTEST_WORD or len(word) < SHORTEST_WORD - 1 or not (word + other).isalpha():
        return 3
    unmatched = (
        len(word) + len(other) - 2 * sum(run.size for run in SequenceMatcher(None, word, other).get_matching_blocks())
    )
    if unmatched <= ONE_SLIP and abs(len(word) - len(other)) < 2:
        return 1 if len(other) > SHORTEST_WORD else 2
    return 2 if unmatched <= 2 * ONE_SLIP and min(len(word), len(other)) >= LONG_WORD and word[0] == other[0] else 3
