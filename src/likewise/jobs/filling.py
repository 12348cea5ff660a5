"""What `label` and `predict` fill in, and the figures that their results give on one machine or on a cluster."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from likewise.errors import InputError
from likewise.jobs.base import Summarised, check_min_confidence
from likewise.methods.assessment import Assessment
from likewise.methods.checks import Checks
from likewise.methods.metrics import Accuracy
from likewise.methods.promise import Promise
from likewise.report.counts import LabelCounts
from likewise.report.shares import shares_frame


@dataclass(frozen=True)
class Filling:
    """Rows are filled from a `min_confidence` on, or at a promised `precision`. `probabilities` adds those columns."""

    min_confidence: float = 0.0
    precision: float | None = None
    probabilities: bool = False

    def check(self) -> None:
        check_min_confidence(self.min_confidence)
        if self.precision is not None and not 0 < self.precision < 1:
            raise InputError(f"--precision must lie above 0 and below 1, such as 0.95, not {self.precision}.")
        if self.precision is not None and self.min_confidence:
            raise InputError("--precision finds the least confidence to fill by itself. Leave out --min-confidence.")

    def promised(self, checks: Checks) -> Self:
        """With the least confidence that the checks vouch for."""
        return replace(self, min_confidence=checks.promise.threshold) if checks.promise else self


class Assessed(Summarised):
    class_values: pd.Series

    @property
    @abstractmethod
    def counts(self) -> LabelCounts: ...

    @property
    @abstractmethod
    def assessment(self) -> Assessment: ...

    @property
    def accuracy(self) -> Accuracy | None:
        """On `label`'s unlabelled rows, or `predict`'s filled ones. None with under ten labels, or no such row."""
        return self.assessment.accuracy

    @property
    def measured(self) -> Accuracy | None:
        """By the random checks alone. None with under ten."""
        return self.assessment.measured

    @property
    def promise(self) -> Promise | None:
        """What the checks show about the `precision`, if one was asked for."""
        return self.assessment.checks.promise if self.assessment.checks else None

    @property
    def shares(self) -> pd.DataFrame:
        """Each class's share of the whole table as `value`, with a 90% range from `low` to `high`."""
        return shares_frame(self.class_values, self.counts, self.assessment)

    @property
    def remarks(self) -> list[str]:
        """How the labels differ from the other rows, and what the checks show."""
        return list(self.summary.facts["remarks"])
