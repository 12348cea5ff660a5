"""A calibrated classifier by KAOG, by AbDG, or by whichever of them and their blend does best on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from likewise.arrays import Array
from likewise.catalog import FORMS, METRICS, SHAPES, TRAIN_METHODS, check_choice
from likewise.errors import InputError
from likewise.methods.classifier import Calibration, HeldOut
from likewise.methods.learners import abdg, kaog
from likewise.methods.validation import Folds
from likewise.parallel import in_parallel
from likewise.table.columns import Column
from likewise.table.target import Target

# The blend is a larger and slower model, so it must gain this many nats on the held-out rows, more than chance would.
BLEND_GAIN = 2.0
_VOTERS: dict[str, type[kaog.Kaog] | type[abdg.Abdg]] = {"kaog": kaog.Kaog, "abdg": abdg.Abdg}


@dataclass(frozen=True)
class Recipe:
    """How to train. `metric` is KAOG's; `shape` and `intervals` are AbDG's."""

    method: str = "auto"
    form: str = "default"
    metric: str = "hvdm"
    shape: str = "complete"
    intervals: int = abdg.FINE

    def __post_init__(self) -> None:
        for name, choices in {"method": TRAIN_METHODS, "form": FORMS, "metric": METRICS, "shape": SHAPES}.items():
            check_choice(name, getattr(self, name), choices)
        if not isinstance(self.intervals, int | np.integer) or not 2 <= self.intervals <= 256:
            raise InputError(f"intervals is a whole number from 2 to 256, not {self.intervals!r}.")
        if self.method == "auto" and self.form != "default":
            raise InputError("auto has only one form. --form is for --method kaog and --method abdg.")

    def voter(self, method: str, columns: Sequence[Column], labels: Target) -> kaog.Kaog | abdg.Abdg:
        if method == "kaog":
            return kaog.Kaog.fit(columns, labels, self.metric, self.form)
        return abdg.Abdg.fit(columns, labels, self.form, self.shape, self.intervals)

    def usual_weights(self, method: str) -> Sequence[float]:
        return (kaog.USUAL_WEIGHTS if method == "kaog" else abdg.USUAL_WEIGHTS)[self.form]

    def held_out(self, method: str, columns: Sequence[Column], folds: Folds) -> HeldOut:
        return HeldOut.of(lambda labels: self.voter(method, columns, labels), columns, folds)


@dataclass(frozen=True, eq=False)
class Classifier:
    """One voter or both, by their methods' names, and one calibration over all their witnesses."""

    voters: dict[str, kaog.Kaog | abdg.Abdg]
    calibration: Calibration
    shares: Array

    def scores(self, columns: Sequence[Column]) -> Array:
        """Rows × classes, on a log scale."""
        evidence = np.concatenate([voter.evidence(columns) for voter in self.voters.values()], axis=-1)
        return np.asarray(evidence @ self.calibration.weights)

    def probabilities(self, columns: Sequence[Column]) -> Array:
        """Rows × classes. A row's do not depend on the other rows, and an empty row has the class shares."""
        chances = self.calibration.temperature.probabilities(self.scores(columns))
        return np.where(blank_rows(columns)[:, None], self.shares, chances)

    def to_json(self) -> dict[str, Any]:
        voters = {name: voter.to_json() for name, voter in self.voters.items()}
        return {"voters": voters, "calibration": self.calibration.to_json(), "shares": self.shares}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Classifier":
        voters = {name: _VOTERS[name].from_json(voter) for name, voter in saved["voters"].items()}
        return cls(voters, Calibration.from_json(saved["calibration"]), saved["shares"])


@dataclass(frozen=True, eq=False)
class Trial:
    """One candidate on the held-out rows."""

    methods: tuple[str, ...]
    held: HeldOut
    calibration: Calibration

    @classmethod
    def of(cls, held: dict[str, HeldOut], recipe: Recipe) -> "Trial":
        first = next(iter(held.values()))
        both = HeldOut(np.concatenate([one.evidence for one in held.values()], axis=-1), first.truth, first.fair)
        usual = np.concatenate([recipe.usual_weights(method) for method in held]) / len(held)
        return cls(tuple(held), both, Calibration.fit(both, usual.tolist()))

    @property
    def probabilities(self) -> Array:
        return self.calibration.probabilities(self.held.evidence)

    @property
    def right(self) -> Array:
        return np.asarray(self.probabilities.argmax(axis=1) == self.held.truth)

    @property
    def cost(self) -> float:
        """The log loss, which tells two candidates apart with fewer rows than their accuracy does."""
        chances = self.probabilities[np.flatnonzero(self.held.fair), self.held.truth[self.held.fair]]
        return float(-np.log(chances).sum()) + BLEND_GAIN * (len(self.methods) - 1)


def train_classifier(
    columns: Sequence[Column], labels: Target, recipe: Recipe, folds: Folds
) -> tuple[Classifier, list[Trial]]:
    """The classifier, and the candidates that were tried, its own first."""
    methods = list(_VOTERS) if recipe.method == "auto" else [recipe.method]
    voters: dict[str, Any] = {}
    if methods == ["abdg"] and len(folds.groups) == 1:  # two counts of a large table, which take a core each
        steps: list[Any] = [
            partial(recipe.held_out, "abdg", columns, folds),
            partial(recipe.voter, "abdg", columns, labels),
        ]
        one, voters["abdg"] = in_parallel(call, steps)
        held = {"abdg": one}
    else:
        held = {method: recipe.held_out(method, columns, folds) for method in methods}
    trials = [Trial.of({method: held[method]}, recipe) for method in methods]
    if len(methods) > 1:
        trials = sorted([*trials, Trial.of(held, recipe)], key=lambda trial: trial.cost)
    voters = {method: voters.get(method) or recipe.voter(method, columns, labels) for method in trials[0].methods}
    return Classifier(voters, trials[0].calibration, labels.counts / len(labels.known)), trials


def blank_rows(columns: Sequence[Column]) -> Array:
    """The rows with no value that the model knows."""
    return np.asarray(np.all([column.empty for column in columns], axis=0))
