import pickle

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from running import run
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from tables import animals, as_text, named, noise, saved, tickets

import likewise

RNG = np.random.default_rng(0)
TRUTH = animals(300).assign(
    height=lambda table: (2 * table["mass"] + RNG.normal(size=300) / 2).round(1),
    teeth=lambda table: (table["legs"] + RNG.normal(size=300) / 2).round().astype("Int64"),
    born=lambda table: pd.Timestamp("2020-01-01") + pd.to_timedelta((table["mass"] * 30).round(), "D"),
)
EVIDENCE = [name for name in TRUTH.columns if name != "kind"]
HOLES = pd.DataFrame(RNG.random(TRUTH.shape) < 0.1, columns=TRUTH.columns).assign(kind=False)
GAPPED = TRUTH.mask(HOLES)


def slipped(table=TRUTH):
    table = table.copy()
    table.loc[5, "mass"] *= 10
    table.loc[9, "height"] *= -1
    table.loc[table.index[table["colour"] == "yellow"][3], "colour"] = "yelow"
    return table


@pytest.mark.parametrize(("method", "most"), [("auto", 0.35), ("abdg", 0.7)])
def test_impute_fills_only_the_holes_and_beats_the_median(method, most):
    found = likewise.impute(GAPPED, "kind", method=method)
    assert found.table.dtypes.equals(GAPPED.dtypes)
    pd.testing.assert_frame_equal(found.table.mask(HOLES), GAPPED)
    assert (len(found.changes), found.table.isna().sum().sum()) == (HOLES.sum().sum(), 0)
    error, by_median = ((TRUTH["mass"] - one).abs().sum() for one in (found.table["mass"], GAPPED["mass"].fillna(14)))
    assert error < most * by_median
    assert set(found.table["colour"]) == set(TRUTH["colour"])


def test_ranges_hold_as_often_as_they_claim():
    changes = likewise.impute(GAPPED, "kind").changes.query("column in ('mass', 'legs', 'height')")
    truth = np.array([TRUTH.loc[row, column] for row, column in changes[["row", "column"]].to_numpy()])
    held = (changes["low"] <= truth) & (truth <= changes["high"])
    assert held.mean() == pytest.approx(changes["confidence"].mean(), abs=0.1)


def test_a_file_keeps_its_forms_and_gets_a_list_of_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    GAPPED.to_csv("zoo.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    assert run("impute", "zoo.csv", "--target", "kind").status == 0
    before, after = (pd.read_csv(name, sep=";", dtype=str) for name in ("zoo.csv", "zoo.impute.csv"))
    pd.testing.assert_frame_equal(after.mask(HOLES), before)
    for name, form in {"teeth": r"\d+", "height": r"\d+,\d", "born": r"\d\d\.\d\d\.\d{4}"}.items():
        assert after[name].str.fullmatch(form).all()
    assert len(pd.read_csv("zoo.impute.changes.csv", sep=";")) == HOLES.sum().sum()


def test_ids_half_empty_columns_and_the_target_are_left_alone_and_named():
    table = named(GAPPED).assign(legs=GAPPED["legs"][:100], nothing=np.nan, kind=GAPPED["kind"][:280])
    table.loc[3, "name"] = None
    found = likewise.impute(table, "kind")
    left = ["name", "legs", "nothing", "kind"]
    pd.testing.assert_frame_equal(found.table[left], table[left])
    assert all(name in found.summary.text() for name in left)
    assert set(likewise.impute(table, "kind", only="legs").changes["column"]) == {"legs"}


def test_no_new_value_depends_on_the_target():
    shuffled = RNG.permutation(TRUTH["kind"])
    for job, table in ((likewise.impute, GAPPED), (likewise.clean, slipped())):
        pd.testing.assert_frame_equal(job(table, "kind").changes, job(table.assign(kind=shuffled), "kind").changes)


@pytest.mark.parametrize("method", ["auto", "abdg"])
def test_with_shuffled_labels_a_classifier_gains_nothing(method):
    table = noise(300)
    gapped = table.mask(np.c_[np.random.default_rng(1).random((300, 4)) < 0.3, np.zeros(300, bool)])
    for after in (
        likewise.impute(gapped, "kind", method=method).table,
        likewise.clean(table, "kind", method=method).repaired,
    ):
        model = ExtraTreesClassifier(30, random_state=0)
        assert cross_val_score(model, pd.get_dummies(after.drop(columns="kind")), table["kind"], cv=3).mean() < 0.42


def test_clean_mends_slips_and_little_else():
    table = slipped()
    found = likewise.clean(table, "kind")
    assert found.repaired.loc[5, "mass"] == pytest.approx(TRUTH.loc[5, "mass"])
    assert found.repaired.loc[9, "height"] == pytest.approx(TRUTH.loc[9, "height"])
    assert found.repaired["colour"].tolist() == TRUTH["colour"].tolist()
    assert len(found.changes) == 3
    assert found.repaired.dtypes.equals(table.dtypes)
    assert found.suspicion.loc[5, "mass"] > 0.9 > 0.05 > found.suspicion["mass"].mean()


DRAW = np.random.default_rng(1)
GOOD_TABLES = {
    "related": TRUTH,
    "long tails": DRAW.lognormal(0, 1.5, (400, 5)),
    "mostly zero": DRAW.lognormal(3, 1.5, (400, 5)) * (DRAW.random((400, 5)) < 0.3),
    "even": DRAW.random((400, 5)),
    "two humps": DRAW.normal(size=(400, 5)) + 8 * (DRAW.random((400, 5)) < 0.3),
    "prices": DRAW.choice([1, 2, 5, 10, 20, 50, 100, 200], (400, 5)),
    "few rows": DRAW.normal(size=(40, 5)),
    "even beside related": TRUTH.assign(hour=DRAW.integers(24, size=300), day=DRAW.integers(1, 32, size=300)),
}


@pytest.mark.parametrize("name", GOOD_TABLES)
def test_clean_leaves_a_good_table_alone(name):
    table = pd.DataFrame(GOOD_TABLES[name])
    assert likewise.clean(table).changes.empty


def test_a_wild_number_is_caught_though_no_column_predicts_another():
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (300, 3)).round(1))
    table.loc[7, 1] = 9999
    assert likewise.clean(table).changes[["row"]].to_numpy().tolist() == [[7]]


def test_only_apply_writes_a_repaired_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("clean", saved(slipped(), tmp_path / "zoo.csv")).status == 0
    assert list(pd.read_csv("zoo.clean.csv").columns[:4]) == ["row", "column", "old", "new"]
    assert run("clean", "zoo.csv", "--apply", "-o", "mended.csv").status == 0
    assert pd.read_csv("mended.csv").loc[5, "mass"] == pytest.approx(TRUTH.loc[5, "mass"])
    assert (tmp_path / "mended.changes.csv").read_bytes() == (tmp_path / "zoo.clean.csv").read_bytes()


@pytest.mark.parametrize(
    ("command", "output", "value"),
    [
        ("impute", "zoo.impute.xlsx", TRUTH.loc[5, "mass"]),
        ("clean", "zoo.clean.marked.xlsx", 10 * TRUTH.loc[5, "mass"]),
    ],
)
def test_cells_of_a_workbook_are_coloured(tmp_path, monkeypatch, command, output, value):
    monkeypatch.chdir(tmp_path)
    table = slipped() if command == "clean" else TRUTH.assign(mass=TRUTH["mass"].drop(5))
    table.to_excel("zoo.xlsx", index=False)
    assert run(command, "zoo.xlsx").status == 0
    sheet = openpyxl.load_workbook(output).active
    assert (sheet["A7"].fill.fill_type, sheet["A8"].fill.fill_type) == ("solid", None)
    assert sheet["A7"].value == pytest.approx(value, abs=0.5)


def test_polars_keeps_its_types():
    table = pl.from_pandas(GAPPED)
    filled, cleaned = likewise.impute(table, "kind").table, likewise.clean(table, "kind").repaired
    assert filled.schema == cleaned.schema == table.schema
    assert filled.null_count().sum_horizontal().item() == 0


def test_the_published_forms_run_on_request():
    filled = likewise.impute(GAPPED, "kind", method="abdg", form="published").table
    assert not filled.isna().any().any()
    assert 5 in likewise.clean(slipped(), "kind", method="abdg", form="published").changes["row"].tolist()


def test_one_slip_does_not_give_a_column_of_whole_numbers_decimals(tmp_path):
    table = GAPPED.assign(teeth=GAPPED["teeth"].astype(object).where(GAPPED.index != 1, 3.15))
    filled = likewise.impute(saved(table, tmp_path / "zoo.csv"), "kind").table["teeth"]
    assert filled[~filled.str.isdecimal()].tolist() == ["3.15"]


@pytest.mark.parametrize(("method", "most"), [("auto", 0), ("abdg", 12)])
def test_an_everyday_table_is_filled_and_barely_changed(method, most):
    table = tickets()
    table.loc[::10, "opened"], table.loc[::15, "branch"] = pd.NaT, None
    filled = likewise.impute(table, "team", method=method).table
    assert filled.notna().all().all()
    assert filled.dtypes.equals(table.dtypes)
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table)
    assert len(likewise.clean(table, "team", method=method).changes) <= most


@pytest.mark.parametrize("form", ["frame", "polars", "csv", "xlsx"])
@pytest.mark.parametrize("job", [likewise.impute, likewise.clean])
def test_a_result_survives_pickling_before_and_after_it_is_read(job, form, tmp_path):
    table = as_text(tickets(150))
    table.loc[3, "amount"] = -1e6
    table.to_excel(tmp_path / "in.xlsx", index=False)
    sources = {"frame": table, "polars": pl.from_pandas(table), "csv": saved(table, tmp_path / "in.csv")}
    result = job(sources.get(form, tmp_path / "in.xlsx"), "team")
    unread = pickle.loads(pickle.dumps(result))
    result.write(tmp_path / "first.csv")
    text = repr(result)
    fields = {
        name: getattr(result, name) for name in ("table", "changes", "repaired", "suspicion") if hasattr(result, name)
    }
    assert len(result.changes)
    for copy in (unread, pickle.loads(pickle.dumps(result))):
        assert repr(copy) == text
        assert all(getattr(copy, name).equals(value) for name, value in fields.items())
        copy.write(tmp_path / "again.csv", force=True)
        assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "first.csv").read_bytes()
