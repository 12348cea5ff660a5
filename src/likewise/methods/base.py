"""The contract of a base learner. `registry.py` lists those that keep it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call, getitem
from typing import Any, ClassVar, Self

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored
from likewise.graphs.operators import Graph, Joined, normalise_rows
from likewise.graphs.views import Views
from likewise.methods.validation import Folds
from likewise.parallel import in_parallel
from likewise.table.target import Target


class FittedLearner(ABC):
    """A fitted learner's state: a frozen dataclass of arrays, declared `@stored`."""

    @abstractmethod
    def scores(self, views: Views) -> Array:
        """Rows × classes, or rows × classes × terms if the stack is to weigh several. Each row is scored alone."""

    def reaches(self, views: Views) -> Array:
        """The rows of which it can say anything."""
        return ~views.empty


@dataclass(frozen=True, eq=False)
class Transduction:
    """Scores of the fitted table's own rows, the rows that a label has `reached`, and the part that links gave.

    If `complete` they count the rows' cells too, and else they are added to the models' scores. `beside_label` says
    whether a row is linked to a labelled one. On a cluster these are Dask's arrays.
    """

    scores: Array
    reached: Array
    link_scores: Array | None = None
    complete: bool = False
    beside_label: Array | None = None

    def take(self, rows: Array | slice, gather: Callable[[Array, Any], Array] = getitem) -> Self:
        scores, reached, by_links, beside = (
            None if one is None else gather(one, rows)
            for one in (self.scores, self.reached, self.link_scores, self.beside_label)
        )
        assert scores is not None and reached is not None
        return type(self)(scores, reached, by_links, self.complete, beside)


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted learner. Its `model` scores any row by its cells; one that reads only links has none.

    `out_of_fold` scores the folds' rows, each without its own label, and is NaN where no other label reaches one.
    A learner that is a method of its own gives `prior_weights`, and its terms weighed so are the classes' logits. One
    that is stacked with others gives centred scores: 0 means the class priors, which the stack adds.

    A learner `of_content` reads only texts and pictures, and may be `semi_supervised` besides. With `zero_shot` it can
    predict a class that has no label.
    """

    model: FittedLearner | None
    out_of_fold: Array
    transduction: Transduction | None = None
    prior_weights: tuple[float, ...] | None = None
    of_content: bool = False
    semi_supervised: bool = False
    zero_shot: bool = False


@dataclass(frozen=True)
class Learner(ABC):
    """A frozen dataclass of hyperparameters."""

    # Whether it needs all the rows. If not, a large table gives it a sample.
    whole_table: ClassVar[bool] = False
    # Whether it reads only `views.columns`. If not, the stack keeps the feature space that later rows are placed in.
    columns_only: ClassVar[bool] = False

    @abstractmethod
    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        """None if the table has nothing that this learner reads."""


@stored("values", tag="node scores")
@dataclass(frozen=True, eq=False)
class NodeScores(FittedLearner):
    """Scores of the feature space's nodes. A row gets the weighted mean of its nearest."""

    values: Array

    def scores(self, views: Views) -> Array:
        return np.asarray(views.node_weights @ self.values)


def centred(mass: Array, priors: Array) -> Array:
    """Each row's distribution of label mass, less the priors. A row with no mass scores 0."""
    distribution = normalise_rows(mass)
    scores: Array = distribution - priors * distribution.sum(axis=1, keepdims=True)
    return scores


def log_distribution(mass: Array) -> Array:
    """Logits from label mass, and NaN for a row that has none."""
    distribution = normalise_rows(np.maximum(mass, 0))
    return np.where(distribution.any(axis=1, keepdims=True), np.log(distribution + 1e-4), np.float32(np.nan))


def log_priors(priors: Array) -> Array:
    return np.asarray(np.log(priors + 1e-6))


def or_priors(logits: Array, priors: Array) -> Array:
    """With the priors' logits in place of NaN."""
    return np.where(np.isnan(logits), log_priors(priors), logits)


def refitted(
    fit: Callable[[Target], FittedLearner], views: Views, folds: Folds, prior_weights: tuple[float, ...] | None
) -> Fit:
    """For a model that reads only columns: fits it anew for each fold, side by side, so that no label helps itself."""

    def held_out(fold: tuple[Target, Array]) -> Array:
        return fit(fold[0]).scores(views.take(fold[1]))

    steps: list[Callable[[], Any]] = [partial(fit, folds.target), *(partial(held_out, fold) for fold in folds)]
    model, *scores = in_parallel(call, steps)
    return Fit(model, np.concatenate(scores), prior_weights=prior_weights)


@dataclass(frozen=True)
class GraphLearner(Learner):
    """A transductive learner on the graph of its `graph` name. With "auto", any links join the one it prefers."""

    graph: str = "auto"

    whole_table: ClassVar[bool] = True

    def chosen_graph(self, views: Views, preferred: str, form: str = "default") -> tuple[Graph, str, bool]:
        """The graph, its name, and whether the links are part of it."""
        name = self.graph if self.graph != "auto" else preferred if views.columns else "links"
        graph = views.graph(name, form)
        if self.graph == "auto" and form == "default" and name != "links" and views.links is not None:
            return Joined(graph, views.links), name, True
        return graph, name, name == "links"


def link_scores(links: Graph, mass: Array, logits: Callable[[Array], Array]) -> Array:
    """The logits of the mass on each row's links, beside those of the mean row."""
    scores: Array = np.nan_to_num(logits(links @ mass) - logits(mass.mean(axis=0, keepdims=True)))
    return scores


def transductive_fit(
    model: FittedLearner | None, out_of_fold: Array, logits: Array, by_links: Array | None = None
) -> Fit:
    """From the `logits` of the table's rows, which are NaN where no label reaches."""
    own = Transduction(np.nan_to_num(logits), ~np.isnan(logits[:, 0]), by_links, complete=True)
    return Fit(model, out_of_fold, own, prior_weights=(1.0,))
