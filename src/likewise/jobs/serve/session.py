"""The model fitted on the answers so far, and the next question."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from pandas.util import hash_array

from likewise import progress
from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.answer_log import AnswerLog
from likewise.files.cell_text import text_array
from likewise.graphs.views import Views
from likewise.jobs.audit import Audited, audit_table
from likewise.jobs.base import check_evidence, target_of, views_of
from likewise.jobs.filling import Filling
from likewise.jobs.label import label, label_table
from likewise.jobs.labelled import Labelled
from likewise.jobs.serve.history import History, StaleError
from likewise.methods.active.pool import Pool
from likewise.methods.ensemble.zero_shot import can_label
from likewise.methods.layout import Layout
from likewise.methods.registry import Setting
from likewise.report.label import label_remarks
from likewise.report.pick import pick_reason
from likewise.table.classes import match_classes
from likewise.table.raw_column import filled_labels
from likewise.table.sheet import Sheet
from likewise.table.spellings import is_new_genotype
from likewise.table.table import Table, TableOptions, load_table, several
from likewise.table.target_screening import MAX_CLASSES

# Enough questions for a quick user to go on with while a large table is refitted.
QUEUE_LENGTH = 30
# One question in this many is a random row without a suggestion.
CHECK_EVERY = 5
MAX_LABEL_LENGTH = 200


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

    def prediction(self, row: int) -> tuple[str, float] | None:
        """The likeliest class and its confidence, for a row that had no label when this was fitted."""
        if not self.labelled or self.labelled.target.codes[row] >= 0:
            return None
        prediction = self.labelled.prediction
        return self.labelled.target.classes[prediction.codes[row]], float(prediction.confidence[row])

    def reason(self, row: int) -> str:
        assert self.labelled
        return self.reasons.get(row) or str(self.labelled.reasons(np.array([row]))[0])


@dataclass(frozen=True)
class Question:
    """A `blind` one is a random row, asked without a suggestion to measure the accuracy."""

    row: int
    why: str
    blind: bool = False


class Session:
    """Safe for several threads. Hold `lock` to read the `history`.

    The `snapshot` is refitted in the background, so that an answer never waits for it.
    """

    def __init__(
        self,
        source: Sheet,
        answers: Path,
        target: str,
        seed: int = 0,
        precision: float | None = None,
        find: str | None = None,
        **options: Unpack[TableOptions],
    ) -> None:
        Filling(precision=precision).check()
        self.table, self._options = load_table(source, target, need_target=False, **options), options
        assert self.table.target
        self.target, self.precision, self._find = self.table.target, precision, find and find.strip()
        check_evidence(self.table)
        self._own_classes = [self.target.classes[at] for at in np.argsort(-target_of(self.table).counts, kind="stable")]
        if self._find and self.target.locate(self._find)[0] < 0:
            self._own_classes.append(self._find)
        self.views, self.lock = views_of(self.table, seed), threading.RLock()
        self.history = History(self.table, self.target.name, AnswerLog(answers))
        self.history.log.create(self.table.inputs)
        self.history.refresh()
        self._question: Question | None = None
        # By the keys, so that a restart goes on with the same draw, also if the table was sorted. One of another size
        # gets an independent draw, since going on would ask for the added rows first.
        salt = np.random.default_rng([seed, self.table.size]).bytes(8).hex()
        self._shuffled = hash_array(self.table.keys, hash_key=salt, categorize=False).argsort().tolist()
        progress.report("Choosing the first rows", 0.5)
        with progress.listening(None):
            self.snapshot, self.problem = self._fit(), ""
        self._executor = ThreadPoolExecutor(1)
        self._refit: Future[None] = self._executor.submit(lambda: None)

    @property
    def refitting(self) -> bool:
        return not self._refit.done()

    def request_refit(self) -> None:
        """All the requests that come during a refit are served by one more."""
        with self.lock:
            waiting, self._refit = self._refit, self._executor.submit(self._replace_snapshot)
            waiting.cancel()

    def _replace_snapshot(self) -> None:
        try:
            self.snapshot, self.problem = self._fit(), ""
        except Exception as error:  # the user can go on answering, and the page says what went wrong
            self.problem = f"The model could not be refitted ({error}). Your answers are saved."

    def _fit(self) -> Snapshot:
        with self.lock:
            skipped = [row for row, event in self.history.latest.items() if event.action == "skip"]
            current = self._question.row if self._question else None
        return Snapshot.of(
            self._answered_table(),
            self.views,
            np.array([*skipped, *self.table.drawn], int),
            current,
            self.precision,
            self._find,
        )

    def _answered_table(self) -> Table:
        """As `--labels` would give it from the answers file."""
        with self.lock:
            answers, checks = self.history.answers(), self.history.checks
        blind = {row: label for row, label in checks.items() if label is not None}
        target = self.target.answered(*_rows_and_labels(answers), self.table.entity)
        return replace(self.table, target=target.with_checks(np.array([*checks], int), *_rows_and_labels(blind)))

    def label_of(self, row: int) -> str | None:
        event, code = self.history.latest.get(row), self.target.codes[row]
        return event.label if event and event.label is not None else self.target.classes[code] if code >= 0 else None

    def classes(self) -> list[str]:
        """The table's own, commonest first, then the others as they came, so that a class keeps its key."""
        used = set(self.history.answers().values())
        added = [event.label for event in self.history.events if event.label and event.label in used]
        return list(dict.fromkeys(self._own_classes + added))

    def question(self) -> Question | None:
        """The same one until it is answered or skipped. None when every row is."""
        with self.lock:
            if self.history.refresh():
                self.request_refit()
            if not self._question or not self._is_unanswered(self._question.row):
                self._question = self._next_question()
            return self._question

    def _is_unanswered(self, row: int) -> bool:
        return row not in self.history.latest and self.target.codes[row] < 0

    def _next_question(self) -> Question | None:
        snapshot, asked = self.snapshot, list(self.history.latest)
        check = next((row for row in self.history.checks if self._is_unanswered(row) and self.is_blind(row)), None)
        if check is None and snapshot.labelled and len(asked) % CHECK_EVERY == CHECK_EVERY - 1:
            check = self._draw_check()
        if check is not None:
            return Question(check, "drawn at random", blind=True)
        groups = snapshot.pool.groups
        seen = set(groups[asked].tolist())
        for row, why in snapshot.queue.items():
            if self._is_unanswered(row) and groups[row] not in seen:
                return Question(row, why)
        # A quick user may use up the queue before the refit ends. The checks come from the other end.
        drawn = next(filter(self._is_unanswered, reversed(self._shuffled)), None)
        return None if drawn is None else Question(drawn, "drawn at random")

    def _draw_check(self) -> int | None:
        """Uniformly from the unlabelled rows not drawn before.

        One that was skipped or seen with a suggestion is a skipped check: to pass it over would favour the easy rows.
        """
        drawn = {*self.table.drawn, *self.history.checks}
        for row in self._shuffled:
            if row not in drawn and self.label_of(row) is None:
                if row not in self.history.shown:
                    return int(row)
                self.history.record(row, None, "shown", drawn_from=self.table.size)
                self.request_refit()
        return None

    def is_blind(self, row: int) -> bool:
        """Whether the row is a check that must be shown without any hint, also on a return to mend its answer."""
        asked = self._question is not None and self._question.blind and self._question.row == row
        return (asked or row in self.history.checks) and row not in self.history.shown

    def mark_shown(self, row: int) -> None:
        """To be called before a suggestion for the row is shown. No later answer to it is a check."""
        with self.lock:
            if row not in self.history.shown:
                self.history.record(row, None, "shown")

    def answer(self, row: int, version: int, text: str | None, *, review: bool = False) -> None:
        """Saves a label, or with None a skip. `version` is the row's, as the user saw it."""
        with self.lock:
            self.check_row(row)
            self.history.refresh()
            given = None if text is None else self._class(text)
            if given is None and self.label_of(row) is not None and self.history.versions.get(row, 0) == version:
                raise InputError("This row has a label, so there is nothing to skip.")
            snapshot = self.snapshot
            details: dict[str, Any] = {"label": given}
            if self.is_blind(row) and not review:
                details["drawn_from"] = self.table.size
            if snapshot.labelled and (accuracy := snapshot.labelled.accuracy):
                labels = len(snapshot.pool.target.known)
                details |= {"labels": labels, "expected": accuracy.value, "low": accuracy.low, "high": accuracy.high}
            self.history.record(row, version, "skip" if given is None else "review" if review else "answer", **details)
        self.request_refit()

    def undo(self, number: int) -> int:
        """Takes back the last event, which must be the one with this `number`, and gives its row."""
        with self.lock:
            self.history.refresh()
            last = self.history.last
            if not last or last.number != number:
                raise StaleError("Another tab has answered since, so nothing was undone.")
            row = self.history.rows[last.key]
            self.history.record(row, self.history.versions[row], "undo", undoes=number)
        self.request_refit()
        return row

    def check_row(self, row: int) -> None:
        if not 0 <= row < self.table.size:
            raise InputError("The table has no such row. Reload the page.")

    def _class(self, text: str) -> str:
        """In the spelling that the class already has."""
        text, classes = " ".join(text.encode(errors="replace").decode().split()), self.classes()
        code = int(match_classes([text], [" ".join(name.split()) for name in classes])[0])
        if code >= 0 and not is_new_genotype(text, classes):
            return classes[code]
        if len(text) > MAX_LABEL_LENGTH or len(classes) >= MAX_CLASSES:
            raise InputError(f"A class has at most {MAX_LABEL_LENGTH} characters, and a table {MAX_CLASSES:,} classes.")
        if not len(filled_labels(text_array([text]), True, self.table.schema.conventions.missing).texts):
            raise InputError(f"'{text}' means an empty cell. Type the name of a class, or skip the row.")
        return text

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.views)

    def audit(self) -> Audited | None:
        """None until two classes are known."""
        table = self._answered_table()
        return audit_table(table, self.views) if target_of(table).n_labelled_classes > 1 else None

    def export(self) -> tuple[str, bytes, list[str]]:
        """The name and the content of the file that `label` writes from these answers, and the notes on writing it."""
        sheet, options = self.table.sheet, self._options.copy()
        with self.lock:
            logged = [self.history.log.path] if self.history.answers() or self.history.checks else []
        if not can_label(self.views.columns, target_of(self._answered_table())):
            raise InputError("Label rows of at least two classes first.")
        options["labels"] = [*several(options.get("labels")), *logged]
        result = label(sheet, self.target.name, precision=self.precision, seed=self.views.seed, **options)
        name = sheet.default_output("label").name
        with TemporaryDirectory() as folder:
            notes = result.write(Path(folder, name))
            return name, Path(folder, name).read_bytes(), notes


def _rows_and_labels(answers: dict[int, str]) -> tuple[Array, pd.Series]:
    return np.array([*answers], int), pd.Series([*answers.values()], dtype="str")
