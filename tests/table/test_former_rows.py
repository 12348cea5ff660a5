"""Without an id, answers stay with their rows when the table's columns change."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

import likewise
from likewise import InputError
from likewise.jobs.serve import Session
from likewise.table.opening import open_sheet
from likewise.table.table import load_table

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "mass": RANDOM.normal(size=40).round(3),
        "wings": RANDOM.choice(["yes", "no"], 40),
        "tail": RANDOM.choice(["yes", "no"], 40),
        "colour": RANDOM.choice(["red", "blue", None], 40),
        "y": ["a", "b", *[None] * 38],
    }
)
CHANGES = {
    "added": lambda frame: frame.assign(site=range(40), note="x"),
    "added in front": lambda frame: frame.assign(site=range(40))[["site", *frame]],
    "renamed": lambda frame: frame.rename(columns={"mass": "Mass (kg)"}),
    "all at once": lambda frame: frame.iloc[::-1, ::-1].rename(columns={"wings": "w", "tail": "t"}).assign(n=1),
}


def answered(frame, answers):
    target = load_table(frame, "y", labels=answers).target
    return {
        row: target.classes[code] for row, code in zip(frame.index, target.codes, strict=True) if code >= 0 and row > 1
    }


def served(frame, path):
    return Session(open_sheet(frame), path, "y")


@pytest.mark.parametrize("change", CHANGES)
def test_picked_rows_are_found_again(change):
    picks = likewise.pick(TABLE, 4, "y").table.assign(y=list("abab"), remark="sure")
    assert answered(CHANGES[change](TABLE), picks) == picks["y"].to_dict()


@pytest.mark.parametrize("change", CHANGES)
def test_the_page_s_answers_are_found_again_and_can_be_mended(change, tmp_path):
    session, frame = served(TABLE, tmp_path / "a.sqlite"), CHANGES[change](TABLE)
    for row, label in ((5, "a"), (9, "b")):
        session.answer(row, 0, label)
    later, row = served(frame, tmp_path / "a.sqlite"), frame.index.get_loc(9)
    later.answer(row, later.history.versions[row], "a")
    assert not later.history.unmatched
    assert answered(frame, tmp_path / "a.sqlite") == answered(TABLE, tmp_path / "a.sqlite") == {5: "a", 9: "a"}


@pytest.mark.parametrize("change", ["added", "added in front"])
def test_answers_without_fingerprints_outlast_added_columns(change, tmp_path):
    served(TABLE, tmp_path / "a.sqlite").answer(5, 0, "b")
    with sqlite3.connect(tmp_path / "a.sqlite") as database:
        database.execute("DROP TABLE fingerprints")
    database.close()
    assert answered(CHANGES[change](TABLE), tmp_path / "a.sqlite") == {5: "b"}


@pytest.mark.parametrize(
    "others", [TABLE.drop(columns="mass"), TABLE.assign(mass=range(40)).rename(columns={"mass": "m"})]
)
def test_an_answer_goes_to_no_row_that_has_only_some_of_its_cells(others):
    picks = likewise.pick(TABLE, 4, "y").table.assign(y=list("abab"))
    with pytest.raises(InputError, match="for no row of the table"):
        answered(others, picks)


def test_the_answers_file_is_as_private_as_the_table(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "t.csv").chmod(0o600)
    served(tmp_path / "t.csv", tmp_path / "a.sqlite")
    assert (tmp_path / "a.sqlite").stat().st_mode & 0o777 == 0o600
