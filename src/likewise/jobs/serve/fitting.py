"""The model behind the page, refitted in the background so that an answer never waits for it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.jobs.inputs import target_of
from likewise.jobs.label import label_table
from likewise.jobs.labelled import Labelled
from likewise.methods.active.pool import Pool
from likewise.methods.active.strategies import select_queries
from likewise.methods.registry import Setting
from likewise.report.pick import pick_reason
from likewise.table.table import Table

# Enough questions for a quick user to go on with while a large table is refitted.
QUEUE_LENGTH = 30


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`labelled` is None until two classes are known. `queue` has the rows to ask about, each with why."""

    table: Table
    pool: Pool
    labelled: Labelled | None
    queue: dict[int, str]
    reasons: dict[int, str]

    @classmethod
    def of(cls, table: Table, views: Views, skipped: Array, current: int | None) -> Self:
        assert table.target
        target = target_of(table)
        labelled = label_table(table, views, Setting()) if target.n_classes > 1 else None
        probabilities = labelled.prediction.probabilities if labelled else None
        pool = Pool(views, target, seed=views.seed, probabilities=probabilities, excluded=skipped)
        queries = select_queries(pool, "auto", QUEUE_LENGTH)
        queue = {int(query.row): pick_reason(query, table.target.classes) for query in queries}
        rows = np.array([*queue, *([] if current is None else [current])], int)
        reasons = dict(zip(rows.tolist(), labelled.reasons(rows), strict=True)) if labelled else {}
        return cls(table, pool, labelled, queue, reasons)

    def prediction(self, row: int) -> tuple[str, float] | None:
        """The likeliest class and its confidence, for a row that had no label when this was fitted."""
        if not self.labelled or self.labelled.target.codes[row] >= 0:
            return None
        prediction = self.labelled.prediction
        return self.labelled.target.classes[prediction.codes[row]], float(prediction.confidence[row])

    def reason(self, row: int) -> str:
        assert self.labelled
        return self.reasons.get(row) or str(self.labelled.reasons(np.array([row]))[0])


class Refitter:
    """Holds the latest `snapshot`. Requests that come during a refit are served by one more."""

    def __init__(self, make: Callable[[], Snapshot]) -> None:
        self._make, self._lock = make, threading.Lock()
        self._wanted = self.busy = False
        self.snapshot, self.problem = make(), ""

    def request(self) -> None:
        with self._lock:
            self._wanted = True
            if not self.busy:
                self.busy = True
                threading.Thread(target=self._work, name="refit").start()

    def _work(self) -> None:
        while self._take_request():
            try:
                self.snapshot, self.problem = self._make(), ""
            except Exception as error:  # the user can go on answering, and the page says what went wrong
                self.problem = f"The model could not be refitted ({error}). Your answers are saved."

    def _take_request(self) -> bool:
        with self._lock:
            self.busy, self._wanted = self._wanted, False
            return self.busy
