"""Zero-shot and few-shot classification of content: prototypes, spread over the neighbour graph and mended by labels.

1. Soft k-means starts at the classes' names and stays tied to them (Ren et al., 2018). Its memberships, spread over
   the graph (Zhou et al., 2004), are the prior. With no labels they are the answer.
2. The labels fit one weight for the prior, by generalised least squares, so that wrong or meaningless names cost
   nothing. Ridge regression fits what the prior gets wrong, on the features plain and smoothed over the graph.
3. Each round of self-training takes new prototypes from every row's belief, spreads them, and mends them again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from likewise.arrays import Array, unit
from likewise.features.content import has_any, is_understood, name_cosines, text_encoder
from likewise.features.encoders import Points
from likewise.files.codec import stored
from likewise.graphs.content import ContentGraph, ContentSpace
from likewise.graphs.views import Views
from likewise.methods.base import Fit, Learner
from likewise.methods.learners.content import ContentModel
from likewise.methods.learners.ridge import LinearModel
from likewise.methods.validation import Folds, some_labelled
from likewise.table.target import Target

# Memberships are a softmax of so many times the cosine, and beliefs of so many times the scores.
SHARPNESS, BELIEF_SHARPNESS = 20.0, 10.0
# More rounds of k-means help where the classes are clusters, and harm where they are not.
ROUNDS = 3
DAMPING, STEPS = 0.8, 10
# With fewer nodes to a class, neighbours are often of another one, and the damping falls in proportion.
NODES_PER_CLASS = 10
# The features are smoothed less far than the memberships, and the plain ones weigh this much beside them.
SMOOTHING, SMOOTHING_STEPS, PLAIN = 0.7, 3, 0.5
# The new prototypes' share in the next guess; the rest is the prior's.
SELF_TRAINED, SELF_TRAINING_ROUNDS = 0.6, 2
# The prior's weight starts at 1, with the evidence of about one label.
TRUST_PSEUDO_COUNT = 0.3
# Beyond so many labels the ridge models do as well, and this learner runs only for a class that has none.
MAX_LABELS = 1000
# Names differ from rows in form, which centring them partly on their own mean takes away.
OWN_MEAN = 0.5
# A class is nearly absent under this share of the largest one's rows. A wholly absent one's lag counts so many times.
ABSENT, PENALTY = 0.1, 30.0


@stored("space", "values", "correction", tag="prototypes")
@dataclass(frozen=True, eq=False)
class PrototypeModel(ContentModel):
    """A row takes the `values` of its nearest nodes, plus a `correction` that is linear in its features."""

    space: ContentSpace
    values: Array
    correction: LinearModel

    def predict(self, content: Points) -> Array:
        features = self.space.features(content)
        return self.at(features, self.space.node_weights(features), has_any(content))

    def at(self, features: Array, node_weights: csr_array, filled: Array) -> Array:
        """A row that is not `filled` with any content scores 0."""
        return np.asarray((node_weights @ self.values + self.correction.predict(Points.of(features))) * filled[:, None])


@stored("model", tag="log prototypes")
@dataclass(frozen=True, eq=False)
class LogPrototypeModel(ContentModel):
    """The scores as logits, for a stack of this learner alone."""

    model: PrototypeModel

    def predict(self, content: Points) -> Array:
        return np.asarray(np.log(self.model.predict(content).clip(0) + 1e-3))

    def reaches(self, views: Views) -> Array:
        return has_any(views.content)


@dataclass(frozen=True)
class Prototypes(Learner):
    """Its scores are close to probabilities. A class with no label has some too, if the user has listed it."""

    alpha: float = 0.4

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        if not (views.content_encoder and views.content.width):
            return None
        names = _names(views, target)
        zero_shot = bool(target.listed) and names is not None and bool(views.text_embedding.size)
        if len(target.known) > MAX_LABELS and not (zero_shot and target.counts.min() == 0):
            return None
        graph, filled = views.content_graph, has_any(views.content)
        problem = _Problem(graph, names, _absence_penalty(views, target), zero_shot, self.alpha, views.seed)

        def held_out(rest: Target, rows: Array) -> Array:
            nodes = graph.node_of[rows]
            return problem.solve(rest).at(graph.features[nodes], graph.weights[nodes], filled[rows])

        return Fit(
            problem.solve(target), folds.map(held_out), of_content=True, semi_supervised=True, zero_shot=zero_shot
        )


def _names(views: Views, target: Target) -> Points | None:
    """The classes' meanings as rows, with zeros for a class that has none. None if no class has, or without text."""
    encoder, named = views.content_encoder, np.array(list(map(bool, target.meanings)))
    if not (encoder and encoder.texts and named.any()):
        return None
    names = encoder.of_phrases([one for one in target.meanings if one], text_encoder(views.columns), OWN_MEAN)
    placing = csr_array(np.eye(len(named), dtype=np.float32)[:, named])
    return Points(placing @ names.dense, placing @ names.sparse)


def _absence_penalty(views: Views, target: Target) -> Array:
    """Nodes × classes: keeps a class that the table hardly holds to the rows that are nearest to its name.

    Centring makes any table look as if it held every class. Only the plain cosines show that it does not.
    """
    graph = views.content_graph
    cosines = name_cosines(views.columns, target.meanings) if target.listed else None
    if cosines is None or not is_understood(views.columns):
        return np.zeros((len(graph.features), target.n_classes), np.float32)
    cosines = cosines[np.unique(graph.node_of, return_index=True)[1]]
    behind = np.nan_to_num(np.nanmax(cosines, axis=1, keepdims=True) - cosines)
    votes = _spread(graph, np.eye(target.n_classes, dtype=np.float32)[np.nanargmax(cosines, axis=1)])
    counts = np.bincount(votes.argmax(axis=1), minlength=target.n_classes)
    return np.asarray(PENALTY * (1 - counts / (ABSENT * counts.max())).clip(0) * behind, np.float32)


@dataclass(frozen=True, eq=False)
class _Problem:
    """What the folds share. All arrays are by the graph's nodes."""

    graph: ContentGraph
    names: Points | None
    penalty: Array
    zero_shot: bool
    alpha: float
    seed: int

    def solve(self, target: Target) -> PrototypeModel:
        graph, possible = self.graph, (target.counts > 0) | self.zero_shot
        prior = self._prior_of_all if possible.all() else self._prior(possible)
        rows = some_labelled(target, MAX_LABELS, np.random.default_rng(self.seed))
        nodes, labels = graph.node_of[rows], target.one_hot(rows)
        features, smooth, carry = graph.features[nodes], self._smooth[nodes], graph.weights[nodes]
        # An intercept would count against a class with no label in every row.
        bias = float(not self.zero_shot or target.counts.min() > 0)
        gram = PLAIN * features @ features.T + (carry @ self._smooth) @ smooth.T
        inverse = np.linalg.inv(gram.astype(float) + bias + self.alpha * np.eye(len(rows)))

        def corrected(guess: Array) -> PrototypeModel:
            duals = (inverse @ (labels - carry @ guess)).astype(np.float32)
            plain = LinearModel(PLAIN * features.T @ duals, bias * duals.sum(axis=0))
            return PrototypeModel(graph.space, guess + self._smooth @ (smooth.T @ duals), plain)

        if not len(rows):
            return corrected(prior)
        whitened = inverse @ (guessed := carry @ prior)
        agreement, size = (np.vdot(whitened, one) + TRUST_PSEUDO_COUNT for one in (labels, guessed))
        model = corrected(prior := prior * np.float32(np.clip(agreement / size, 0, 1)))
        for _ in range(SELF_TRAINING_ROUNDS):
            scores = model.values + graph.features @ model.correction.coef + model.correction.intercept
            belief = _memberships(BELIEF_SHARPNESS * scores, possible)
            belief[nodes] = 0
            np.add.at(belief, nodes, labels / np.bincount(nodes)[nodes, None])
            similarity = np.sum([part @ unit(belief.T @ part).T for part in graph.parts], axis=0)
            clusters = _spread(self.graph, _memberships(SHARPNESS * similarity, possible))
            model = corrected(SELF_TRAINED * clusters + (1 - SELF_TRAINED) * prior)
        return model

    @cached_property
    def _smooth(self) -> Array:
        return unit(_diffused(self.graph, self.graph.features, SMOOTHING, SMOOTHING_STEPS))

    @cached_property
    def _prior_of_all(self) -> Array:
        """For the folds in which every class is possible, which are most."""
        return self._prior(np.ones(self.penalty.shape[1], bool))

    def _prior(self, possible: Array) -> Array:
        if self.names is None:
            return np.zeros((len(self.graph.features), len(possible)), np.float32)
        embedding, names = self.graph.parts[0], self.names.dense
        belief = _memberships(SHARPNESS * (embedding @ names.T + self._fixed_similarity), possible)
        for _ in range(ROUNDS if names.size else 0):
            prototypes = unit(unit(belief.T @ embedding) + names)
            belief = _memberships(SHARPNESS * (embedding @ prototypes.T + self._fixed_similarity), possible)
        return _spread(self.graph, belief)

    @cached_property
    def _fixed_similarity(self) -> Array:
        """That of the words shared with a name, less the penalty."""
        assert self.names
        return np.asarray((self.graph.content.sparse @ self.names.sparse.T).toarray() - self.penalty)


def _spread(graph: ContentGraph, memberships: Array) -> Array:
    nodes, classes = memberships.shape
    return _diffused(graph, memberships, DAMPING * min(nodes / (NODES_PER_CLASS * classes), 1), STEPS)


def _diffused(graph: ContentGraph, start: Array, damping: float, steps: int) -> Array:
    now = start
    for _ in range(steps):
        now = (1 - damping) * start + damping * (graph.walk @ now)
    return now


def _memberships(logits: Array, possible: Array) -> Array:
    return np.asarray(softmax(np.where(possible, logits, -np.inf), axis=1), np.float32)
