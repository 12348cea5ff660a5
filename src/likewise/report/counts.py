"""The counts behind a summary of filled labels. Those of a table's partitions add up to those of the whole."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.ensemble.stacking import Prediction
from likewise.table.table import Table

# The summary says how many filled labels have less confidence than this.
HIGH_CONFIDENCE = 0.9
EXAMPLES = 3


@dataclass(frozen=True)
class LabelCounts:
    """Of entities, but for `rows`. `given`, `filled` and the summed `confidence` of the filled are by class.

    `expected_right` sums the confidence of all the unlabelled, and `agreed` counts the given labels that the model
    repeats. `examples` name novel rows, and `out_of_range` the columns in which some lie far out.
    """

    rows: int
    entities: int
    labelled: int
    given: Array
    filled: Array
    confidence: Array
    expected_right: float
    doubtful: int
    novel: int
    unreached: int
    agreed: int
    examples: tuple[str, ...]
    out_of_range: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, given: Array, prediction: Prediction, min_confidence: float) -> Self:
        """`given` is each entity's class, or -1."""
        codes, confidence, classes = prediction.codes, prediction.confidence, prediction.probabilities.shape[1]
        unlabelled = given < 0
        filled, novel = unlabelled & (confidence >= min_confidence), np.flatnonzero(unlabelled & prediction.novel)
        return cls(
            len(table.entity),
            len(given),
            int((~unlabelled).sum()),
            np.bincount(given[~unlabelled], minlength=classes)[:classes],
            np.bincount(codes[filled], minlength=classes),
            np.bincount(codes[filled], confidence[filled], classes),
            float(confidence[unlabelled].sum(dtype=float)),
            int((confidence[filled] < HIGH_CONFIDENCE).sum()),
            len(novel),
            int((unlabelled & ~prediction.reached).sum()),
            int((codes == given).sum()),
            tuple(table.names(novel[np.argsort(prediction.familiarity[novel], kind="stable")[:EXAMPLES]])),
            tuple(table.columns[at].name for at in np.unique(prediction.out_of_range[novel]) if at >= 0),
        )

    def __add__(self, other: Self) -> Self:
        sums = type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))
        return replace(sums, examples=sums.examples[:EXAMPLES], out_of_range=tuple(dict.fromkeys(sums.out_of_range)))

    @property
    def all_filled(self) -> int:
        return int(self.filled.sum())

    @property
    def unlabelled(self) -> int:
        return self.entities - self.labelled

    @property
    def unfilled(self) -> int:
        return self.unlabelled - self.all_filled

    @property
    def mean_confidence(self) -> Array:
        return np.asarray(self.confidence / self.filled.clip(1))

    def facts(self) -> dict[str, Any]:
        """The keys that `label --json` and `predict --json` share."""
        filled = {"rows": self.rows, "given": self.labelled, "filled": self.all_filled, "unfilled": self.unfilled}
        return filled | {"unfamiliar": self.novel, "unreached": self.unreached}
