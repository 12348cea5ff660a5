"""What each view of the page shows, as JSON values."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from likewise.arrays import Array
from likewise.files.cell_text import cell_text
from likewise.jobs.serve.session import Session
from likewise.methods.evidence import SIMILAR_ROWS
from likewise.methods.metrics import expected_accuracy, measured_accuracy
from likewise.report.intake import intake_notes
from likewise.table.columns import Kind
from likewise.table.names import own_columns
from likewise.words import shortened

Screen = dict[str, Any]

MOST_CELLS, LONGEST_CELL, MOST_FOLDED_ROWS, MOST_LISTED = 300, 5000, 50, 200
# Earlier checks tested earlier models, so only the latest say how good this one is.
RECENT_CHECKS = 30


def label_screen(session: Session, row: int | None = None) -> Screen:
    """The next question, or this `row`."""
    with session.lock:
        question, ledger = session.question(), session.ledger
        if row is None and question:
            row = question.row
        screen = {
            "table": session.table.sheet.name,
            "target": session.target.name,
            "classes": session.classes(),
            "answers": len(ledger.answers()),
            "last": ledger.last and {key: getattr(ledger.last, key) for key in ("number", "name", "label")},
            "previous": _previous(session, row),
            "unmatched": len(ledger.unmatched),
            "refitting": session.refitter.busy,
            "problem": session.refitter.problem,
        }
        if row is None:
            return screen | {"card": None}
        session.check_row(row)
        asked = question if question and question.row == row else None
        blind = bool(asked and asked.blind)
        card = _row(session, row) | {"why": asked and asked.why, "blind": blind, "cells": _cells(session, row)}
        card |= {"nearest": [], "linked": []} if blind else _company(session, row)
    fit = session.refitter.fit
    guess = None if blind else fit.guess(row)
    suggestion = guess and {"label": guess[0], "confidence": guess[1], "reason": fit.reason(row)}
    return screen | {"card": card | {"suggestion": suggestion}}


def _previous(session: Session, row: int | None) -> int | None:
    """The row that was first answered before this one was."""
    rows = list(session.ledger.latest)
    before = rows[: rows.index(row)] if row in rows else rows
    return before[-1] if before else None


def _row(session: Session, row: int) -> Screen:
    [name], event = session.table.names([row]), session.ledger.latest.get(row)
    skipped, version = bool(event and event.action == "skip"), session.ledger.versions.get(row, 0)
    return {"row": row, "name": name, "label": session.label_of(row), "skipped": skipped, "version": version}


def _cells(session: Session, row: int) -> list[Screen]:
    """An entity's rows show each of their different values."""
    table = session.table
    rows = np.flatnonzero(table.entity == row)[:MOST_FOLDED_ROWS]
    cells, shown = table.sheet.cells.iloc[rows, :MOST_CELLS], []
    hidden = {session.target.name, *own_columns(table.sheet.cells.columns, session.target.name)}
    for name, values in zip(cells.columns, cells.to_numpy(object).T, strict=True):
        if name not in hidden:
            field = table.schema[name]
            texts = [text for text in dict.fromkeys(map(cell_text, values)) if text.strip()]
            if field.kind is Kind.SET:
                texts = [part.strip() for text in texts for part in text.split(field.separator or "|")]
            texts = [shortened(text, 60) if field.kind is Kind.VECTOR else text[:LONGEST_CELL] for text in texts]
            shown.append({"column": name, "values": texts, "evidence": field.is_evidence})
    return shown


def _company(session: Session, row: int) -> Screen:
    """The nearest labelled rows, and the linked ones with the labelled first."""
    known = np.union1d(np.flatnonzero(session.target.codes >= 0), np.array(list(session.ledger.answers()), int))
    known, points, links = known[known != row], session.refitter.fit.picker.coordinates, session.table.links
    distances = np.square(points[known] - points[row]).sum(axis=1)
    nearest = known[np.argsort(distances, kind="stable")] if session.table.columns else known[:0]
    linked = known[:0] if links is None else links.indices[links.indptr[row] : links.indptr[row + 1]]
    linked = linked[np.argsort(~np.isin(linked, known), kind="stable")]
    return {"nearest": _rows(session, nearest[:SIMILAR_ROWS]), "linked": _rows(session, linked[: 2 * SIMILAR_ROWS])}


def _rows(session: Session, rows: Array) -> list[Screen]:
    return [_row(session, row) for row in rows.tolist()]


def answers_screen(session: Session) -> Screen:
    """Newest first."""
    with session.lock:
        session.question()
        rows = sorted(session.ledger.latest, key=lambda row: -session.ledger.latest[row].number)
        unmatched = [{"name": event.name, "label": event.label} for event in session.ledger.unmatched]
        return {"rows": _rows(session, np.array(rows, int)), "unmatched": unmatched}


def progress_screen(session: Session) -> Screen:
    fit = session.refitter.fit
    with session.lock:
        events, classes, latest = list(session.ledger.standing), session.classes(), dict(session.ledger.latest)
        rows = session.ledger.rows
        checks = [
            event.predicted == latest[rows[event.key]].label
            for event in events
            if event.predicted and rows[event.key] >= 0
        ]
    assert fit.table.target
    fitted, given = fit.table.target.classes, len(fit.picker.labels.known)
    accuracy = fit.labelled.accuracy if fit.labelled else None
    curve = {
        event.labels: event.expected for event in events if event.labels and event.expected and event.labels < given
    }
    curve |= {given: accuracy.value} if accuracy else {}
    ranges = {
        labels: expected_accuracy(value, labels, fit.table.size - labels) for labels, value in sorted(curve.items())
    }
    codes = fit.labelled.labelling.codes if fit.labelled else fit.table.target.codes
    is_given, recent = fit.table.target.codes >= 0, checks[-RECENT_CHECKS:]
    counts = [
        Counter(dict(zip(fitted, np.bincount(codes[part & (codes >= 0)], minlength=len(fitted)).tolist(), strict=True)))
        for part in (is_given, ~is_given)
    ]
    measured = measured_accuracy(np.array(recent))
    return {
        "rows": fit.table.size,
        "given": given,
        "expected": accuracy and asdict(accuracy),
        "informative": not fit.labelled or fit.labelled.labelling.trust.informative,
        "curve": [{"labels": labels, **asdict(found)} for labels, found in ranges.items() if found],
        "checks": {"right": sum(recent), "asked": len(recent), "range": measured and asdict(measured)},
        "classes": [{"name": name, "given": counts[0][name], "filled": counts[1][name]} for name in classes],
        "notes": intake_notes(session.table),
        "refitting": session.refitter.busy,
    }


def map_screen(session: Session) -> Screen:
    layout, fit = session.layout, session.refitter.fit
    assert fit.table.target
    dots = []
    for row, name, (x, y) in zip(
        layout.rows.tolist(), session.table.names(layout.rows), layout.positions.tolist(), strict=True
    ):
        code = fit.table.target.codes[row]
        label, confidence = (fit.table.target.classes[code], 1.0) if code >= 0 else fit.guess(row) or (None, 0.0)
        dots.append(
            {
                "row": row,
                "name": name,
                "x": x,
                "y": y,
                "label": label,
                "confidence": confidence,
                "given": bool(code >= 0),
            }
        )
    return {"dots": dots}


def review_screen(session: Session) -> Screen:
    """The suspects that the user has not yet kept or corrected."""
    with session.lock:
        versions = dict(session.ledger.versions)
    found = session.audit()
    if not found:
        return {"headline": "There is nothing to review until two classes have labels.", "suspects": []}
    suspects: list[Screen] = []
    for row, reason in zip(found.suspects.tolist(), found.reasons, strict=True):
        with session.lock:
            event = session.ledger.latest.get(row)
            if len(suspects) < MOST_LISTED and not (event and event.action == "review"):
                better = {
                    "suggested": found.target.classes[found.better[row]],
                    "chance": float(found.chance_wrong[row]),
                }
                suspects.append(_row(session, row) | better | {"reason": reason, "version": versions.get(row, 0)})
    return {"headline": found.summary.headline, "suspects": suspects}
