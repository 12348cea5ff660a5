"""What every route shares: the session, and its rows and classes as JSON values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Request

from likewise.files.cell_text import cell_text
from likewise.jobs.serve.review import Review
from likewise.jobs.serve.search import Search
from likewise.jobs.serve.session import Session
from likewise.table.columns import Kind, strings_of
from likewise.words import shortened

Screen = dict[str, Any]

# A list shows so many columns of a row, and so much of a cell.
LISTED_COLUMNS, LISTED_LENGTH = 8, 300
# An entity shows the values of so many of its rows, and a list of fewer.
FOLDED_ROWS, LISTED_FOLDED_ROWS = 200, 20


class Page:
    """`passed` are the rows that the user has left out of a group, and `exported` the last file with its name."""

    def __init__(self, session: Session) -> None:
        self.session, self.search, self.review = session, Search(session), Review(session)
        self.passed: set[int] = set()
        self.exported: tuple[str, bytes] | None = None
        self._by_entity = np.argsort(session.table.entity, kind="stable")
        self._starts = np.r_[0, np.cumsum(np.bincount(session.table.entity))]

    def screen(self, **own: Any) -> Screen:
        """A view's `own` values, and those that the page's frame shows."""
        session = self.session
        with session.lock:
            frame = {
                "table": session.table.sheet.name,
                "target": session.target.name,
                "classes": [{"name": name, "slot": slot} for name, slot in session.classes.slots().items()],
                "unmatched": len(session.history.unmatched),
                "refitting": session.refitting,
                "problem": session.problem,
            }
        return {"frame": frame, **own}

    def unmatched(self) -> list[Screen]:
        with self.session.lock:
            return [{"name": one.name, "label": one.label} for one in self.session.history.unmatched]

    def input_rows(self, row: int) -> Sequence[int]:
        return self._by_entity[self._starts[row] : self._starts[row + 1]].tolist()  # type: ignore[no-any-return]

    @cached_property
    def listed_columns(self) -> list[int]:
        """The positions, among the search's columns, of those that a list shows: pictures and text first."""
        table = self.session.table
        content = {one.name for one in table.columns if one.kind is Kind.IMAGE or strings_of(one)}

        def rank(at: int) -> int:
            field = table.schema[self.search.columns[at]]
            return 0 if field.name in content else 1 if field.is_evidence and field.kind is not Kind.VECTOR else 2

        others = (at for at, name in enumerate(self.search.columns) if name != table.id)
        return sorted(others, key=rank)[:LISTED_COLUMNS]

    def rows(self, rows: Sequence[int], whole: bool = False) -> list[Screen]:
        """Each entity's name, label and cells: all of them if `whole`, and else as a list shows them."""
        session, table = self.session, self.session.table
        columns = range(len(self.search.columns)) if whole else self.listed_columns
        parts = [self.input_rows(row)[: FOLDED_ROWS if whole else LISTED_FOLDED_ROWS] for row in rows]
        positions = table.sheet.cells.columns.get_indexer([self.search.columns[at] for at in columns])
        cells = iter(table.sheet.cells.iloc[[one for part in parts for one in part], positions].to_numpy(object))
        shown = []
        for row, name, part in zip(rows, table.names(rows), parts, strict=True):
            values = zip(*(next(cells) for _ in part), strict=True)
            own = [self._cell(at, part, held, whole) for at, held in zip(columns, values, strict=True)]
            with session.lock:
                event = session.history.latest.get(row)
                state = {"label": session.label_of(row), "version": session.history.versions.get(row, 0)}
            state |= {"skipped": bool(event and event.label is None), "answered": event is not None}
            shown.append({"row": row, "name": name, "cells": own, **state})
        return shown

    def _cell(self, at: int, input_rows: Sequence[int], values: Sequence[Any], whole: bool) -> Screen:
        """An entity's rows show each of their different values."""
        field = self.session.table.schema[self.search.columns[at]]
        cell = {"column": field.name, "evidence": field.is_evidence, "prose": field.kind is Kind.TEXT}
        if field.kind is Kind.IMAGE:
            pictures = [f"api/picture/{row}/{at}" for row in input_rows]
            names = (value for value in values if isinstance(value, str) and value)
            return cell | {"values": list(dict.fromkeys(names)), "pictures": pictures if whole else pictures[:1]}
        texts = (text for text in dict.fromkeys(map(cell_text, values)) if text.strip())
        items = list(dict.fromkeys(item for text in texts for item in field.column_kind.show_cell(field, text)))
        return cell | {"values": items if whole or not items else [shortened(", ".join(items), LISTED_LENGTH)]}


async def _page(request: Request) -> Any:
    return request.app.state.page


AppPage = Annotated[Page, Depends(_page)]
