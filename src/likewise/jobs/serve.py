"""The labelling loop behind `likewise serve`: the answers so far, the model fitted on them, and the next question."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.answer_log import AnswerLog, Event, active_events
from likewise.files.cell_text import text_array
from likewise.graphs.views import Views
from likewise.jobs.audit import Audited, audit_table
from likewise.jobs.base import check_evidence, target_of, views_of
from likewise.jobs.label import label, label_table
from likewise.jobs.labelled import Labelled
from likewise.methods.active.pool import Pool
from likewise.methods.layout import Layout
from likewise.methods.registry import Setting
from likewise.report.pick import pick_reason
from likewise.table.answers import AnswerFinder
from likewise.table.distinct import match_levels
from likewise.table.names import name_key
from likewise.table.raw_column import filled_labels
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table, several
from likewise.table.target_screening import MAX_CLASSES

# Enough questions for a quick user to go on with while a large table is refitted.
QUEUE_LENGTH = 30
# One question in this many is a random row without a suggestion.
CHECK_EVERY = 5
MAX_LABEL_LENGTH = 200


class StaleError(InputError):
    """The page acted on something that has changed since it was shown."""


@dataclass
class History:
    """Not for two threads at once. `rows` gives each key's entity, or -1 if the table no longer has it."""

    table: Table
    target: str
    log: AnswerLog
    events: list[Event] = field(default_factory=list)
    active: list[Event] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    # For each entity: its latest event that was not undone, and the number of its latest event of any kind.
    latest: dict[int, Event] = field(default_factory=dict)
    versions: dict[int, int] = field(default_factory=dict)
    read_to: int = 0

    def refresh(self) -> bool:
        """Takes in what was added since, by this server or another. True if there was any."""
        added = self.log.events(self.read_to)
        if not added:
            return False
        self.read_to = added[-1].number
        added = [event for event in added if name_key(event.target) == name_key(self.target)]
        if new_keys := list({event.key for event in added} - self.rows.keys()):
            table = self.table
            assert table.given is not None
            finder = AnswerFinder(table.sheet.cells, table.entities, table.id, self.target, table.given, None)
            self.rows |= zip(new_keys, finder.by_key(text_array(new_keys)).tolist(), strict=True)
        self.events += added
        self.versions |= {self.rows[event.key]: event.number for event in added}
        self.active = active_events(self.events)
        self.latest = {self.rows[event.key]: event for event in self.active if self.rows[event.key] >= 0}
        return True

    def record(self, row: int, version: int, action: str, **details: Any) -> None:
        """Adds an event, unless the row is no longer at the `version` that the user saw."""
        key, [name] = self.table.keys[row], self.table.names([row])
        self.rows[key] = row
        while True:
            self.refresh()
            if self.versions.get(row, 0) != version:
                label = self.latest[row].label if row in self.latest else None
                now = f"is now '{label}'" if label else "has no answer now"
                raise StaleError(f"{name} was changed in another tab, and {now}. Yours was not saved.")
            if self.log.add(Event(self.read_to + 1, self.target, key, name, action, **details)):
                self.refresh()
                return

    @property
    def last(self) -> Event | None:
        """What an undo would take back."""
        return next((event for event in reversed(self.active) if self.rows[event.key] >= 0), None)

    @property
    def unmatched(self) -> list[Event]:
        lost = {event.key: event for event in self.active if self.rows[event.key] < 0}
        return [event for event in lost.values() if event.label is not None]

    def answers(self) -> dict[int, str]:
        return {row: event.label for row, event in self.latest.items() if event.label is not None}

    def checks(self) -> list[bool]:
        """For each random question, oldest first, whether the hidden prediction is the row's answer."""
        checks = [event for event in self.active if event.predicted and self.rows[event.key] >= 0]
        return [event.predicted == self.latest[self.rows[event.key]].label for event in checks]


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
        target = target_of(table)
        labelled = label_table(table, views, Setting()) if target.n_classes > 1 else None
        probabilities = labelled.prediction.probabilities if labelled else None
        pool = Pool(views, target, seed=views.seed, probabilities=probabilities, excluded=skipped)
        queries = pool.select("auto", QUEUE_LENGTH)
        queue = {int(query.row): pick_reason(query, target.classes) for query in queries}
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
        **options: Unpack[TableOptions],
    ) -> None:
        self.table, self._options = load_table(source, target, need_target=False, **options), options
        assert self.table.target
        self.target, self.precision = self.table.target, precision
        check_evidence(self.table)
        self._own_classes = [self.target.classes[at] for at in np.argsort(-target_of(self.table).counts, kind="stable")]
        self.views, self.lock = views_of(self.table, seed), threading.RLock()
        self.history = History(self.table, self.target.name, AnswerLog(answers))
        self.history.log.create()
        self.history.refresh()
        self._question: Question | None = None
        self._shuffled = np.random.default_rng([seed, 1]).permutation(self.table.size).tolist()
        _ = self.table.keys  # worked out now, not on the first answer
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
            skipped = np.array([row for row, event in self.history.latest.items() if event.action == "skip"], int)
            current = self._question.row if self._question else None
        return Snapshot.of(self._answered_table(), self.views, skipped, current)

    def _answered_table(self) -> Table:
        with self.lock:
            answers = self.history.answers()
        rows, labels = np.array(list(answers), int), pd.Series(list(answers.values()), dtype="str")
        return replace(self.table, target=self.target.answered(rows, labels, self.table.entity))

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
        is_check = snapshot.labelled is not None and len(asked) % CHECK_EVERY == CHECK_EVERY - 1
        if not is_check:
            groups = snapshot.pool.groups
            seen = set(groups[asked].tolist())
            for row, why in snapshot.queue.items():
                if self._is_unanswered(row) and groups[row] not in seen:
                    return Question(row, why)
        # A quick user may also use up the queue before the refit ends.
        drawn = next(filter(self._is_unanswered, self._shuffled), None)
        return None if drawn is None else Question(drawn, "drawn at random", blind=is_check)

    def answer(self, row: int, version: int, text: str | None, *, review: bool = False) -> None:
        """Saves a label, or with None a skip. `version` is the row's, as the user saw it."""
        with self.lock:
            self.check_row(row)
            given = None if text is None else self._class(text)
            if given is None and self.label_of(row) is not None and self.history.versions.get(row, 0) == version:
                raise InputError("This row has a label, so there is nothing to skip.")
            snapshot, question = self.snapshot, self._question
            # A row that was answered before has since been seen with its neighbours, and is no fair test.
            fair = question and question.blind and question.row == row and given and not version
            details: dict[str, Any] = {"label": given}
            if fair and (prediction := snapshot.prediction(row)):
                details["predicted"] = prediction[0]
            if snapshot.labelled and (accuracy := snapshot.labelled.accuracy):
                details |= {"labels": len(snapshot.pool.target.known), "expected": accuracy.value}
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
        code = int(match_levels(text_array([text]), text_array([" ".join(name.split()) for name in classes]))[0])
        if code >= 0:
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
        return audit_table(table, self.views) if table.target and len(table.target.classes) > 1 else None

    def export(self) -> tuple[str, bytes]:
        """The name and the content of the file that `label` writes from these answers."""
        sheet, options = self.table.sheet, self._options.copy()
        with self.lock:
            logged = [self.history.log.path] if self.history.answers() else []
        if len(self.classes()) < 2:
            raise InputError("Label rows of at least two classes first.")
        options["labels"] = [*several(options.get("labels")), *logged]
        result = label(sheet, self.target.name, seed=self.views.seed, **options)
        name = sheet.default_output("label").name
        with TemporaryDirectory() as folder:
            result.write(Path(folder, name))
            return name, Path(folder, name).read_bytes()
