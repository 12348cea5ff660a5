"""`clean`'s list as a person reviews it: `--apply`, `--min-confidence` and `--changes`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from running import run
from tables import orders, saved

import likewise

TRUTH = orders(120)[["order_id", "town", "height"]]
DIRTY = TRUTH.copy()
DIRTY.loc[[1, 2], "town"], DIRTY.loc[[3, 4, 5], "height"] = ["Stuttgrat", "LEIPZIG"], ["tall", "-999", "1740"]


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


@pytest.fixture
def listing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("clean", saved(DIRTY, "in.csv"), "--id", "order_id").status == 0
    return read("in.clean.csv").set_index("old", drop=False)


def test_the_list_puts_changes_of_format_last(listing):
    assert listing["change"].iloc[-1] == "format"
    assert listing["confidence"].iloc[:-1].astype(float).is_monotonic_decreasing


def test_apply_leaves_a_cell_with_no_better_value(listing):
    done = run("clean", "in.csv", "--apply", "-o", "out.csv")
    assert "Changed 4 of 360 cells. 1 more" in done.err
    assert read("out.csv").loc[3:5, "height"].tolist() == ["tall", "", "174"]


def test_min_confidence_keeps_the_lines_that_state_as_much(listing):
    assert run("clean", "in.csv", "--min-confidence", "0.97", "-o", "sure.csv").status == 0
    assert set(read("sure.csv")["old"]) == set(listing["old"][listing["confidence"].astype(float) >= 0.97]) > {"-999"}
    assert "5 suspect cells" in run("clean", "in.csv", "--min-confidence", "1", "-o", "none.csv").err
    assert "between 0 and 1" in run("clean", "in.csv", "--min-confidence", "90", "-o", "no.csv").err


def test_a_list_typed_with_a_space_after_each_comma(listing, tmp_path):
    (tmp_path / "typed.csv").write_text("row, column, old, new\n1, town, Stuttgrat, Stuttgart\n")
    assert likewise.clean("in.csv", changes="typed.csv").table.loc[1, "town"] == "Stuttgart"


def test_a_list_with_no_line_left_changes_nothing(listing):
    assert run("clean", "in.csv", "--changes", saved(listing[:0], "none.csv")).status == 0
    pd.testing.assert_frame_equal(read("in.cleaned.csv"), read("in.csv"))


def test_a_list_does_not_change_the_target(listing):
    assert "which is the target" in run("clean", "in.csv", "--changes", "in.clean.csv", "--target", "town").err


def test_an_edited_list_is_applied_as_it_stands(listing):
    listing.loc["tall", "new"], listing.loc["1740", "new"] = "190", ""
    saved(listing.drop("LEIPZIG"), "in.clean.csv")
    assert run("clean", "in.csv", "--changes", "in.clean.csv").status == 0
    expected = DIRTY.copy()
    expected.loc[1, "town"], expected.loc[[3, 4], "height"] = "Stuttgart", ["190", ""]
    pd.testing.assert_frame_equal(read("in.cleaned.csv"), expected, check_dtype=False)
    assert run("clean", "in.csv", "--changes", "in.clean.csv", "-o", "in.clean.csv", "--force").status == 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda lines: lines.replace({"old": {"1740": "1750"}}),
            "expects '1750' in height of row 5, which holds '1740'",
        ),
        (lambda lines: lines.replace({"id": {"SO-01005": "SO-9"}}), "no longer in that row"),
        (lambda lines: lines.replace({"row": {"5": "500"}}), "rows are 0 to 119"),
        (lambda lines: lines.replace({"column": {"town": "twon"}}), "Did you mean 'town'"),
        (lambda lines: lines.drop(columns="new"), "has no column 'new'"),
        (lambda lines: pd.concat([lines, lines.loc[["1740"]].assign(new="17")]), "a second new value"),
    ],
)
def test_a_list_that_does_not_fit_changes_nothing(listing, tmp_path, edit, message):
    done = run("clean", "in.csv", "--id", "order_id", "--changes", saved(edit(listing), "edited.csv"))
    assert (done.status, (tmp_path / "in.cleaned.csv").exists()) == (2, False)
    assert message in " ".join(done.err.split())


def test_a_list_that_a_spreadsheet_saved_again_still_fits(tmp_path):
    path = saved(pd.DataFrame({"price": ["12.50", "3.00", "7.25"]}), tmp_path / "in.csv")
    pd.DataFrame({"row": [0], "column": "price", "old": [12.5], "new": [1.25]}).to_excel(
        tmp_path / "list.xlsx", index=False
    )
    assert likewise.clean(path, changes=tmp_path / "list.xlsx").table["price"].tolist() == ["1.25", "3.00", "7.25"]


def typed_table():
    table = pd.DataFrame(
        {
            "town": DIRTY["town"].astype("category"),
            "height": TRUTH["height"].astype("Int16"),
            "day": pd.date_range("2024-01-01", periods=120, tz="Asia/Tokyo"),
        }
    )
    table.loc[4, "height"], table.loc[5, "height"] = -999, 1740
    table.loc[6, "day"] += pd.DateOffset(years=100)
    return table


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_frame_keeps_its_types_through_its_own_list(convert):
    table = convert(typed_table())
    found = likewise.clean(table)
    assert len(found.changes) == 5
    assert likewise.clean(table, changes=found.changes).table.equals(found.repaired)
    assert list(map(str, found.repaired.dtypes)) == list(map(str, table.dtypes))
    assert found.repaired["day"][6] == pd.Timestamp("2024-01-07", tz="Asia/Tokyo")


@pytest.mark.parametrize("new", ["17.5", "tall", "99999"])
def test_a_value_that_the_type_cannot_hold_is_refused(new):
    lines = pd.DataFrame({"row": [4, 5], "column": "height", "old": [-999, 1740], "new": ["170", new]})
    with pytest.raises(likewise.InputError, match=f"row 1, has '{new}' for height"):
        likewise.clean(typed_table(), changes=lines)


def test_only_limits_the_list_and_the_suspicion(tmp_path):
    found = likewise.clean(saved(DIRTY, tmp_path / "in.csv"), only="town")
    assert set(found.changes["column"]) == {"town"}
    assert np.argwhere(found.suspicion.to_numpy() > 0.5).tolist() == [[1, 1], [2, 1]]
