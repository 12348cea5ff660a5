"""The counts behind a summary of filled labels. Those of a table's parts add up to those of the whole."""

from dataclasses import dataclass, fields

import numpy as np

from likewise.arrays import Array
from likewise.methods.metrics import Accuracy, expected_accuracy

# Rows at or above this confidence are called sure; the summary says how many are not.
SURE = 0.9
EXAMPLES = 3


@dataclass(frozen=True)
class Tally:
    """Of entities, but for `rows`. `given`, `filled` and the summed `confidence` of the filled are by class.

    `hoped` sums the confidence of all the unlabelled, and `agreed` counts the given labels that a model repeats.
    `examples` name unfamiliar rows, and `remote` the columns in which they lie far out.
    """

    rows: int
    entities: int
    labelled: int
    given: Array
    filled: Array
    confidence: Array
    hoped: float
    doubtful: int
    unfamiliar: int
    unreached: int
    agreed: int
    examples: tuple[str, ...] = ()
    remote: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        rows: int,
        classes: int,
        given: Array,
        codes: Array,
        confidence: Array,
        least: float,
        unfamiliar: Array,
        unreached: Array,
    ) -> "Tally":
        """From each entity's `given` class or -1 and its predicted one, which is filled in from `least` confidence."""
        unlabelled = given < 0
        filled = unlabelled & (confidence >= least)
        return cls(
            rows,
            len(given),
            int((~unlabelled).sum()),
            np.bincount(given[~unlabelled], minlength=classes)[:classes],
            np.bincount(codes[filled], minlength=classes),
            np.bincount(codes[filled], confidence[filled], classes),
            float(confidence[unlabelled].sum()),
            int((confidence[filled] < SURE).sum()),
            int((unfamiliar & unlabelled).sum()),
            int((unreached & unlabelled).sum()),
            int((codes == given).sum()),
        )

    def __add__(self, other: "Tally") -> "Tally":
        sums = {field.name: getattr(self, field.name) + getattr(other, field.name) for field in fields(self)}
        kept = {"examples": sums["examples"][:EXAMPLES], "remote": tuple(dict.fromkeys(sums["remote"]))}
        return Tally(**sums | kept)

    @property
    def all_filled(self) -> int:
        return int(self.filled.sum())

    @property
    def unfilled(self) -> int:
        return self.entities - self.labelled - self.all_filled

    @property
    def mean_confidence(self) -> Array:
        return np.asarray(self.confidence / self.filled.clip(1))

    @property
    def accuracy(self) -> Accuracy | None:
        """Over all the unlabelled, if the labels were learned from this table."""
        unlabelled = self.entities - self.labelled
        return expected_accuracy(self.hoped / max(unlabelled, 1), self.labelled, unlabelled)
