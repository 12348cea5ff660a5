"""The model as it was fitted on the answers of one moment, and the rows that it would ask about."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.jobs.base import target_of
from likewise.jobs.filling import Filling
from likewise.jobs.label import label_table
from likewise.jobs.labelled import Labelled
from likewise.methods.active.pool import Pool
from likewise.methods.ensemble.zero_shot import can_label
from likewise.methods.registry import Setting
from likewise.report.label import label_remarks
from likewise.report.pick import pick_reason
from likewise.report.reasons import quoted_words
from likewise.table.table import Table

# Enough questions for a quick user to go on with while a large table is refitted.
QUEUE_LENGTH = 30
# Beside the likeliest class stand up to so many others, if they have this probability.
RUNNERS_UP, MIN_PROBABILITY = 3, 0.03


@dataclass(frozen=True)
class Suggestion:
    """The `words` are those of the row's text that decided. `others` are the next likeliest classes."""

    label: str
    confidence: float
    reason: str
    words: list[str]
    others: list[str]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`labelled` is None until two classes have labels or names. `queue` has the rows to ask about, each with why."""

    table: Table
    pool: Pool
    labelled: Labelled | None
    queue: dict[int, str]
    reasons: dict[int, str]
    remarks: list[str]

    @classmethod
    def of(
        cls, table: Table, views: Views, excluded: Array, current: int | None, precision: float | None, find: str | None
    ) -> Self:
        target = target_of(table)
        filling = Filling(precision=precision)
        labelled = label_table(table, views, Setting(), filling) if can_label(views.columns, target) else None
        probabilities = labelled.prediction.probabilities if labelled else None
        pool = Pool(views, target, seed=views.seed, probabilities=probabilities, excluded=excluded)
        queries = pool.find(find, QUEUE_LENGTH) if find and pool.can_find(find) else pool.select("auto", QUEUE_LENGTH)
        queue = {int(query.row): pick_reason(query, target.classes, find) for query in queries}
        rows = np.array([*queue, *([] if current is None else [current])], int)
        reasons = dict(zip(rows.tolist(), labelled.reasons(rows), strict=True)) if labelled else {}
        remarks = label_remarks(labelled.assessment, table, in_page=True) if labelled else []
        return cls(table, pool, labelled, queue, reasons, remarks)

    def predicts(self, row: int) -> bool:
        """Only for a row that had no label when this was fitted."""
        return bool(self.labelled and self.labelled.target.codes[row] < 0)

    def suggestion(self, row: int) -> Suggestion:
        assert self.labelled
        classes, prediction = self.labelled.target.classes, self.labelled.prediction
        reason = self.reasons.get(row) or str(self.labelled.reasons(np.array([row]))[0])
        probabilities, code = prediction.probabilities[row], prediction.codes[row]
        others = [
            classes[at] for at in np.argsort(-probabilities) if at != code and probabilities[at] >= MIN_PROBABILITY
        ]
        return Suggestion(
            classes[code], float(prediction.confidence[row]), reason, quoted_words(reason), others[:RUNNERS_UP]
        )
