"""Simulated labelling, for learning curves: hide the labels, reveal more and more, and score the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.methods.active.pool import Pool
from likewise.methods.ensemble.fitting import fit_predict
from likewise.methods.ensemble.zero_shot import can_label
from likewise.methods.registry import Setting
from likewise.table.target import Target

COMMONEST = "commonest class"
# One label in this many is held out, so that the first three repeats between them score every labelled row.
HELD_OUT = 3
FIRST_BUDGET, MAX_BUDGET, N_BUDGETS = 20, 1000, 5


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
    def of(cls, target: Target, seed: int, repeat: int) -> "Split":
        held = target.stratified_folds(HELD_OUT, seed + repeat // HELD_OUT) == repeat % HELD_OUT
        rng = np.random.default_rng([seed, repeat])
        return cls(target.known[held], rng.permutation(target.known[~held]), int(rng.integers(1 << 31)))


def pool_size(n_labels: int) -> int:
    return n_labels - -(-n_labels // HELD_OUT)


def default_budgets(n_labels: int) -> list[int]:
    """Round numbers of labels, evenly spaced on a log scale.

    >>> default_budgets(862), default_budgets(30)
    ([20, 50, 100, 200, 570], [10, 20])
    """
    last = min(pool_size(n_labels), MAX_BUDGET)
    last -= last % (10 if last > 100 else 1)
    first = min(FIRST_BUDGET, last // 2)
    count = int(np.clip(np.log2(last / first) + 1, 2, N_BUDGETS))
    return sorted({int(float(f"{budget:.1g}")) for budget in np.geomspace(first, last, count)[:-1]} | {last})


def trials(views: Views, truth: Target, split: Split, contender: Contender, budgets: Sequence[int]) -> Iterator[Trial]:
    """One for each budget. The labels of a smaller budget are among those of a larger one."""
    given, probabilities, oracle = split.pool[:0], None, truth if contender.uses_answers else None
    target = truth.without(truth.known)
    for budget in budgets:
        queried: list[int] = []
        if contender.strategy != "random":
            pool = Pool(views, target, contender.pick_graph, split.seed, probabilities, oracle, candidates=split.pool)
            queried = [query.row for query in pool.select(contender.strategy, budget - len(given))]
        # Where a strategy finds too few eligible rows, random ones make up the budget.
        given = pd.unique(np.r_[given, np.array(queried, int), split.pool])[:budget]
        target = truth.without(np.setdiff1d(truth.known, given))
        if contender.setting.method == COMMONEST or not can_label(views.columns, target, contender.setting.reads_names):
            codes, confidence = np.full(views.size, target.counts.argmax()), np.full(views.size, target.priors.max())
        else:
            _, found = fit_predict(views, target, contender.setting)
            codes, confidence, probabilities = found.codes, found.confidence, found.probabilities
        yield Trial(given, codes, confidence)
