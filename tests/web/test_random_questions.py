"""The random questions of `serve` are checks, in the session and in its answers file."""

import io
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from tables import animals, keeping

import likewise
from likewise.files.answer_log import AnswerLog
from likewise.jobs.serve import Session
from likewise.table.opening import open_sheet
from likewise.table.table import load_table
from likewise.web import page

TRUTH = animals(60, spread=0.6)
TABLE = keeping(TRUTH, 18)
SAVED = Path(__file__).parents[1] / "saved" / "format-1"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Sessions on one answers file, whose model is fitted only when they start."""
    monkeypatch.setattr(Session, "request_refit", lambda _: None)
    return lambda table=TABLE, **options: Session(open_sheet(table), tmp_path / "answers.sqlite", "kind", **options)


def card_of(session, row=None):
    return page.label_screen(session, row)["card"]


def give(session, card, label, review=False):
    session.answer(card["row"], card["version"], label, review=review)


def next_check(session, truth=TRUTH):
    while not (card := card_of(session))["blind"]:
        give(session, card, truth["kind"][card["row"]])
    return card


def checks(session):
    live, logged = session._answered_table(), load_table(session.table.sheet, "kind", labels=session.history.log.path)
    found = [(one.target.checks.tolist(), one.target.skipped_checks.tolist()) for one in (live, logged)]
    assert found[0] == found[1]
    return found[0]


def test_a_check_is_blind_until_a_suggestion_for_it_is_shown(start):
    session = start()
    card = next_check(session)
    row, right = card["row"], TRUTH["kind"][card["row"]]
    wrong = "ant" if right != "ant" else "bee"
    assert (card["suggestion"], card["nearest"], checks(session)) == (None, [], ([], []))
    assert [dot["label"] for dot in page.map_screen(session)["dots"] if dot["row"] == row] == [None]

    give(session, card, None)
    assert checks(session) == ([], [row])
    give(session, card_of(session, row), right)
    assert checks(session) == ([row], [])
    give(session, card_of(session, row), wrong)
    page.undo(session, session.history.last.number)
    assert checks(session) == ([row], [])
    card = page.undo(session, session.history.last.number)["card"]
    assert (card["blind"], card["suggestion"], checks(session)) == (True, None, ([], [row]))
    give(session, card, wrong)
    assert checks(session) == ([row], [])

    [suspect] = [one for one in page.review_screen(session)["suspects"] if one["row"] == row]
    assert (suspect["suggested"], suspect["check"]) == (right, True)
    give(session, suspect, wrong, review=True)
    assert checks(session) == ([row], [])
    card = card_of(session, row)
    give(session, card, right)
    assert (card["blind"], checks(session)) == (False, ([], [row]))


def test_a_drawn_row_that_was_seen_with_a_suggestion_is_skipped_also_after_a_restart(start):
    session = start()
    first = next_check(session)["row"]
    last = session.history.last
    session.undo(last.number)
    session = start()
    assert card_of(session, first)["suggestion"]
    give(session, card_of(session, session.history.rows[last.key]), last.label)
    session = start()
    card = card_of(session)
    assert (card["blind"], checks(session)) == (True, ([], [first]))
    assert card["row"] != first
    assert session.history.last.label == last.label
    assert card_of(start(TABLE[::-1]))["row"] == len(TABLE) - 1 - card["row"]


def test_checks_are_uniform_among_identical_rows_and_leave_out_those_of_a_file(start, monkeypatch):
    monkeypatch.setattr("likewise.jobs.serve.session.CHECK_EVERY", 2)
    table = pd.DataFrame({"x": [1.5, 9.5] * 30 + [1.5] * 240, "kind": ["ant", "bee"] * 5 + [None] * 290})
    in_file = load_table(table, "kind").keys[10:60]
    session = start(table, labels=pd.DataFrame({"kind": None, "likewise_check": "yes", "likewise_row": in_file}))
    for _ in range(80):
        session.answer(session.question().row, 0, "ant")
    target = session._answered_table().target
    assert (len(target.checks), target.skipped_checks.tolist()) == (40, list(range(10, 60)))
    assert chisquare(np.bincount((target.checks - 60) // 60)).pvalue > 0.01


def test_blind_answers_of_format_1_are_plain_labels_since_its_skipped_checks_are_unknown(tmp_path):
    path = Path(shutil.copy(SAVED / "zoo.answers.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE events SET predicted = 'ant', labels = number, expected = 0.5 WHERE number IN (2, 5)")
    before, events = path.read_bytes(), AnswerLog(path).events()
    target = load_table(SAVED / "zoo.csv", "kind", labels=path).target
    assert (len(target.checks), len(target.skipped_checks), path.read_bytes()) == (0, 0, before)
    assert target.codes[1] >= 0
    session = Session(open_sheet(SAVED / "zoo.csv"), path, "kind")
    assert session.history.events == events
    assert page.progress_screen(session)["curve"] == [{"labels": 2, "value": 0.5, "low": 0, "high": 1}]
    assert checks(session) == ([], [])


def test_checks_end_when_the_table_grows_and_new_ones_begin(start):
    session = start(TABLE[:45])
    give(session, old := next_check(session), TRUTH["kind"][old["row"]])
    assert checks(session) == ([old["row"]], [])
    session = start()
    assert checks(session) == ([], [])
    give(session, new := next_check(session), "ant")
    assert checks(session)[0] == [new["row"]]
    assert session.label_of(old["row"]) == TRUTH["kind"][old["row"]]


def test_progress_and_export_state_what_label_does(start):
    truth = animals(300, spread=2.0)
    table = keeping(truth, 30)
    drawn = likewise.pick(table, 80, "kind", check=True).table.assign(kind=truth["kind"])
    session = start(table, labels=drawn)
    assert sum(one["filled"] for one in page.progress_screen(session)["classes"]) == 190
    before = session.snapshot.labelled.accuracy
    give(session, next_check(session, truth), None)
    session = start(table, labels=drawn, precision=0.999)
    screen = page.progress_screen(session)
    result = likewise.label(table, "kind", labels=[drawn, session.history.log.path], precision=0.999)
    assert screen["checks"] == {"asked": 81, "skipped": 1, "range": pytest.approx(asdict(result.measured))}
    assert all(whole.startswith(shown) for shown, whole in zip(screen["remarks"], result.remarks, strict=True))
    assert screen["curve"] == [{"labels": 110, **asdict(before)}, {"labels": 114, **screen["expected"]}]
    exported = pd.read_csv(io.BytesIO(session.export()[1]))["kind_filled"]
    assert sum(one["given"] + one["filled"] for one in screen["classes"]) == exported.count() == result.labels.count()
    assert exported.count() == 114
    with pytest.raises(likewise.InputError, match="--precision must lie"):
        start(precision=95)
