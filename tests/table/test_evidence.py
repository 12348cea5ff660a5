"""What is set aside, what must not be, and which targets are refused."""

import json

import numpy as np
import pandas as pd
import pytest
from running import run
from sklearn.model_selection import KFold, StratifiedKFold

from likewise import InputError
from likewise.table.schema import Schema
from likewise.table.table import load_table

ROWS = 300


def drawn(low, high):
    return np.random.default_rng(0).integers(low, high, ROWS)


def sorted_by_class(**columns):
    return pd.DataFrame({"x": np.random.default_rng(1).normal(size=ROWS), **columns, "y": np.repeat(list("abc"), 100)})


def evidence(frame, **options):
    return [column.name for column in load_table(frame, "y", **options).columns]


NOT_EVIDENCE = {
    "n": np.arange(ROWS) + 1,
    "as float": np.arange(ROWS) + 0.0,
    "with gaps": np.sort(np.random.default_rng(0).choice(2 * ROWS, ROWS, replace=False)),
    "Unnamed: 0": np.sort(drawn(0, 10**6)),
    "Customer": np.sort(drawn(0, 10**6)),
    "patientid": np.sort(drawn(0, 10**6)),
    "VisitID": np.arange(ROWS) // 2,
    "Sample Number": np.tile(np.arange(100), 3),
    "ref": [f"AB-{at}" for at in range(ROWS)],
    "padded": [f"{at:05}" for at in range(ROWS)],
    "reach": drawn(4 * 10**9, 5 * 10**9),
    "site": "north",
    "dose": 2.5,
    "blank": np.nan,
    "tags": [["a", "b"]] * ROWS,
    "y_filled": np.repeat(list("abc"), 100),
    "y_confidence": drawn(0, 9) / 10,
    "likewise_suggested": np.repeat(list("abc"), 100),
}
EVIDENCE = {
    "income": np.sort(drawn(20_000, 90_000)),
    "visits": drawn(0, 400),
    "number": drawn(0, 5),
    "year": np.arange(ROWS) + 1700,
    "position": np.tile(np.arange(100), 3),
    "created": 1_700_000_000 + drawn(0, 10**7),
    "when": pd.date_range("2020", periods=ROWS).strftime("%Y%m%d").astype(int),
    "budget": drawn(10_000, 90_000) * 1000,
    "store_id": drawn(0, 25),
    "ticked": np.where(drawn(0, 2), "x", None),
    "refund_reason": np.where(drawn(0, 2), "late", "broken"),
}


@pytest.mark.parametrize("name", [*NOT_EVIDENCE, *EVIDENCE])
def test_only_real_evidence_is_kept_in_any_row_order(name, tmp_path):
    frame = sorted_by_class(**{name: (NOT_EVIDENCE | EVIDENCE)[name]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in frame, frame.sample(frac=1, random_state=0), tmp_path / "t.csv":
        assert evidence(source) == ["x", name][: 1 + (name in EVIDENCE)]


@pytest.mark.parametrize("rows", [60, 61, 75, 100, 1000])
@pytest.mark.parametrize("folds", [3, 5])
def test_a_row_number_is_found_in_every_fold_of_a_cross_validation(rows, folds):
    classes = np.arange(rows) * 3 // rows
    splitters = [StratifiedKFold(folds), *(KFold(folds, shuffle=True, random_state=seed) for seed in range(8))]
    for splitter in splitters:
        for train, _ in splitter.split(classes, classes):
            fold = pd.DataFrame(
                {"x0": train + 0.0, "x1": train.astype("f4"), "n": train + 1, "row": train, "id": train}
            )
            assert [field.kind for field in Schema.fit(fold).fields] == ["id"] * 5


@pytest.mark.parametrize("rows", [12, 40, 48, 200])
def test_whole_measurements_are_not_taken_for_row_numbers(rows):
    rng, spans = np.random.default_rng(0), np.repeat([1, 1.5, 3, 10, 100, 10_000], 40) * rows
    uniform, normal = rng.uniform(0, spans, (rows, len(spans))), rng.normal(spans, spans / 6, (rows, len(spans)))
    frame = pd.DataFrame(np.hstack([uniform, normal]).round()).add_prefix("x")
    assert len(Schema.fit(frame).evidence) == frame.shape[1]


def test_numbered_groups_are_categories():
    table = load_table(sorted_by_class(store_id=drawn(0, 25), zip=drawn(10_001, 10_040)), "y")
    assert [column.kind for column in table.columns] == ["number", "category", "category"]


def test_a_kind_from_the_user_keeps_a_column():
    assert evidence(sorted_by_class(n=np.arange(ROWS)), kinds={"n": "number"}) == ["x", "n"]


def test_guesses_for_another_target_are_not_evidence():
    assert evidence(sorted_by_class(z_filled=drawn(0, 3), z_confidence=drawn(0, 9) / 10)) == ["x"]


@pytest.mark.parametrize("labels", [8, 150, 290])
@pytest.mark.parametrize("filler", [None, "unknown"])
def test_a_column_filled_only_on_labelled_rows_is_set_aside(labels, filler):
    frame = sorted_by_class(gappy=np.where(drawn(0, 3), drawn(0, 9), np.nan)).sample(frac=1, random_state=0)
    frame["y"] = frame["y"].where(np.arange(ROWS) < labels)
    frame["function"] = np.where(frame["y"].notna(), frame["y"] + "!", filler)
    table = load_table(frame, "y")
    assert [column.name for column in table.columns] == ["x", "gappy"]
    assert table.schema["function"].why == "filled only on labelled rows"


def test_cells_that_are_empty_at_random_set_nothing_aside():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((60, 200)) < rng.uniform(0.3, 0.8, 200), np.nan, rng.normal(size=(60, 200)))
    for labels in 5, 30, 57:
        assert len(evidence(pd.DataFrame(values).assign(y=pd.Series(np.arange(labels) % 2)))) == 200


def test_a_run_of_gaps_over_a_few_unlabelled_rows_costs_no_column():
    frame = sorted_by_class(a=drawn(0, 5), gappy=np.where(np.arange(ROWS) < 200, drawn(0, 9), np.nan))
    assert evidence(frame.assign(y=frame["y"][:280])) == ["x", "a", "gappy"]


def test_a_few_junk_rows_cost_no_column():
    frame = sorted_by_class(a=drawn(0, 5), b=drawn(0, 7))
    assert evidence(pd.concat([frame, pd.DataFrame({"x": [1.0, 2, 3]})])) == ["x", "a", "b"]


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("y", drawn(0, 1000) / 10, "is a measurement"),
        ("y", [1.23, 4.56, 7.1, 2.2, 9.87, 3.3, None, None], "is a measurement"),
        ("y", drawn(108, 252) * 25, "is a measurement"),
        ("y", [f"${value:,}" for value in drawn(10_000, 90_000)], "is a measurement"),
        ("Age", drawn(18, 60), "is a measurement"),
        ("y", [f"name {at}" for at in range(ROWS)], "is not a class column"),
        ("y", [f"k{at}" for at in range(1001)] * 2, "1,001 different values .* the limit is 1,000"),
    ],
)
def test_a_target_that_holds_no_classes_is_refused(name, values, message):
    with pytest.raises(InputError, match=message):
        load_table(pd.DataFrame({name: values}), name)


@pytest.mark.parametrize(
    "values",
    [
        drawn(0, 100),
        drawn(0, 100)[:40],
        drawn(2, 11) / 2,
        [1, 1.5, 2, 2.5, 3],
        [200, 301, 404, 500, 503],
        [f"k{at}" for at in range(1000)] * 2,
        [f"one of {at}" for at in range(60)],
    ],
)
def test_numbered_classes_grades_and_single_examples_are_classes(values):
    assert len(load_table(pd.DataFrame({"y": values}), "y").target.classes) == len(set(values))


def test_the_user_can_insist_that_numbers_are_classes():
    frame = pd.DataFrame({"y": np.arange(30) * 1.1})
    assert len(load_table(frame, "y", kinds={"y": "category"}).target.classes) == 30


def test_minus_one_is_a_class():
    target = load_table(pd.DataFrame({"y": [1, -1, 1]}), "y").target
    assert (target.classes, target.codes.tolist()) == (("-1", "1"), [1, 0, 1])


def test_labels_are_one_class_however_they_are_spelled(tmp_path):
    labels = ["Cat", "cat ", "Cat", "1", "1.0", "1", "?", "NA", "-", "None"]
    pd.DataFrame({"x": np.arange(10) / 4, "y": labels}).to_csv(tmp_path / "t.csv", index=False)
    target = load_table(tmp_path / "t.csv", " Y").target
    assert (target.classes, target.codes.tolist()) == (("1", "Cat", "None"), [1, 1, 1, 0, 0, 0, -1, -1, -1, 2])
    assert target.cells.tolist() == labels


@pytest.mark.parametrize("dtype", ["int8", "Int64", "float32", "bool", "boolean", "category", "str", "object"])
def test_classes_come_back_in_the_target_s_type(dtype):
    labels = pd.Series([1, 0, 1], name="y").astype(dtype)
    target = load_table(labels.to_frame(), "y").target
    pd.testing.assert_series_equal(target.values(target.codes), labels)
    assert target.values(np.array([0, -1])).isna().tolist() == [False, True]


def test_the_columns_command_shows_each_decision(tmp_path):
    rows = [f"{at};{at % 4},5;{'red' if at % 3 else 'blue'};here;{'ab'[at % 2] * (at < 6)}" for at in range(12)]
    (tmp_path / "t.csv").write_text("\n".join(["n;mass;colour;site;y", *rows]))
    arguments = "columns", tmp_path / "t.csv", "--target", "y", "--sep", ";"
    lines = [" ".join(line.split()) for line in run(*arguments).out.splitlines()]
    assert lines[0] == "Read t.csv as 12 rows and 5 columns, separated by semicolons."
    assert lines[3:8] == [
        "n id a row number",
        "mass number 0 0,5 to 3,5",
        "colour category 0 2 values: red, blue",
        "site ignored the same on every row",
        "y target 6 2 classes: a, b",
    ]
    assert json.loads(run(*arguments, "--ignore", "mass", "--json").out)["not_evidence"]["mass"] == "as asked"
    assert run(*arguments, "--id", "colr").status == 2
