"""Rare classes whose names are a small edit distance from a common one."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from scipy.special import softmax

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.table.target import Target

# A misspelt class is used at most this often, and the right spelling this many times as often.
MAX_USES, MIN_RATIO = 2, 3
# Names compared at most: the rarest against the commonest.
MAX_RARE, MAX_COMMON = 500, 100
# One changed or swapped letter is this many insertions and deletions; a long word may have two such typos.
ONE_TYPO, LONG_WORD, SHORTEST_WORD = 2, 8, 4
# A name one keystroke from a common one is taken to be this many times likelier a typo than a class of its own.
TYPO_ODDS = 100
# The rows' evidence against it grows as the root of their number, up to this many, since it is not independent.
EVIDENCE_ROWS = 20
# So many rows of a class show how far it spreads.
SPREAD_ROWS = 500
# Tukey's fence for far-out values, in interquartile ranges. It widens by FEW_ROWS / rows, as few rows understate it.
FAR_OUT, FEW_ROWS = 3.0, 10


def misspellings(names: Sequence[str], counts: Array) -> dict[int, tuple[int, bool]]:
    """For each such name, the one that was meant, and whether the name alone settles it.

    >>> misspellings(["setosa", "setsoa", "type A", "type B"], np.array([50, 1, 50, 1]))
    {1: (0, True)}
    """
    found, order = {}, np.argsort(-counts, kind="stable")
    for rare in order[counts[order] <= MAX_USES][-MAX_RARE:].tolist():
        common = order[counts[order] >= MIN_RATIO * max(counts[rare], 1)][:MAX_COMMON].tolist()
        grades = [(_typo_grade(names[rare], names[other]), -counts[other], other) for other in common]
        if grades and (best := min(grades))[0] <= 2:
            found[rare] = best[2], best[0] <= 1
    by_letters: dict[str, int] = {}
    for code in order[:MAX_COMMON].tolist():  # however often it is used, a name that lacks only a space is the same
        first = by_letters.setdefault(re.sub(r"[\W_]", "", names[code].casefold()), code)
        if first != code and _typo_grade(names[code], names[first]) == 0:
            found[code] = first, True
    return found


def misspelt_classes(views: Views, target: Target, logits: Array) -> dict[int, int]:
    """The class that each near spelling stands for, unless the evidence shows it to be a class of its own.

    `logits` are the labelled rows', each without its own label. They tell which class a row is most like, but not
    whether it is like any, so the rows must also lie within the spread of the class meant.
    """
    found, codes = {}, target.codes[target.known]
    for rare, (meant, certain) in misspellings(target.classes, target.counts).items():
        own = codes == rare
        if not own.any():
            continue
        probabilities = softmax(logits[own], axis=1)
        lift = probabilities / (target.priors + 1e-9)
        # A class of a few rows cannot be learnt, so it does not count against it that its rows are not recognised.
        log_ratio = np.log(lift[:, meant] / lift[:, rare].clip(1) + 1e-9).mean()
        log_ratio *= np.sqrt(min(own.sum(), EVIDENCE_ROWS))
        likeliest = np.where(np.arange(target.n_classes) == rare, 0, probabilities.mean(axis=0)).argmax()
        alike = log_ratio > -np.log(TYPO_ODDS) and (certain or likeliest == meant)
        if alike and not _far_out(views, target.known[own], target.known[codes == meant]):
            found[rare] = meant
    return found


def _far_out(views: Views, rows: Array, others: Array) -> bool:
    """Whether most `rows` lie further from the centre of the `others` than nearly all of those, and Tukey's fence."""
    if not views.columns:
        return False
    rows, others = (some[:: -(-len(some) // SPREAD_ROWS)] for some in (rows, others))
    points, count = views.take(np.r_[others, rows]).points, len(others)
    centre = points.take(slice(count)).mean()
    squares = np.square(points.dense).sum(axis=1) + points.sparse.power(2).sum(axis=1)
    distances = np.sqrt((squares - 2 * points.times(centre) + centre @ centre).clip(0))
    lower, upper, last = np.quantile(distances[:count], [0.25, 0.75, 0.99])
    fence = max(upper + FAR_OUT * (upper - lower), last) * (1 + FEW_ROWS / count)
    return bool(np.median(distances[count:]) > fence + 1e-3)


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
