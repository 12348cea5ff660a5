"""What the learners share that label a table's own rows on a graph of the user's choice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likewise.arrays import Array
from likewise.graphs.operators import Graph, Joined
from likewise.graphs.views import Views
from likewise.methods.base import (
    Fit,
    Learner,
    Model,
    Transduction,
)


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


def transductive_fit(model: Model | None, out_of_fold: Array, logits: Array, by_links: Array | None = None) -> Fit:
    """From the `logits` of the table's rows, which are NaN where no label reaches."""
    own = Transduction(np.nan_to_num(logits), ~np.isnan(logits[:, 0]), by_links, complete=True)
    return Fit(model, out_of_fold, own, prior_weights=(1.0,))
