"""Answers (--labels) put into the parts that hold their rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.cluster.ids import Ids
from likewise.cluster.parts import Parts, computed, shared
from likewise.table.answers import AnswerFinder, open_answers
from likewise.table.empty import Missing
from likewise.table.entities import Entities
from likewise.table.sheet import Sheet, open_sheet
from likewise.table.target import Target
from likewise.words import counted


def with_answers(
    parts: Parts, sources: Sequence[Any], target: str, id_name: str | None, ids: Ids | None, missing: Missing
) -> tuple[Parts, str]:
    """The parts with the answers in their target column, and a note. Answers are few, so every part sees them all."""
    sheets = tuple(open_answers(source, target, id_name, _ids_in_header(source, ids)) for source in sources)
    by_part = computed(parts.each(_find, parts.sheets, shared(sheets), target, id_name, missing, parts.starts))
    # Identical rows in different parts have the same key; the first takes the answer.
    found = [np.min(rows, axis=0) for rows in zip(*by_part, strict=True)]
    found = [np.where(rows < _NOWHERE, rows, -1) for rows in found]
    header = pd.DataFrame(columns=parts.names)
    finder = AnswerFinder(header, Entities.unnamed(0), id_name, target, np.zeros(0, int), missing)
    rows, answers, unmatched = finder.last_of(sheets, found)
    by_row = shared(answers.set_axis(rows).sort_index())
    answered = parts.each(_answered, parts.sheets, target, missing, by_row, parts.starts)
    left = f", and left {unmatched:,} whose rows have changed or gone" if unmatched else ""
    return replace(parts, sheets=answered), f"Took {counted(len(rows), 'answer')} from --labels{left}."


_NOWHERE = np.iinfo(np.int64).max


def _ids_in_header(source: Any, ids: Ids | None) -> Entities:
    if ids is None or isinstance(source, pd.DataFrame) or str(source).endswith(".sqlite"):
        return Entities.unnamed(0)
    sheet = open_sheet(source)
    return ids.among([sheet.title(sheet.cells.columns[0])])


def own_labels(sheet: Sheet, target: str, missing: Missing) -> Target:
    """The labels of one part, with only the classes that it has."""
    return Target.read(sheet.cells[target], sheet.typed, missing, Entities.unnamed(len(sheet.cells)))


def row_entities(sheet: Sheet, id_name: str | None) -> Entities:
    if id_name is None:
        return Entities.unnamed(len(sheet.cells))
    return Entities.by_id(sheet.cells[id_name], sheet.typed, fold=False)


def _find(
    sheet: Sheet, answers: Sequence[Sheet], target: str, id_name: str | None, missing: Missing, start: int
) -> list[Array]:
    given = own_labels(sheet, target, missing).codes
    finder = AnswerFinder(sheet.cells, row_entities(sheet, id_name), id_name, target, given, missing)
    return [np.where(rows >= 0, start + rows, _NOWHERE) for rows in map(finder.find, answers)]


def _answered(sheet: Sheet, target: str, missing: Missing, by_row: pd.Series, start: int) -> Sheet:
    answers = by_row.loc[start : start + len(sheet.cells) - 1]
    own = own_labels(sheet, target, missing)
    cells = own.answered(answers.index.to_numpy() - start, answers, np.arange(len(sheet.cells))).cells
    return replace(sheet, cells=sheet.cells.assign(**{target: cells.array}))
