"""Rules from labelled rows, with their precision on rows that they were not drawn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from likewise.arrays import Array
from likewise.features.binning import entropy_cuts, frequency_cuts
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.naming import roundest
from likewise.graphs.vertices import Flat, Vertices, flattened
from likewise.methods.learners.abdg import FINE, Abdg
from likewise.methods.rules.cover import Examples, cover
from likewise.methods.rules.rule import RuleList
from likewise.methods.validation import some_labelled
from likewise.table.columns import Column, take
from likewise.table.target import Target

# One labelled row in this many is kept back to measure the rules.
KEPT_BACK = 4
# Twelve rules gain nothing from more rows, or more attributes, than this.
MOST_ROWS, MOST_ATTRIBUTES = 16_000, 60
# A small table gains up to this many imagined rows, so that a rule cannot fit its chance gaps.
IMAGINED_ROWS = 3000
# Rules may cut a number at any of this many equal shares, or where the classes part.
PLACES = 16
# A rule must be worth this much of a real row; the imagined ones tell fractions apart.
LEAST_ROWS = 0.4


def rules_from_rows(columns: Sequence[Column], labels: Target, seed: int) -> RuleList:
    """Drawn from three quarters of the labelled rows, and measured on the others."""
    rows = some_labelled(labels, MOST_ROWS, np.random.default_rng(seed))
    codes = labels.codes[rows]
    back = (labels.take(rows).stratified_folds(KEPT_BACK, seed) == 0) & (labels.counts[codes] >= KEPT_BACK)
    rules = draw_rules(take(columns, rows[~back]), Target.numbered(codes[~back], labels.n_classes), seed)
    return replace(rules.measured(take(columns, rows[back]), codes[back]), held_out=True)


def draw_rules(columns: Sequence[Column], labels: Target, seed: int) -> RuleList:
    """From rows that all have a label."""
    every = flattened(columns)
    chosen = _most_telling(every, labels)
    flat, codes = [every[at] for at in chosen], labels.codes

    def cuts(values: Array) -> Array:
        return plain_cuts(np.r_[frequency_cuts(values, PLACES), entropy_cuts(values, codes)], values)

    examples = Examples(*_with_imagined_rows(flat, labels, np.random.default_rng(seed)), Vertices.fit(flat, cuts))
    return cover(examples, least_gain=LEAST_ROWS * len(examples.codes) / len(codes)).renumbered(chosen)


def _most_telling(flat: list[Flat], labels: Target) -> Array:
    if len(flat) <= MOST_ATTRIBUTES:
        return np.arange(len(flat))
    vertices = Vertices.fit(flat, partial(frequency_cuts, intervals=FINE))
    graph = AttributeGraph.unjoined(vertices, flat, labels.codes, labels.n_classes)
    return np.sort(np.argsort(-graph.information(), kind="stable")[:MOST_ATTRIBUTES])


def _with_imagined_rows(flat: list[Flat], labels: Target, rng: np.random.Generator) -> tuple[list[Flat], Array]:
    """An imagined row takes each cell from any row of a class, and its label from the attribute graph.

    The real rows are repeated, to stay a third of the whole.
    """
    codes, times = labels.codes, IMAGINED_ROWS // len(labels.codes)
    if not times:
        return flat, codes
    real, first = (np.tile(np.arange(len(codes)), count) for count in (max(times // 2, 1), times))
    by_class, starts = np.argsort(codes, kind="stable"), np.cumsum(labels.counts) - labels.counts
    start, count = starts[codes[first]], labels.counts[codes[first]]
    columns = [column.take(np.r_[real, by_class[start + rng.integers(count)]]) for column in flat]
    imagined = Abdg.fit(flat, labels).evidence(take(columns, slice(len(real), None))).sum(axis=2).argmax(axis=1)
    return columns, np.r_[codes[real], imagined]


def plain_cuts(cuts: Array, values: Array) -> Array:
    """Each cut moved to a round number near by: within its gap between `values`, or past a hundredth of them."""
    ordered = np.sort(values[~np.isnan(values)])
    place, slack = np.searchsorted(ordered, cuts, side="right"), len(ordered) // 100
    below, above = ordered[(place - 1 - slack).clip(0)], ordered[(place + slack).clip(max=len(ordered) - 1)]
    reach = np.minimum(cuts - below, above - cuts) / 2
    return np.unique([roundest(cut, near) for cut, near in zip(cuts.tolist(), reach.tolist(), strict=True)])
