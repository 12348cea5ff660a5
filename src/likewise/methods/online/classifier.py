"""The contract of an online learner, the weighing of its experts, and its calibration as the stream moves on.

Experts are weighed by Hedge, the exponentially weighted average (Freund and Schapire, 1997), on a discounted Brier
loss. Their probabilities are an array of experts × rows × classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from likewise.arrays import Array, blocks
from likewise.methods.ensemble.calibration import Temperature
from likewise.table.columns import Column, holds_nothing, take
from likewise.table.stream_schema import Chunk
from likewise.table.target import Target

# An expert whose loss is 7 higher counts 1/e as much.
LEARNING_RATE = 0.15
# Losses shrink to this fraction in every FORGETTING_ROWS rows, so that an expert can recover after a drift.
FORGETTING_FACTOR, FORGETTING_ROWS = 0.8, 50
DISCOUNT = FORGETTING_FACTOR ** (1 / FORGETTING_ROWS)
# A longer batch is learned in chunks of this many rows, so that its own drift is followed.
CHUNK_SIZE = 50
# A label's part in the priors and in the calibration halves in 200 labels: a few hundred estimate either well.
LABEL_DISCOUNT = 0.5 ** (1 / 200)
# The calibrators on offer: each inverse temperature with each amount of additive smoothing.
SHARPNESS = (0.1, 0.4, 0.7, 1, 1.5, 2.5)
SMOOTHING = np.array([0.003, 0.02, 0.1, 0.5])
# Rows are predicted in blocks of this many, whose distances stay in the cache.
PREDICTED_ROWS = 64


def weighted_average(probabilities: Array, loss: Array, learning_rate: float = LEARNING_RATE) -> Array:
    """Rows × classes: the experts weighted by softmax(-learning_rate · loss)."""
    weights = np.exp(learning_rate * (loss.min() - loss))
    return np.asarray((weights[:, None, None] / weights.sum() * probabilities).sum(axis=0))


def updated_loss(loss: Array, probabilities: Array, target: Target, discount: float = DISCOUNT) -> Array:
    """The loss, discounted for each row of a chunk, plus the Brier loss of `probabilities` for its labelled rows."""
    errors = probabilities - target.one_hot(target.known)
    return np.asarray(discount ** len(target.codes) * loss + np.einsum("erc,erc->e", errors, errors))


class OnlineLearner(Protocol):
    """A stream method with its parameters. It never changes: learning gives a new one."""

    # Whether what `start` fixes goes stale, so that the learner must start again at intervals.
    needs_refits: ClassVar[bool]

    def start(self, columns: Sequence[Column], target: Target) -> Self:
        """A learner that suits such rows, and has learned none."""

    def scores(self, columns: Sequence[Column], n_classes: int) -> Array:
        """Rows × classes: uncalibrated probabilities."""

    def update(self, columns: Sequence[Column], target: Target) -> tuple[Self, Array | None]:
        """The learner after a chunk, and any scores that it gave the chunk's labelled rows before learning them."""

    def to_json(self) -> dict[str, Any]:
        """What was learned, as JSON values and arrays. The parameters are not stored."""

    def with_json(self, saved: dict[str, Any]) -> Self:
        """A learner with these parameters, and with what `to_json` gave."""


@dataclass(eq=False)
class OnlineClassifier:
    """An online learner, calibrated by Hedge over a grid of temperatures, which never changes the likeliest class.

    `model` is the `learner` once it has had a label. Until then, and for a row of empty cells, the probabilities are
    the priors, from the discounted `class_counts`. Classes are codes, in order of first appearance.
    """

    learner: OnlineLearner
    model: OnlineLearner | None = None
    calibration_loss: Array = field(default_factory=lambda: np.zeros(len(SHARPNESS) * len(SMOOTHING)))
    class_counts: Array = field(default_factory=lambda: np.zeros(0))
    chunk_size: int = CHUNK_SIZE

    @property
    def n_classes(self) -> int:
        return len(self.class_counts)

    def predict_proba(self, columns: Sequence[Column], n_rows: int) -> Array:
        """Rows × classes. A row's probabilities do not depend on the rows that come with it."""
        proba = np.tile(self.class_counts / max(self.class_counts.sum(), 1e-300), (n_rows, 1))
        if self.model is not None:
            for block in blocks(n_rows, 1, PREDICTED_ROWS):
                part = columns if n_rows <= PREDICTED_ROWS else take(columns, block)
                calibrated, filled = _calibrations(self.model.scores(part, self.n_classes)), ~_all_empty(part)
                proba[block][filled] = weighted_average(calibrated, self.calibration_loss, learning_rate=1)[filled]
        return proba

    def learn(self, chunk: Chunk) -> None:
        target = Target.numbered(chunk.codes, max(self.n_classes, int(chunk.codes.max()) + 1))
        if chunk.replay_codes is not None:  # the calibration has already seen these rows
            self.model, replayed = None, Target.numbered(chunk.replay_codes, target.n_classes)
            for block in blocks(len(replayed.codes), 1, self.chunk_size):
                self._update(take(chunk.columns, block), replayed.take(block), (chunk.columns, replayed))
        elif (scores := self._update(chunk.columns, target)) is not None:
            scored = target.take(np.flatnonzero((target.codes >= 0) & ~_all_empty(chunk.columns)))
            self.calibration_loss = updated_loss(self.calibration_loss, _calibrations(scores), scored, LABEL_DISCOUNT)
        earlier = LABEL_DISCOUNT ** len(target.known) * self.class_counts
        self.class_counts = target.counts + np.r_[earlier, np.zeros(target.n_classes - self.n_classes)]

    def _update(
        self, columns: list[Column], target: Target, sample: tuple[list[Column], Target] | None = None
    ) -> Array | None:
        """The model starts with the first label, made to suit these rows or a larger `sample`."""
        if not columns:
            return None
        target = target.without(np.flatnonzero(_all_empty(columns)))
        if self.model is None:
            if not len(target.known):
                return None
            self.model = self.learner.start(*sample or (columns, target))
        self.model, scores = self.model.update(columns, target)
        return scores


def _calibrations(scores: Array) -> Array:
    """Calibrators × rows × classes: temperature scaling of log(scores + smoothing / classes)."""
    n_classes = scores.shape[1]
    logits = np.log(scores + SMOOTHING[:, None, None] / n_classes).reshape(-1, n_classes)
    scaled = np.array([Temperature(sharpness).probabilities(logits) for sharpness in SHARPNESS])
    return scaled.reshape(len(SHARPNESS) * len(SMOOTHING), *scores.shape)


def _all_empty(columns: Sequence[Column]) -> Array:
    """The rows with no evidence at all."""
    return np.asarray(np.all([holds_nothing(column) for column in columns], axis=0))
