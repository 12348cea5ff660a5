"""The page's routes, all under /TOKEN/. Each gives what one view shows, as JSON values."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.answer_log import Event
from likewise.files.cell_text import cell_text
from likewise.files.pictures import thumbnail_url
from likewise.jobs.serve.history import StaleError
from likewise.jobs.serve.session import Session, Snapshot
from likewise.methods.explain import SIMILAR_ROWS
from likewise.methods.metrics import Accuracy, sampling_margin
from likewise.report.table import table_notes
from likewise.table.columns import Kind
from likewise.table.kinds.image import picture_of
from likewise.table.names import own_columns

Screen = dict[str, Any]

MAX_CELLS, MAX_CELL_LENGTH, MAX_FOLDED_ROWS, MAX_LISTED = 300, 5000, 50, 200
MAX_PICTURES = 4


def make_app(session: Session, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None, exception_handlers={InputError: _refusal})
    app.state.session = session
    app.include_router(api, prefix=f"/{token}/api")
    app.mount(f"/{token}", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _refusal(_: Request, error: Exception) -> Response:
    return JSONResponse({"message": str(error)}, 409 if isinstance(error, StaleError) else 400)


async def _session(request: Request) -> Any:
    return request.app.state.session


AppSession = Annotated[Session, Depends(_session)]
api = APIRouter()


@api.post("/answer")
def answer(
    session: AppSession,
    row: int = Body(),
    version: int = Body(),
    label: str | None = Body(None),
    review: bool = Body(False),
) -> Screen:
    """Without a label, a skip."""
    session.answer(row, version, label, review=review)
    return label_screen(session)


@api.post("/undo")
def undo(session: AppSession, number: int = Body(embed=True)) -> Screen:
    return label_screen(session, session.undo(number))


@api.get("/export")
def export(session: AppSession) -> Response:
    name, content, notes = session.export()
    disposition = f"attachment; filename*=UTF-8''{quote(name)}"
    return Response(content, headers={"content-disposition": disposition, "likewise-notes": quote(" ".join(notes))})


@api.get("/label")
def label_screen(session: AppSession, row: int | None = None) -> Screen:
    """The next question, or this `row`."""
    with session.lock:
        question, history = session.question(), session.history
        if row is None and question:
            row = question.row
        screen = {
            "table": session.table.sheet.name,
            "target": session.target.name,
            "classes": session.classes(),
            "precision": session.precision,
            "answers": len(history.answers()),
            "last": history.last and {key: getattr(history.last, key) for key in ("number", "name", "label")},
            "previous": _previous(session, row),
            "unmatched": len(history.unmatched),
            "refitting": session.refitting,
            "problem": session.problem,
        }
        if row is None:
            return screen | {"card": None}
        session.check_row(row)
        asked = question if question and question.row == row else None
        blind, snapshot = session.is_blind(row), session.snapshot
        prediction = None if blind else snapshot.prediction(row)
        if prediction:
            session.mark_shown(row)
        card = _row(session, row) | {"why": asked and asked.why, "blind": blind, "cells": _cells(session, row)}
        card |= {"nearest": [], "linked": []} if blind else _neighbours(session, row)
    suggestion = prediction and {"label": prediction[0], "confidence": prediction[1], "reason": snapshot.reason(row)}
    return screen | {"card": card | {"suggestion": suggestion}}


def _previous(session: Session, row: int | None) -> int | None:
    """The row that was first answered before this one was."""
    rows = list(session.history.latest)
    before = rows[: rows.index(row)] if row in rows else rows
    return before[-1] if before else None


def _row(session: Session, row: int) -> Screen:
    [name], event = session.table.names([row]), session.history.latest.get(row)
    skipped, version = bool(event and event.action == "skip"), session.history.versions.get(row, 0)
    return {"row": row, "name": name, "label": session.label_of(row), "skipped": skipped, "version": version}


def _cells(session: Session, row: int) -> list[Screen]:
    """An entity's rows show each of their different values."""
    table = session.table
    rows = np.flatnonzero(table.entity == row)[:MAX_FOLDED_ROWS]
    cells, shown = table.sheet.cells.iloc[rows, :MAX_CELLS], []
    hidden = {session.target.name, *own_columns(table.sheet.cells.columns, session.target.name)}
    for name, values in zip(cells.columns, cells.to_numpy(object).T, strict=True):
        if name not in hidden:
            field = table.schema[name]
            texts = [text for text in dict.fromkeys(map(cell_text, values)) if text.strip()]
            texts = [item[:MAX_CELL_LENGTH] for text in texts for item in field.column_kind.show_cell(field, text)]
            shown.append({"column": name, "values": texts, "evidence": field.is_evidence})
            if field.kind is Kind.IMAGE:
                pictures = (picture_of(value, table.sheet.folder) for value in values[:MAX_PICTURES])
                shown[-1]["pictures"] = [url for one in pictures if one and (url := thumbnail_url(one))]
    return shown


def _neighbours(session: Session, row: int) -> Screen:
    """The nearest labelled rows, and the linked ones with the labelled first."""
    known = np.union1d(np.flatnonzero(session.target.codes >= 0), np.array(list(session.history.answers()), int))
    known, points, links = known[known != row], session.snapshot.pool.coordinates, session.table.links
    distances = np.square(points[known] - points[row]).sum(axis=1)
    nearest = known[np.argsort(distances, kind="stable")] if session.table.columns else known[:0]
    linked = known[:0] if links is None else links.indices[links.indptr[row] : links.indptr[row + 1]]
    linked = linked[np.argsort(~np.isin(linked, known), kind="stable")]
    return {"nearest": _rows(session, nearest[:SIMILAR_ROWS]), "linked": _rows(session, linked[: 2 * SIMILAR_ROWS])}


def _rows(session: Session, rows: Array) -> list[Screen]:
    return [_row(session, row) for row in rows.tolist()]


@api.get("/answers")
def answers_screen(session: AppSession) -> Screen:
    """Newest first."""
    with session.lock:
        session.question()
        rows = sorted(session.history.latest, key=lambda row: -session.history.latest[row].number)
        unmatched = [{"name": event.name, "label": event.label} for event in session.history.unmatched]
        return {"rows": _rows(session, np.array(rows, int)), "unmatched": unmatched}


@api.get("/progress")
def progress_screen(session: AppSession) -> Screen:
    snapshot = session.snapshot
    with session.lock:
        events, classes = list(session.history.active), session.classes()
    target, labelled = snapshot.pool.target, snapshot.labelled
    expected, measured = (labelled.accuracy, labelled.measured) if labelled else (None, None)
    skipped = len(target.skipped_checks)
    return {
        "rows": snapshot.table.size,
        "given": len(target.known),
        "expected": expected and asdict(expected),
        "informative": not labelled or labelled.stack.discount.informative,
        "curve": _learning_curve(snapshot, events),
        "checks": {"asked": len(target.checks) + skipped, "skipped": skipped, "range": measured and asdict(measured)},
        "precision": session.precision,
        "remarks": snapshot.remarks,
        "classes": _class_counts(snapshot, classes),
        "notes": table_notes(session.table),
        "refitting": session.refitting,
    }


def _learning_curve(snapshot: Snapshot, events: list[Event]) -> list[Screen]:
    """The accuracy that was expected at each number of labels, with the range that it had then."""
    given, curve = len(snapshot.pool.target.known), {}
    for one in events:
        if one.labels and one.expected is not None and one.labels < given:
            low, high = one.low, one.high
            if low is None or high is None:  # schema 1 kept no range, and showed this one
                margin = sampling_margin(one.expected, one.labels, snapshot.table.size - one.labels)
                low, high = max(one.expected - margin, 0), min(one.expected + margin, 1)
            curve[one.labels] = Accuracy(one.expected, low, high)
    if snapshot.labelled and snapshot.labelled.accuracy:
        curve[given] = snapshot.labelled.accuracy
    return [{"labels": count, **asdict(curve[count])} for count in sorted(curve)]


def _class_counts(snapshot: Snapshot, classes: list[str]) -> list[Screen]:
    target = snapshot.table.target
    assert target
    codes = target.codes
    if labelled := snapshot.labelled:
        confident = labelled.prediction.confidence >= labelled.filling.min_confidence
        codes = np.where((codes < 0) & confident, labelled.prediction.codes, codes)
    names = np.array([*target.classes, None], object)[codes]
    given, filled = Counter(names[target.codes >= 0]), Counter(names[target.codes < 0])
    return [{"name": name, "given": given[name], "filled": filled[name]} for name in classes]


@api.get("/map")
def map_screen(session: AppSession) -> Screen:
    layout, snapshot = session.layout, session.snapshot
    assert snapshot.table.target
    target, names, dots = snapshot.table.target, session.table.names(layout.rows), []
    for row, name, (x, y) in zip(layout.rows.tolist(), names, layout.positions.tolist(), strict=True):
        given, prediction = bool(target.codes[row] >= 0), None if session.is_blind(row) else snapshot.prediction(row)
        label, sure = (target.classes[target.codes[row]], 1.0) if given else prediction or (None, 0.0)
        dots.append({"row": row, "name": name, "x": x, "y": y, "label": label, "confidence": sure, "given": given})
    return {"dots": dots}


@api.get("/review")
def review_screen(session: AppSession) -> Screen:
    """The suspects that the user has not yet kept or corrected."""
    with session.lock:
        versions = dict(session.history.versions)
    found = session.audit()
    if not found:
        return {"headline": "There is nothing to review until two classes have labels.", "suspects": []}
    suspects, classes = list[Screen](), found.target.classes
    for row, reason in zip(found.suspects.tolist(), found.reasons, strict=True):
        with session.lock:
            event = session.history.latest.get(row)
            if len(suspects) < MAX_LISTED and not (event and event.action == "review"):
                if session.is_blind(row):
                    session.mark_shown(row)
                better = {"suggested": classes[found.better[row]], "chance": float(found.probability_wrong[row])}
                better["check"] = row in found.target.checks
                suspects.append(_row(session, row) | better | {"reason": reason, "version": versions.get(row, 0)})
    return {"headline": found.summary.headline, "suspects": suspects}
