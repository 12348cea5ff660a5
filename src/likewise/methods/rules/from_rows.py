"""Rules from labelled rows, with their precision on rows that they were not drawn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from likewise.arrays import Array
from likewise.features.binning import entropy_cuts, frequency_cuts
from likewise.features.items import Flat, Items, flattened
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.naming import roundest
from likewise.graphs.views import Views
from likewise.methods.learners.abdg import FINE, Abdg
from likewise.methods.rules.covering import MAX_ATTRIBUTES, Examples, sequential_covering
from likewise.methods.rules.rule import RuleList
from likewise.methods.validation import some_labelled
from likewise.table.columns import Column, take
from likewise.table.target import Target

# One labelled row in this many is held out to measure the rules.
HOLD_OUT_EVERY = 4
# A class with a smaller share of the labels hardly ever gets a rule.
RARE_PRIOR = 0.02
# Twelve rules gain nothing from more rows than this.
MAX_ROWS = 16_000
# A small table gains up to this many synthetic rows, so that a rule cannot fit its chance gaps.
SYNTHETIC_ROWS = 3000
# Rules may cut a number at any of this many quantiles, or where the classes part.
QUANTILES = 16
# A rule must be worth this much of a real row; the synthetic ones tell fractions apart.
MIN_ROWS = 0.4


def rules_from_rows(columns: Sequence[Column], target: Target, seed: int) -> RuleList:
    """Drawn from three quarters of the labelled rows, and measured on the others."""
    rows = some_labelled(target, MAX_ROWS, np.random.default_rng(seed))
    codes = target.codes[rows]
    # A class keeps its few rows, unless it is too rare to get a rule: the figures must count those misses too.
    spare = (target.counts >= HOLD_OUT_EVERY) | (target.priors < RARE_PRIOR)
    held_out = (target.take(rows).stratified_folds(HOLD_OUT_EVERY, seed) == 0) & spare[codes]
    rules = _learn_rules(take(columns, rows[~held_out]), Target.numbered(codes[~held_out], target.n_classes), seed)
    return replace(rules.scored(take(columns, rows[held_out]), codes[held_out]), held_out=True)


def _learn_rules(columns: Sequence[Column], target: Target, seed: int) -> RuleList:
    """From rows that all have a label."""
    every = flattened(columns)
    chosen = _most_informative(every, target)
    flat, codes = [every[at] for at in chosen], target.codes

    def cuts(values: Array) -> Array:
        return _rounded_cuts(np.r_[frequency_cuts(values, QUANTILES), entropy_cuts(values, codes)], values)

    vertices = Items.fit(flat, cuts)
    counts, rng = vertices.incidence(flat).T @ target.one_hot(), np.random.default_rng(seed)
    examples = Examples(*_with_synthetic_rows(flat, target, rng), vertices, len(codes), counts)
    *rules, default = sequential_covering(examples, MIN_ROWS).scored(flat, codes).rules
    # Some rules are called for by synthetic rows alone.
    return RuleList((*(rule for rule in rules if rule.n_correct), default)).renumbered(chosen)


def _most_informative(flat: list[Flat], target: Target) -> Array:
    if len(flat) <= MAX_ATTRIBUTES:
        return np.arange(len(flat))
    vertices = Items.fit(flat, partial(frequency_cuts, intervals=FINE))
    graph = AttributeGraph.unjoined(vertices, flat, target.codes, target.n_classes)
    return np.sort(np.argsort(-graph.information(), kind="stable")[:MAX_ATTRIBUTES])


def _with_synthetic_rows(flat: list[Flat], target: Target, rng: np.random.Generator) -> tuple[list[Flat], Array]:
    """Distils AbDG, as TREPAN does a network (Craven and Shavlik, 1996).

    A synthetic row takes each cell from any row of one class, and its label from AbDG. The real
    rows are repeated, to stay a third of the whole.
    """
    codes, times = target.codes, SYNTHETIC_ROWS // len(target.codes)
    if not times:
        return flat, codes
    real, first = (np.tile(np.arange(len(codes)), count) for count in (max(times // 2, 1), times))
    by_class, starts = np.argsort(codes, kind="stable"), np.cumsum(target.counts) - target.counts
    start, count = starts[codes[first]], target.counts[codes[first]]
    columns = [column.take(np.r_[real, by_class[start + rng.integers(count)]]) for column in flat]
    synthetic = Views(take(columns, slice(len(real), None)), len(first))
    predicted = Abdg.fit(flat, target).scores(synthetic).sum(axis=2).argmax(axis=1)
    return columns, np.r_[codes[real], predicted]


def _rounded_cuts(cuts: Array, values: Array) -> Array:
    """Each cut moved to a round number near by: within its gap between `values`, or past a hundredth of them."""
    ordered = np.sort(values[~np.isnan(values)])
    position, slack = np.searchsorted(ordered, cuts, side="right"), len(ordered) // 100
    below, above = ordered[(position - 1 - slack).clip(0)], ordered[(position + slack).clip(max=len(ordered) - 1)]
    reach = np.minimum(cuts - below, above - cuts) / 2
    return np.unique([roundest(cut, near) for cut, near in zip(cuts.tolist(), reach.tolist(), strict=True)])
