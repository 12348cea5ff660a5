"""What the summaries of `label` and `predict` need of the rows, as counts that add up over a table's partitions."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.assessment import Assessment
from likewise.methods.ensemble.stacking import Prediction
from likewise.methods.shift.support import Cause, Gap, differs
from likewise.methods.tally import RowSample, Tally
from likewise.table.table import Table
from likewise.trained import TrainedModel

# The summary says how many filled labels have less confidence than this.
HIGH_CONFIDENCE = 0.9
EXAMPLES = 3


@dataclass(frozen=True)
class LabelCounts:
    """Of entities, but for `rows`. `given`, `filled` and the summed `confidence` of the filled are by class.

    `agreed` counts the given labels that the model repeats. `examples` name novel rows, and `out_of_range` the columns
    in which some lie far out. Rows that are new to the model have a `sample`, and `elsewhere` counts those
    with another value in each of its constant columns.
    """

    rows: int
    entities: int
    labelled: int
    given: Array
    filled: Array
    confidence: Array
    of_unlabelled: Tally
    of_filled: Tally
    doubtful: int
    novel: int
    unreached: int
    agreed: int
    examples: tuple[str, ...]
    out_of_range: tuple[str, ...]
    sample: RowSample | None = None
    elsewhere: Counter[str] = field(default_factory=Counter)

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
            Tally.of(prediction, unlabelled),
            Tally.of(prediction, filled),
            int((confidence[filled] < HIGH_CONFIDENCE).sum()),
            len(novel),
            int((unlabelled & ~prediction.reached).sum()),
            int((codes == given).sum()),
            tuple(table.names(novel[np.argsort(prediction.familiarity[novel], kind="stable")[:EXAMPLES]])),
            tuple(table.columns[at].name for at in np.unique(prediction.out_of_range[novel]) if at >= 0),
        )

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, one.name), getattr(other, one.name)) for one in fields(self))
        values: list[Any] = [ours if ours is None else ours + theirs for ours, theirs in pairs]
        sums = type(self)(*values)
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

    def assessed_as_new(self, trained: TrainedModel) -> Assessment:
        """With the accuracy of the filled rows."""
        assert self.sample
        labels, rows = sum(trained.counts), self.unlabelled
        others = ((name, n) for name, n in self.elsewhere.most_common(1) if n and differs(0, labels, n, rows))
        gap = next((Gap(Cause.GROUP, (), n / rows, column=name) for name, n in others), None)
        found = Assessment.of(trained.stack, labels, self.of_unlabelled).as_new_rows(self.sample, gap)
        return replace(found, reported=self.of_filled)

    def facts(self) -> dict[str, Any]:
        """The keys that `label --json` and `predict --json` share."""
        filled = {"rows": self.rows, "given": self.labelled, "filled": self.all_filled, "unfilled": self.unfilled}
        return filled | {"unfamiliar": self.novel, "unreached": self.unreached}
