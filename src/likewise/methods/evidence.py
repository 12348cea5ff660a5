"""The evidence behind a prediction, as data. A value is named only if taking it away makes the class less likely."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from likewise.arrays import Array
from likewise.graphs.knn import Index
from likewise.graphs.views import Views
from likewise.methods.base import Scorer
from likewise.methods.learners.naive_bayes import item_counts
from likewise.table.columns import Column, Vectors
from likewise.table.target import Target

NAMED_ITEMS, NAMED_LINKS, SIMILAR_ROWS = 2, 2, 5
# Each candidate costs one more scoring of the rows, so a large table tries fewer.
MOST_CANDIDATES, FEWEST_CANDIDATES, SCORINGS = 8, 2, 200_000
# Evidence must move the log odds by this much, and by this share of what the strongest does.
LEAST_EFFECT, LEAST_SHARE = 0.02, 0.25


@dataclass(frozen=True)
class Evidence:
    """For each row, with -1 for none: its deciding `items`, and the labelled rows that its links lead to.

    The effects are in log odds, and 0 where that kind of evidence did not matter. Where no item or link decides, or
    a vector does, `example` is the most similar labelled row of the class, and `alike` counts those among the nearest.
    """

    items: Array
    item_effect: Array
    linked: Array
    link_effect: Array
    example: Array
    alike: Array


@dataclass(frozen=True)
class Witness:
    """Finds the evidence for rows of `table`. `fitted` are the views that name the items.

    Where the table is only a sample of one that lies in parts, the rows asked about are those of a `part`.
    """

    table: Views
    fitted: Views
    labels: Target
    scorer: Scorer
    part: Views | None = None

    @cached_property
    def _labelled(self) -> Views:
        return self.fitted.seeing(self.table.take(self.labels.known), len(self.labels.known))

    @cached_property
    def counts(self) -> Array:
        """Items × classes: the labelled rows that have each item."""
        return item_counts(self._labelled.incidence, self.labels.take(self.labels.known))

    @cached_property
    def _lift(self) -> Array:
        """How much commoner each class is among an item's holders, damped where they are few; 0 if hardly at all."""
        shares = self.labels.priors + 1e-9
        smoothed = (self.counts + 3 * shares) / (self.counts.sum(axis=1, keepdims=True) + 3)
        lift = np.log(smoothed / shares)
        return np.where(
            (self.counts > 0) & ((1 - smoothed < 0.9 * (1 - shares)) | (lift > np.where(smoothed > 0.1, 0.3, 1.0))),
            lift,
            0,
        )

    @cached_property
    def _index(self) -> Index:
        return Index(self._labelled.coordinates, (self.part or self.table).size)

    def evidence(self, rows: Array, classes: Array, among: int) -> Evidence:
        """Why each of these `rows` got its class. They are a block of `among` rows in all."""
        seen = self.fitted.seeing((self.part or self.table).take(rows), len(rows))
        gain = self.scorer.link_gain(rows) if self.scorer.link_gain else np.zeros((len(rows), 1), np.float32)
        by_cells = self._scores(seen.columns, len(rows))
        whole = log_odds(by_cells + gain, classes)

        def effect_of(columns: Sequence[Column]) -> Array:
            return np.asarray(whole - log_odds(self._scores(columns, len(rows)) + gain, classes))

        tries = int(np.clip(SCORINGS // among, FEWEST_CANDIDATES, MOST_CANDIDATES)) if self.scorer.other else 0
        candidates = strongest(
            seen.incidence, self._lift[seen.incidence.indices, along(seen.incidence, classes)], tries
        )
        effects = np.zeros((len(rows), max(tries, NAMED_ITEMS)))
        for at in np.flatnonzero((candidates >= 0).any(axis=0)):
            effects[:, at] = effect_of(seen.items.removed(seen.columns, candidates[:, at])) * (candidates[:, at] >= 0)
        has_vectors = any(isinstance(column, Vectors) for column in seen.columns)
        vector_effect = effect_of(_without_vectors(seen.columns)) if has_vectors else np.zeros(len(rows))
        link_effect = whole - log_odds(by_cells, classes)

        least = least_effect(np.max([effects.max(axis=1), vector_effect, link_effect], axis=0))
        items = deciding(np.pad(candidates, ((0, 0), (0, NAMED_ITEMS)), constant_values=-1), effects, least)
        linked, link_effect = self._links(rows, classes, link_effect * (link_effect >= least))
        open_question = (vector_effect >= least) | ((items[:, 0] < 0) & (link_effect == 0))
        item_effect = effects.max(axis=1) * (items[:, 0] >= 0)
        return Evidence(items, item_effect, linked, link_effect, *self._similar(seen, classes, open_question))

    def _scores(self, columns: Sequence[Column], size: int) -> Array:
        usual = np.log(self.labels.priors + 1e-6)
        scores = self.scorer.other(columns, size) if self.scorer.other else np.full((size, 1), np.nan)
        return np.where(np.isnan(scores), usual, scores)

    def _links(self, rows: Array, classes: Array, effect: Array) -> tuple[Array, Array]:
        """The linked labelled rows of the class, heaviest link first, and the effect on the rows that have links."""
        if self.table.links is None:
            return np.full((len(rows), NAMED_LINKS), -1), effect
        links = self.table.links[rows]
        agreeing = self.labels.codes[links.indices] == along(links, classes)
        return strongest(links, links.data * agreeing, NAMED_LINKS), effect * (np.diff(links.indptr) > 0)

    def _similar(self, seen: Views, classes: Array, wanted: Array) -> tuple[Array, Array]:
        example, alike = np.full(seen.size, -1), np.zeros(seen.size, int)
        wanted = wanted & ~seen.empty
        if wanted.any() and self.scorer.other:
            found = self.labels.known[self._index.search(seen.coordinates[wanted], SIMILAR_ROWS).rows]
            example[wanted], alike[wanted] = first_of_class(found, self.labels.codes, classes[wanted])
        return example, alike


def least_effect(largest: Array) -> Array:
    """What evidence must do to be named beside each row's `largest` effect."""
    return np.asarray(np.maximum(LEAST_EFFECT, LEAST_SHARE * largest))


def deciding(candidates: Array, effects: Array, least: Array) -> Array:
    """Rows × 2: the candidates of greatest effect, and -1 for one below the row's `least`."""
    order = np.argsort(-effects, axis=1, kind="stable")[:, :NAMED_ITEMS]
    matters = np.take_along_axis(effects, order, axis=1) >= least[:, None]
    return np.where(matters, np.take_along_axis(candidates, order, axis=1), -1)


def first_of_class(near: Array, codes: Array, classes: Array) -> tuple[Array, Array]:
    """The first of each row's `near` ones that has its class, or -1, and how many have. `codes` are their classes."""
    agreeing = codes[near] == classes[:, None]
    return np.where(agreeing.any(axis=1), near[np.arange(len(near)), agreeing.argmax(axis=1)], -1), agreeing.sum(axis=1)


def log_odds(scores: Array, classes: Array) -> Array:
    is_class = np.arange(scores.shape[1]) == classes[:, None]
    return np.asarray(scores[is_class] - logsumexp(np.where(is_class, -np.inf, scores), axis=1))


def along(matrix: csr_array, by_row: Array) -> Array:
    """A value for each row, repeated for each of its stored entries."""
    return np.repeat(by_row, np.diff(matrix.indptr))


def strongest(matrix: csr_array, strength: Array, count: int) -> Array:
    """Rows × `count`: the columns of each row's entries of greatest positive `strength`, then -1."""
    best, kept = np.full((matrix.shape[0], count), -1), strength > 0
    rows, columns, strength = along(matrix, np.arange(matrix.shape[0]))[kept], matrix.indices[kept], strength[kept]
    order = np.argsort(rows - strength / (2.0 * strength.max(initial=1)), kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    best[rows[rank < count], rank[rank < count]] = columns[order][rank < count]
    return best


def _without_vectors(columns: Sequence[Column]) -> list[Column]:
    return [
        replace(column, values=np.full_like(column.values, np.nan)) if isinstance(column, Vectors) else column
        for column in columns
    ]
