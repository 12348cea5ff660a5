"""Attribution by occlusion: a value is named only if taking it from the row makes the class less likely."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from likewise.arrays import Array
from likewise.features.encoders import without_vectors
from likewise.features.items import Items
from likewise.files.codec import stored
from likewise.graphs.search import Index
from likewise.graphs.views import Views
from likewise.methods.base import log_priors
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.explain_words import QUOTED_WORDS, deciding_words
from likewise.methods.learners.content import ContentModel
from likewise.methods.learners.kaog import Kaog
from likewise.methods.learners.naive_bayes import item_counts
from likewise.methods.validation import MAX_LABELS, some_labelled
from likewise.table.columns import Column, Kind, Vectors, strings_of, without_text
from likewise.table.target import Target

NAMED_ITEMS, NAMED_LINKS, SIMILAR_ROWS = 2, 2, 5
# Each candidate costs one more scoring of the rows, so a large table tries fewer.
MAX_CANDIDATES, MIN_CANDIDATES, SCORINGS = 8, 2, 200_000
# Evidence must move the log odds by this much, and by this share of what the strongest does.
MIN_EFFECT, MIN_RELATIVE_EFFECT = 0.02, 0.25


@dataclass(frozen=True, eq=False)
class Attribution:
    """For each row, with -1 for none: its deciding `items`. The effects are in log odds, and 0 if they did not matter.

    Where no item or link decides, or a vector or a text does, `example` is the most similar labelled row of the class,
    and `agreeing` counts those of the class among the nearest. A text that decides has its deciding `words`.
    """

    items: Array
    item_effect: Array
    link_effect: Array
    example: Array
    agreeing: Array
    words: Array
    text_effect: Array
    by_content: Array


@stored("items", "counts", "priors", "codes", "coordinates")
@dataclass(frozen=True, eq=False)
class Explainer:
    """`counts` are items × classes, over the labelled rows. The examples have `codes` and `coordinates`.

    A stack with no feature space has no coordinates: its examples are KAOG's vertices, or it has none.
    """

    items: Items
    counts: Array
    priors: Array
    codes: Array
    coordinates: Array | None = None

    @classmethod
    def fit(cls, stack: Stack, views: Views, target: Target) -> tuple[Self, Array]:
        """The explainer, and the rows that are its examples."""
        labelled, labels = views.take(target.known).placed_in(stack.space), target.take(target.known)
        counted = labelled.items, item_counts(labelled.incidence, labels), labels.priors
        if stack.space:
            some = some_labelled(labels, MAX_LABELS, np.random.default_rng(0))
            return cls(*counted, labels.codes[some], labelled.sample(some).coordinates), target.known[some]
        if kaog := _kaog(stack):
            vertices, rows = np.unique(kaog.vertex_of, return_index=True)
            return cls(*counted, kaog.codes), rows[vertices >= 0]
        return cls(*counted, labels.codes[:0]), target.known[:0]

    def explain(self, stack: Stack, views: Views, classes: Array, by_links: Array | None, total: int) -> Attribution:
        """Why each row is of its class. `by_links` are the links' logits, and the rows are a block of `total`."""
        views = views.placed_in(stack.space)
        links = np.float32(0) if by_links is None else by_links
        by_cells = stack.logits(views) if stack.models else np.tile(log_priors(stack.priors), (views.size, 1))
        whole = log_odds(by_cells + links, classes)
        others = {name: model for name, model in stack.models.items() if not isinstance(model, ContentModel)}
        plain, reads_content = replace(stack, models=others), len(others) < len(stack.models)
        content_logits = by_cells - plain.logits(views) if reads_content else np.float32(0)

        def effect_of(columns: Sequence[Column], with_content: bool = True) -> Array:
            logits = plain.logits(replace(views, columns=columns)) + links + content_logits * with_content
            return np.asarray(whole - log_odds(logits, classes))

        tries = int(np.clip(SCORINGS // total, MIN_CANDIDATES, MAX_CANDIDATES))
        candidates, effects = np.full((views.size, tries), -1), np.zeros((views.size, tries))
        if others and len(self.items):
            incidence = self.items.incidence(flat := without_vectors(views.columns))
            lift = self._lift[incidence.indices, by_entry(incidence, classes)]
            if reads_content:  # a text is then taken away as a whole, and its words are judged apart
                lift = (
                    lift * np.array([one.kind is not Kind.TEXT for one in flat])[self.items.owners[incidence.indices]]
                )
            candidates = strongest(incidence, lift, tries)
        for at in np.flatnonzero((candidates >= 0).any(axis=0)):
            effects[:, at] = effect_of(self._masked(views.columns, candidates[:, at])) * (candidates[:, at] >= 0)
        (vector_effect, text_effect), every = np.zeros((2, views.size)), np.ones(views.size, bool)
        if stack.models and any(isinstance(column, Vectors) for column in views.columns):
            masked = [one.masked(every, every) if isinstance(one, Vectors) else one for one in views.columns]
            vector_effect = effect_of(masked, all(one.kind is not Kind.IMAGE for one in views.columns))
        if reads_content and any(map(strings_of, views.columns)):
            text_effect = effect_of(list(map(without_text, views.columns)), with_content=False)
        link_effect = whole - log_odds(by_cells, classes)

        largest = np.max([effects.max(axis=1), vector_effect, text_effect, link_effect], axis=0)
        threshold = np.maximum(MIN_EFFECT, MIN_RELATIVE_EFFECT * largest)
        order = np.argsort(-effects, axis=1, kind="stable")[:, :NAMED_ITEMS]
        effects, candidates = np.take_along_axis(effects, order, 1), np.take_along_axis(candidates, order, 1)
        items = np.where(effects >= threshold[:, None], candidates, -1)
        item_effect, link_effect = effects[:, 0] * (items[:, 0] >= 0), link_effect * (link_effect >= threshold)
        words, by_text = np.full((views.size, QUOTED_WORDS), "", object), np.flatnonzero(text_effect >= threshold)
        if len(by_text):
            words[by_text] = deciding_words(stack, views.sample(by_text), classes[by_text])
        by_content = np.maximum(vector_effect, text_effect) >= threshold
        unexplained = by_content | ((item_effect == 0) & (link_effect == 0))
        examples = self._examples(stack, views, classes, unexplained)
        return Attribution(
            items, item_effect, link_effect, *examples, words, text_effect * (text_effect >= threshold), by_content
        )

    @cached_property
    def _lift(self) -> Array:
        """The log of how much commoner each class is among an item's rows, smoothed; 0 if hardly at all."""
        priors = self.priors + 1e-9
        smoothed = (self.counts + 3 * priors) / (self.counts.sum(axis=1, keepdims=True) + 3)
        lift = np.log(smoothed / priors)
        marked = (1 - smoothed < 0.9 * (1 - priors)) | (lift > np.where(smoothed > 0.1, 0.3, 1.0))
        return np.where((self.counts > 0) & marked, lift, 0)

    def _masked(self, columns: Sequence[Column], items: Array) -> list[Column]:
        """The columns with one item taken from each row; -1 takes none."""
        owners, masked = np.r_[self.items.owners, -1][items], {column.name: column for column in columns}
        for at in np.unique(owners[owners >= 0]):
            name = self.items.attributes[at].name
            masked[name] = masked[name].masked(owners == at, items - self.items.starts[at])
        return list(masked.values())

    @cached_property
    def _index(self) -> Index:
        assert self.coordinates is not None
        return Index(self.coordinates, queries=SCORINGS)

    def _examples(self, stack: Stack, views: Views, classes: Array, wanted: Array) -> tuple[Array, Array]:
        example, agreeing = np.full(views.size, -1), np.zeros(views.size, int)
        rows = np.flatnonzero(wanted & ~views.empty)
        if len(rows) and len(self.codes) and stack.models:
            if self.coordinates is None and (kaog := _kaog(stack)):
                near = kaog.nearest(views.take(rows), SIMILAR_ROWS).rows
            else:
                near = self._index.search(views.coordinates[rows], SIMILAR_ROWS).rows
            alike = self.codes[near] == classes[rows, None]
            example[rows] = np.where(alike.any(axis=1), near[np.arange(len(rows)), alike.argmax(axis=1)], -1)
            agreeing[rows] = alike.sum(axis=1)
        return example, agreeing


def _kaog(stack: Stack) -> Kaog | None:
    return next((model for model in stack.models.values() if isinstance(model, Kaog)), None)


def linked_examples(links: csr_array, target: Target, classes: Array) -> Array:
    """From some rows' `links`: the linked labelled rows of each one's class, heaviest link first, and then -1."""
    return strongest(links, links.data * (target.codes[links.indices] == by_entry(links, classes)), NAMED_LINKS)


def log_odds(logits: Array, classes: Array) -> Array:
    is_class = np.arange(logits.shape[1]) == classes[:, None]
    return np.asarray(logits[is_class] - logsumexp(np.where(is_class, -np.inf, logits), axis=1))


def by_entry(matrix: csr_array, by_row: Array) -> Array:
    """A value for each row, repeated for each of its stored entries."""
    return np.repeat(by_row, np.diff(matrix.indptr))


def strongest(matrix: csr_array, strength: Array, count: int) -> Array:
    """Rows × `count`: the columns of each row's entries of greatest positive `strength`, then -1."""
    best, kept = np.full((matrix.shape[0], count), -1), strength > 0
    rows, columns, strength = by_entry(matrix, np.arange(matrix.shape[0]))[kept], matrix.indices[kept], strength[kept]
    order = np.argsort(rows - strength / (2.0 * strength.max(initial=1)), kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    best[rows[rank < count], rank[rank < count]] = columns[order][rank < count]
    return best
