"""Trials of methods and strategies: hide known labels, reveal more and more, and always score the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.active.pool import Pool
from likewise.methods.active.strategies import select_queries
from likewise.methods.base import Setting
from likewise.methods.labelling import Labelling, label_rows
from likewise.table.target import Target

COMMONEST = "commonest class"
# One label in this many is held out, so that the first three repeats between them score every labelled row.
HELD_OUT = 3
FIRST_BUDGET, MOST_BUDGET, BUDGETS = 20, 1000, 5


@dataclass(frozen=True)
class Contender:
    """A way to label, and a way to choose the rows on `pick_graph`. With `uses_answers` it reads their true classes."""

    setting: Setting = Setting()  # noqa: RUF009
    strategy: str = "random"
    pick_graph: str = "auto"
    uses_answers: bool = False


@dataclass(frozen=True, eq=False)
class Trial:
    """What a contender made of the labels of the rows `given`: a class and a confidence for every row."""

    contender: Contender
    given: Array
    codes: Array
    confidence: Array


@dataclass(frozen=True, eq=False)
class Split:
    """The labelled rows that are `held_out`, and the `pool` that labels may come from, in a random order."""

    held_out: Array
    pool: Array
    seed: int

    @classmethod
    def of(cls, labels: Target, seed: int, repeat: int) -> "Split":
        held = labels.stratified_folds(HELD_OUT, seed + repeat // HELD_OUT) == repeat % HELD_OUT
        rng = np.random.default_rng([seed, repeat])
        return cls(labels.known[held], rng.permutation(labels.known[~held]), int(rng.integers(1 << 31)))


def pool_size(labels: int) -> int:
    return labels - -(-labels // HELD_OUT)


def usual_budgets(labels: int) -> list[int]:
    """Round numbers of labels, evenly spaced on a log scale.

    >>> usual_budgets(862), usual_budgets(30)
    ([20, 50, 100, 200, 570], [10, 20])
    """
    last = min(pool_size(labels), MOST_BUDGET)
    last -= last % (10 if last > 100 else 1)
    first = min(FIRST_BUDGET, last // 2)
    count = int(np.clip(np.log2(last / first) + 1, 2, BUDGETS))
    return sorted({int(float(f"{budget:.1g}")) for budget in np.geomspace(first, last, count)[:-1]} | {last})


def trials(views: Views, truth: Target, split: Split, contender: Contender, budgets: Sequence[int]) -> Iterator[Trial]:
    """One for each budget. The labels of a smaller budget are among those of a larger one."""
    given, labelling = split.pool[:0], None
    for budget in budgets:
        given = np.r_[given, _more(views, truth, split, contender, given, budget - len(given), labelling)]
        labels = _revealed(truth, given)
        if contender.setting.method == COMMONEST or np.count_nonzero(labels.counts) < 2:
            codes, confidence = np.full(views.size, labels.counts.argmax()), np.full(views.size, labels.priors.max())
        else:
            labelling = label_rows(views, labels, contender.setting)
            codes, confidence = labelling.codes, labelling.confidence
        yield Trial(contender, given, codes, confidence)


def _revealed(truth: Target, rows: Array) -> Target:
    return truth.without(np.setdiff1d(truth.known, rows))


def _more(
    views: Views, truth: Target, split: Split, by: Contender, given: Array, count: int, labelling: Labelling | None
) -> Array:
    """Where a strategy finds too few rows worth asking about, random ones make up the budget."""
    chosen: list[int] = []
    if by.strategy != "random":
        picker = Pool(views, _revealed(truth, given), by.pick_graph, split.seed, labelling, among=split.pool)
        picker = replace(picker, answers=truth) if by.uses_answers else picker
        chosen = [choice.row for choice in select_queries(picker, by.strategy, count)]
    rest = split.pool[~np.isin(split.pool, [*given, *chosen])]
    return np.concatenate([np.array(chosen, int), rest])[:count]
