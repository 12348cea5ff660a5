"""Predict, then learn: what happens to each row of a stream.

The model changes only after every so many rows, and a row's prediction does not depend on the rows that arrive with
it. So however the rows fall into batches, the output is the same.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from likewise.files.arrow import text_frame
from likewise.files.cell_text import cell_text
from likewise.files.records import text_array
from likewise.jobs.stream.roles import Places
from likewise.jobs.stream.state import State, Unanswered
from likewise.methods.streams.asking import margins
from likewise.table.columns import Column, Numbers
from likewise.table.names import matching_columns

PREDICTED = "likewise_predicted"
ASK = "likewise_ask"

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Steps:
    """`ask` is the share of the unlabelled rows to mark, if any."""

    state: State
    ask: float | None = None
    seed: int = 0

    def header(self, first: Row) -> list[str]:
        """The output's columns. The target is among them, even if the first row came without it."""
        target, names = self.state.roles.target, [name for name in first if name not in self._added]
        return [*names, *([] if matching_columns(target, names) else [target]), *self._added]

    @property
    def _added(self) -> list[str]:
        target = self.state.roles.target
        return [PREDICTED, f"{target}_confidence", f"{target}_filled", *([] if self.ask is None else [ASK])]

    def output(self, rows: Sequence[Row]) -> Iterator[Row]:
        """Each row with its added columns. An answer to an earlier row is learned, but is no row itself."""
        state, done = self.state, 0
        while done < len(rows):
            part = rows[done : done + state.every - len(state.chunk)]
            done += len(part)
            places = [state.roles.places(tuple(row)) for row in part]
            cells = [_evidence(row, place) for row, place in zip(part, places, strict=True)]
            frame = self._frame(cells)
            columns = state.learner.read(frame)
            for row in map(self._taken, part, places, cells, self._predictions(columns, len(part))):
                if row is not None:
                    yield row
            if len(state.chunk) == state.every:
                same = [row for row, _ in state.chunk] == cells
                self._learn(*((frame, columns) if same else self._chunk_read()))

    def _predictions(self, columns: list[Column], rows: int) -> Iterator[tuple[int, float, float]]:
        """Each row's class, confidence and margin. With few labels, room is left for a class that has not come yet."""
        learner = self.state.learner
        proba = learner.proba(columns, rows)
        codes = proba.argmax(axis=1) if learner.classes else np.full(rows, -1)
        labels = self.state.counts["learned"]
        confidence = (proba.max(axis=1, initial=0) * (labels + 1) / (labels + 2)).round(3).clip(max=0.999)
        return zip(codes.tolist(), confidence.tolist(), margins(proba).tolist(), strict=True)

    def _taken(self, row: Row, places: Places, cells: list[str], prediction: tuple[int, float, float]) -> Row | None:
        state, classes, (predicted, confidence, margin) = self.state, self.state.classes, prediction
        code = classes.code(row[places.target], state.learner.intake.conventions) if places.target else -1
        key = cell_text(row[places.id]).strip() if places.id else ""
        if key and code >= 0:
            if earlier := state.waiting.take(key):
                state.counts["answers"] += 1
                self._labelled(earlier, code)
                return None
            if not "".join(cells).strip():
                state.counts["unmatched"] += 1
                return None

        state.counts["rows"] += 1
        this = Unanswered(state.counts["rows"], cells, [predicted, classes.last, classes.commonest])
        asked = code < 0 and self.ask is not None and state.asker.asks(margin, self.ask, self.seed)
        state.counts["asked"] += asked
        if code >= 0:
            self._labelled(this, code)
        else:
            state.chunk.append((cells, -1))
            if key:
                state.waiting.add(key, this, asked)
        guess = classes.values[predicted] if predicted >= 0 else None
        filled = row[places.target] if places.target and code >= 0 else guess
        added = guess, confidence if predicted >= 0 else None, filled, asked
        kept = {name: value for name, value in row.items() if name not in places.own} if places.own else row
        return {**kept, **dict(zip(self._added, added, strict=False))}

    def _labelled(self, row: Unanswered, code: int) -> None:
        state = self.state
        if row.guesses[0] >= 0:
            state.tally.add(row.row, row.guesses, code)
        state.classes.count(code, state.roles.target)
        state.chunk.append((row.cells, code))

    def _chunk_read(self) -> tuple[pd.DataFrame, list[Column]]:
        frame = self._frame([cells for cells, _ in self.state.chunk])
        return frame, self.state.learner.read(frame)

    def _learn(self, frame: pd.DataFrame, columns: list[Column]) -> None:
        state, learner = self.state, self.state.learner
        for column in columns:
            if isinstance(column, Numbers) and (empty := column.empty).any():
                stray = empty & ~learner.schema.truly_empty(frame, column.name, typed=False)
                state.strays[column.name] += int(stray.sum())
        codes = np.array([code for _, code in state.chunk], np.int32)
        learner.learn(frame, codes, columns)
        state.counts["learned"] += int(np.count_nonzero(codes >= 0))
        state.chunk = []

    def _frame(self, rows: Sequence[list[str]]) -> pd.DataFrame:
        """A row that came before some column did is empty in it."""
        names = self.state.roles.evidence
        columns = zip_longest(names, *rows, fillvalue="")
        return (
            text_frame([text_array(cells) for _, *cells in columns], names)
            if names
            else pd.DataFrame(index=range(len(rows)))
        )


def _evidence(row: Row, places: Places) -> list[str]:
    return ["" if name is None else cell_text(row[name]) for name in places.evidence]
