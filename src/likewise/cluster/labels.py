"""The labels of a table in parts: which texts are classes, and the answers (--labels) put in their rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.cluster.ids import Ids, row_entities
from likewise.cluster.partitions import Partitions, broadcast, compute_all, concat_sheets, take_rows
from likewise.table.answers import AnswerFinder, answer_note, open_answers
from likewise.table.classes import MOST_CLASSES, check_classes
from likewise.table.distinct import Distinct, strings, texts_of
from likewise.table.empty import Missing, filled_labels
from likewise.table.entities import Entities
from likewise.table.sheet import Sheet, open_sheet
from likewise.table.target import Target


@dataclass(frozen=True)
class LabelReader:
    """`known` are the texts that the whole table shows to be classes, so that every part judges NA alike."""

    target: str
    id: str | None
    missing: Missing
    known: tuple[str, ...] = ()

    @classmethod
    def of(cls, partitions: Partitions, target: str, id_name: str | None, missing: Missing) -> "LabelReader":
        found = compute_all(partitions.map(cls._texts, broadcast(cls(target, id_name, missing)), partitions.sheets))
        texts = strings(sorted({text for _, held in found for text in held}))
        classes = filled_labels(texts, all(typed for typed, _ in found), missing).texts
        return cls(target, id_name, missing, tuple(classes.to_pylist()))

    def labels(self, sheet: Sheet) -> Target:
        """Of one part, with only the classes that it has."""
        rows = Entities.unnamed(len(sheet.cells))
        return Target.read(sheet.cells[self.target], sheet.typed, self.missing, rows, self.known)

    def finder(self, sheet: Sheet) -> AnswerFinder:
        entities, given = row_entities(sheet, self.id), self.labels(sheet).codes
        return AnswerFinder(sheet.cells, entities, self.id, self.target, given, self.missing, self.known)

    def _texts(self, sheet: Sheet) -> tuple[bool, list[str]]:
        texts = Distinct.of(texts_of(sheet.cells[self.target])).texts
        if len(texts) > MOST_CLASSES:
            check_classes(self.labels(sheet), declared=True)
        return sheet.typed, texts.to_pylist()


def with_answers(
    partitions: Partitions, sources: Sequence[Any], reader: LabelReader, ids: Ids | None
) -> tuple[Partitions, str]:
    """The parts with the answers in their target column, and a note.

    The few rows that the answers may be about are gathered with all their copies, and matched as on one machine.
    """
    sheets = tuple(open_answers(source, reader.target, reader.id, _ids_in_header(source, ids)) for source in sources)
    found = compute_all(
        partitions.map(_candidates, broadcast(reader), partitions.sheets, broadcast(sheets), partitions.starts)
    )
    positions, sheet = np.concatenate([rows for rows, _ in found]), concat_sheets([piece for _, piece in found])
    own, latest = reader.labels(sheet), reader.finder(sheet).latest(sheets)
    note = answer_note(own, own.answered(latest.entities, latest.labels, np.arange(len(positions))), latest)
    by_row = broadcast(latest.labels.set_axis(positions[latest.entities]).sort_index())
    return replace(
        partitions, sheets=partitions.map(_answered, broadcast(reader), partitions.sheets, by_row, partitions.starts)
    ), note


def _ids_in_header(source: Any, ids: Ids | None) -> Entities:
    if ids is None or isinstance(source, pd.DataFrame) or str(source).endswith(".sqlite"):
        return Entities.unnamed(0)
    sheet = open_sheet(source)
    return ids.among([sheet.title(sheet.cells.columns[0])])


def _candidates(reader: LabelReader, sheet: Sheet, answers: Sequence[Sheet], start: int) -> tuple[Array, Sheet]:
    """With a row of each class, so that the note knows which classes are new."""
    finder = reader.finder(sheet)
    rows = np.union1d(finder.candidates(answers), np.unique(finder.given, return_index=True)[1])
    return start + rows, take_rows(sheet, rows)


def _answered(reader: LabelReader, sheet: Sheet, by_row: pd.Series, start: int) -> Sheet:
    answers = by_row.loc[start : start + len(sheet.cells) - 1]
    cells = reader.labels(sheet).answered(answers.index.to_numpy() - start, answers, np.arange(len(sheet.cells))).cells
    return replace(sheet, cells=sheet.cells.assign(**{reader.target: cells.array}))
