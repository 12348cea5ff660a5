import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run
from sklearn.datasets import load_iris, load_wine
from tables import accuracy, animals, saved

import likewise

TRUTH, LATER = animals(), animals(120, seed=1)
ROWS = LATER.drop(columns="kind")
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def model():
    return likewise.train(TRUTH, "kind")


@pytest.mark.parametrize("method", ["auto", "kaog", "abdg"])
def test_a_saved_model_predicts_as_before(tmp_path, method):
    trained = likewise.train(TRUTH, "kind", method=method)
    trained.save(tmp_path / "model")
    found = likewise.load(tmp_path / "model").predict(ROWS)
    pd.testing.assert_frame_equal(found.table, trained.predict(ROWS).table)
    assert trained.accuracy.low - 0.03 <= accuracy(found.labels, LATER["kind"]) <= trained.accuracy.high + 0.03


def test_one_row_in_another_column_order_among_other_columns(model, tmp_path):
    path = saved(ROWS[4:5].iloc[:, ::-1].assign(note="hello"), tmp_path / "one.csv")
    assert model.predict(path).proba.iloc[0].tolist() == pytest.approx(model.predict(ROWS).proba.iloc[4].tolist())


def test_a_new_category_counts_as_empty_and_is_named(model):
    found = model.predict(ROWS.assign(colour="violet"))
    pd.testing.assert_frame_equal(found.proba, model.predict(ROWS.assign(colour=None)).proba)
    assert "violet" in found.summary.text()


def test_other_units_lower_the_confidence(model):
    found = model.predict(ROWS.assign(mass=ROWS["mass"] * 1000))
    assert found.confidence.max() < 0.5
    assert "Check the units" in " ".join(found.summary.text().split())


def test_a_missing_column_is_named(model):
    with pytest.raises(likewise.InputError, match="'legs'"):
        model.predict(ROWS.drop(columns="legs"))


def test_a_damaged_foreign_or_newer_file_gets_a_clear_error(model, tmp_path):
    model.save(tmp_path / "good")
    (tmp_path / "cut").write_bytes((tmp_path / "good").read_bytes()[:-200])
    saved(ROWS, tmp_path / "foreign")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("likewise.json", json.dumps({"format_version": 99, "kind": "model", "content": {}}))
    for name, cause in {"cut": "damaged", "foreign": "not a", "newer": "newer"}.items():
        with pytest.raises(likewise.InputError, match=cause):
            likewise.load(tmp_path / name)


def test_a_model_of_format_1_still_opens():
    expected = pd.read_csv(SAVED / "format-1" / "predicted.csv")
    for method in ("kaog", "abdg"):
        stored = likewise.load(SAVED / "format-1" / f"{method}.likewise")
        assert stored.predict(expected).confidence.tolist() == pytest.approx(expected[method].tolist(), abs=1e-3)
        assert len(stored.rules()) > 1


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_a_few_rules_come_close_to_the_model_on_other_rows(load):
    table, by_rules, by_model = load(as_frame=True).frame, [], []
    for fold in range(10):
        held = table.index % 10 == fold
        trained, rows = likewise.train(table[~held], "target"), table[held].drop(columns="target")
        assert len(trained.rules()) <= 12
        by_rules.append(accuracy(trained.rules().predict(rows), table["target"][held]))
        by_model.append(accuracy(trained.predict(rows).labels, table["target"][held]))
    assert np.mean(by_rules) >= np.mean(by_model) - 0.05


@pytest.mark.parametrize("method", ["kaog", "abdg"])
def test_the_three_commands(tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    trained = run("train", saved(TRUTH, tmp_path / "zoo.csv"), "--target", "kind", "--method", method, "-o", "m")
    assert "Expected accuracy" in trained.err
    assert run("predict", "m", saved(ROWS, tmp_path / "new.csv")).status == 0
    assert accuracy(pd.read_csv("new.predict.csv")["kind_filled"], LATER["kind"]) > 0.93
    assert run("rules", "m", "-o", "rules.csv", "--plot", "graph.png").status == 0
    assert pd.read_csv("rules.csv")["conditions"].str.contains("mass|legs").any()
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("classes", "cells", "given"),
    [(["IT", "Sales", "Legal"], ["IT", "NA", "NA"], 1), (["NA", "EU", "AS"], ["NA"] * 3, 3)],
)
def test_the_models_classes_settle_whether_na_is_a_label(tmp_path, classes, cells, given):
    trained = likewise.train(TRUTH.assign(kind=np.resize(classes, 300)), "kind")
    assert trained.predict(saved(ROWS[:3].assign(kind=cells), tmp_path / "new.csv")).summary.facts["given"] == given


def test_true_and_false_are_one_and_zero_to_a_table_that_has_those():
    found = likewise.train(TRUTH.assign(kind=TRUTH["kind"] == "ant"), "kind").predict(
        ROWS.assign(kind=(LATER["kind"] == "ant")[:20].astype(float))
    )
    assert accuracy(found.labels, (LATER["kind"] == "ant").astype(float)) > 0.95


def test_an_abdg_model_holds_nothing_that_names_a_person(tmp_path):
    rng = np.random.default_rng(0)
    people, kind = rng.integers(60, size=240), rng.choice(["refund", "delivery"], 240)
    frame = pd.DataFrame(
        {
            "mail": [f"user{at % 12}@example.org" for at in people],
            "name": [f"Person{chr(97 + at % 26)}{chr(97 + at // 26)}" for at in people],
            "note": [
                f"I write about my {word} says Signed{chr(97 + at % 26)}{chr(97 + at // 26)}"
                for word, at in zip(kind, people, strict=True)
            ],
            "salary": np.r_[rng.integers(20_000, 60_000, 239), 1_234_567],
            "bonus": np.r_[np.zeros(238), 345_678.91, 5],
            "y": kind,
        }
    )
    likewise.train(frame, "y", method="abdg").save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        document = archive.read("likewise.json").decode().lower()
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
    assert not any(word in document for word in ("@example", "person", "signed", "sha256", "1234567"))
    assert max(np.nanmax(one, initial=0) for one in arrays if one.dtype.kind == "f") < 70_000
    model = likewise.load(tmp_path / "m")
    assert model.predict(frame.drop(columns="y")).labels.tolist() == kind.tolist()
    assert "no value that only a few rows have" in model.summary.text()
