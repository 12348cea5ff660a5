"""A surrogate of occlusion for large tables: each item's mean effect on each class, measured on a sample of the rows.

Occlusion scores a row once more for every candidate. This looks the effects up, and leaves to occlusion the rows whose
items did not reliably matter in the sample.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.features.encoders import without_vectors
from likewise.features.items import Items
from likewise.graphs.views import Views
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.explain import NAMED_ITEMS, Attribution, Explainer, by_entry, strongest

# Up to so many rows of up to so many columns, occlusion of them all takes about a second.
MIN_ROWS, USUAL_COLUMNS = 10_000, 100
# The sample has so many rows, or this share if that is more, and so many candidates are tried in each.
SAMPLED_ROWS, SAMPLED_SHARE, CANDIDATES = 1500, 0.005, 4
# An item's variance is drawn towards that of all the items by so many pseudo-counts.
PSEUDO_COUNTS = 2
# Its mean must lie so many deviations of a new row's effect above 0. benchmarks/reasons.py tests the outcome.
DEVIATIONS = 1.0


@dataclass(frozen=True, eq=False)
class Surrogate:
    """`effects` are items × classes in log odds, and 0 where they are not reliably positive."""

    items: Items
    effects: Array

    @classmethod
    def fit(cls, explainer: Explainer, stack: Stack, views: Views, rows: Array, classes: Array) -> Self | None:
        """For these `rows` of the views. None if they are few, or if a text, a picture or a vector may decide."""
        fewest = max(MIN_ROWS * USUAL_COLUMNS / max(len(views.columns), USUAL_COLUMNS), MIN_ROWS / 4)
        if len(rows) <= fewest or not explainer.reads_items_alone(stack, views):
            return None
        some = np.random.default_rng(0).permutation(len(rows))[: max(SAMPLED_ROWS, int(SAMPLED_SHARE * len(rows)))]
        items, effects = explainer.item_effects(stack, views.take(rows[some]), classes[some], CANDIDATES)
        tried, shape = items >= 0, explainer.counts.shape
        pairs, pair = np.unique((items * shape[1] + classes[some, None])[tried], return_inverse=True)
        counts, effects = np.bincount(pair), effects[tried]
        means = np.bincount(pair, effects) / counts
        squares = np.bincount(pair, np.square(effects - means[pair]))
        pooled = squares.sum() / max(len(effects) - len(pairs), 1)
        variances = (squares + PSEUDO_COUNTS * pooled) / (counts - 1 + PSEUDO_COUNTS) * (1 + 1 / counts)
        table = np.zeros(shape, np.float32)
        table.flat[pairs] = means * ((means > DEVIATIONS * np.sqrt(variances)) & (counts > 1))
        return cls(explainer.items, table)

    def explain(self, views: Views, classes: Array, link_effect: Array) -> Attribution:
        """A row that it cannot explain has neither an item's effect nor the links'."""
        incidence: csr_array = self.items.incidence(without_vectors(views.columns))
        items = strongest(incidence, self.effects[incidence.indices, by_entry(incidence, classes)], NAMED_ITEMS)
        return Attribution.of(items, self.effects[items, classes[:, None]] * (items >= 0), link_effect)
