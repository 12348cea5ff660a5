"""What the inductive methods share: evidence for each class, and its calibration on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from likewise.arrays import Array, blocks
from likewise.methods.calibration import Temperature, blend_weights
from likewise.methods.validation import ENOUGH_HELD_OUT, Folds
from likewise.parallel import in_parallel
from likewise.table.columns import Column, take
from likewise.table.target import Target

# Five refits place two or three weights as well as ten do.
CALIBRATION_FOLDS = 5
# Every witness keeps this much weight, so that a few unlucky labels cannot silence it.
LEAST_WEIGHT = 0.02


class Voter(Protocol):
    def evidence(self, columns: Sequence[Column]) -> Array:
        """Rows × classes × witnesses, on a log scale. A row's evidence does not depend on the other rows."""
        ...


def over_blocks(work: Callable[[slice], Array], rows: int, step: int) -> Array:
    """`work` on `step` rows at a time, on every core. The first block goes alone, and builds what the rest share."""
    first, *rest = [*blocks(rows, 1, step)] or [slice(0)]
    return np.concatenate([work(first), *in_parallel(work, rest)])


def calibration_folds(labels: Target, seed: int, count: int = CALIBRATION_FOLDS) -> Folds:
    """`count` folds of a small table; of a large one, a single fold of just enough rows."""
    known = len(labels.known)
    return Folds.of(labels, seed, max(count, known // (ENOUGH_HELD_OUT + 1))) if known > 1 else Folds(labels, ())


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Evidence for labelled rows from models that had not seen them. A row is `fair` if its model knew its class."""

    evidence: Array
    truth: Array
    fair: Array

    @classmethod
    def of(cls, fit: Callable[[Target], Voter], columns: Sequence[Column], folds: Folds) -> "HeldOut":
        """Everything is fitted again for each fold, cuts and distances too, so that no label helps itself."""
        parts = [cls.by(fit(rest), rest.counts, take(columns, rows), folds.labels.codes[rows]) for rest, rows in folds]
        return cls.joined(parts)

    @classmethod
    def none(cls) -> "HeldOut":
        return cls(np.zeros((0, 0, 0)), np.zeros(0, int), np.zeros(0, bool))

    @classmethod
    def by(cls, voter: Voter, counts: Array, columns: Sequence[Column], truth: Array) -> "HeldOut":
        return cls(voter.evidence(columns), truth, counts[truth] > 0)

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"], last: int = 0) -> "HeldOut":
        """The parts' rows, or only the `last` of them."""
        filled = [vars(part).values() for part in parts if len(part.truth)]
        return cls(*(np.concatenate(arrays)[-last:] for arrays in zip(*filled, strict=True))) if filled else cls.none()


@dataclass(frozen=True, eq=False)
class Calibration:
    """The witnesses' weights, and the temperature that turns their weighted sum into probabilities."""

    weights: Array
    temperature: Temperature

    @classmethod
    def fit(cls, held: HeldOut, usual: Sequence[float]) -> "Calibration":
        """`usual` are the weights before any label is seen. With one witness, the best class never changes."""
        weights, evidence, truth = np.array(usual), held.evidence[held.fair], held.truth[held.fair]
        if not len(truth):
            return cls(weights, Temperature(floor=0.5))
        if len(weights) > 1:
            weights = blend_weights(evidence, truth, weights).clip(LEAST_WEIGHT)
        return cls(weights, Temperature.fit(evidence @ weights, truth))

    def probabilities(self, evidence: Array) -> Array:
        return self.temperature.probabilities(evidence @ self.weights)

    def to_json(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), **vars(self.temperature)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Calibration":
        return cls(np.array(saved["weights"], float), Temperature(saved["sharpness"], saved["floor"]))
