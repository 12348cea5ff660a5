"""One table being labelled: which row to ask about next, and what an answer does."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from likewise import progress
from likewise.errors import InputError
from likewise.files.answer_log import AnswerLog, Event
from likewise.files.cell_text import text_array
from likewise.jobs.audit import Audited, audit_table
from likewise.jobs.inputs import check_evidence, target_of, views_of
from likewise.jobs.label import label
from likewise.jobs.serve.fitting import Refitter, Snapshot
from likewise.jobs.serve.history import History, StaleError, with_answers
from likewise.methods.layout import Layout
from likewise.table.distinct import match_levels
from likewise.table.reading import filled_labels
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table, several
from likewise.table.target import MAX_CLASSES

# One question in this many is a random row without a suggestion.
CHECK_EVERY = 5
MAX_LABEL_LENGTH = 200


@dataclass(frozen=True)
class Question:
    """A `blind` one is a random row, asked without a suggestion to measure the accuracy."""

    row: int
    why: str
    blind: bool = False


class Session:
    """Safe for several threads. Hold `lock` to read the `history`."""

    def __init__(self, sheet: Sheet, target: str, answers: Path, seed: int, options: TableOptions) -> None:
        self.table, self._options = load_table(sheet, target, need_target=False, **options), options
        assert self.table.target
        self.target = self.table.target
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
            self.refitter = Refitter(self._snapshot)

    def answered_table(self) -> Table:
        with self.lock:
            answers = self.history.answers()
        return with_answers(self.table, answers)

    def _snapshot(self) -> Snapshot:
        with self.lock:
            skipped, current = self.history.skipped(), self._question.row if self._question else None
        return Snapshot.of(self.answered_table(), self.views, skipped, current)

    def label_of(self, row: int) -> str | None:
        event, code = self.history.latest.get(row), self.target.codes[row]
        return event.label if event and event.label is not None else self.target.classes[code] if code >= 0 else None

    def classes(self) -> list[str]:
        """The table's own, commonest first, then the others as they came, so that a class keeps its key."""
        used = set(self.history.answers().values())
        return list(
            dict.fromkeys([*self._own_classes, *(e.label for e in self.history.events if e.label in used and e.label)])
        )

    def question(self) -> Question | None:
        """The same one until it is answered or skipped. None when every row is."""
        with self.lock:
            if self.history.refresh():
                self.refitter.request()
            if not self._question or not self._is_unanswered(self._question.row):
                self._question = self._next_question()
            return self._question

    def _is_unanswered(self, row: int) -> bool:
        return row not in self.history.latest and self.target.codes[row] < 0

    def _next_question(self) -> Question | None:
        snapshot, asked = self.refitter.snapshot, list(self.history.latest)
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
            snapshot, question = self.refitter.snapshot, self._question
            # A row that was answered before has since been seen with its neighbours, and is no fair test.
            fair = question and question.blind and question.row == row and given and not version
            prediction, accuracy = (
                snapshot.prediction(row) if fair else None,
                snapshot.labelled.accuracy if snapshot.labelled else None,
            )

            def describe(event: Event) -> Event:
                action = "skip" if given is None else "review" if review else "answer"
                event = replace(event, action=action, label=given, predicted=prediction[0] if prediction else None)
                known = len(snapshot.pool.target.known)
                return replace(event, labels=known, expected=accuracy.value) if accuracy else event

            self.history.record(row, version, describe)
        self.refitter.request()

    def undo(self, number: int) -> int:
        """Takes back the last event, which must be the one with this `number`, and gives its row."""
        with self.lock:
            self.history.refresh()
            last = self.history.last
            if not last or last.number != number:
                raise StaleError("Another tab has answered since, so nothing was undone.")
            row = self.history.rows[last.key]
            self.history.record(row, self.history.versions[row], lambda new: replace(new, action="undo", undoes=number))
        self.refitter.request()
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
        table = self.answered_table()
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
