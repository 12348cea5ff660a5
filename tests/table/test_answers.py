"""Answers find their own rows, and no others."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise import InputError
from likewise.table.table import load_table

TEXT = "code,mass,colour,y\n007,1.50,red,Cat\n7,2.0,blue,\n012,NA,red,\n013,4.25,,dog\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT)
    return tmp_path / "t.csv"


def answers(table, by_row, column="y"):
    return pd.DataFrame({column: list(by_row.values()), "likewise_row": table.keys[list(by_row)]})


def labels(source, given, **options):
    target = load_table(source, "y", labels=given, **options).target
    return [target.classes[code] if code >= 0 else None for code in target.codes]


def test_keys_do_not_change_between_versions(path):
    assert load_table(path, "y").keys[0] == "r171c9676b0a31022"
    assert load_table(path, "y", id="code").keys[0] == "r9f50cd594e481721"


def test_answers_are_put_in_and_other_cells_stay(path):
    table = load_table(path, "y", labels=answers(load_table(path, "y"), {2: " CAT", 1: "", 3: "emu"}))
    assert table.target.cells.tolist() == ["Cat", "", "Cat", "emu"]
    assert table.target.classes == ("Cat", "emu")
    assert table.sheet.cells["y"].tolist() == ["Cat", "", "", "dog"]
    assert table.notes[-1] == (
        "Took 2 answers from --labels, 1 in place of another label in the table. "
        "Only the answers have 'emu'; if that is a misspelling, mend it there."
    )


def test_a_later_answer_overrides_an_earlier_one(path):
    first = pd.DataFrame({"Code": ["7", "012", "012"], "Y": ["a", "b", "c"]})
    second = pd.DataFrame({"code": ["7", "012"], "anything": ["d", None]})
    assert labels(path, [first, second], id="code") == ["Cat", "d", "c", "dog"]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("id", [None, "code"])
def test_answers_survive_a_spreadsheet(path, id, ending):
    saved = pd.read_csv(path).assign(likewise_row=load_table(path, "y", id=id).keys, y=["emu", None, "fox", None])[::-1]
    assert saved["code"].tolist() == [13, 12, 7, 7]
    file = path.with_name(f"answers.{ending}")
    saved.to_excel(file, index=False) if ending == "xlsx" else saved.to_csv(file, index=False)
    assert labels(path, file, id=id) == ["emu", None, "fox", "dog"]


@pytest.mark.parametrize("text", ["b,fox\nc,emu\n", "name,kind\nb,fox\nc,emu\n", "y,name\nfox,b\nemu,c\n"])
def test_two_columns_are_an_id_and_a_label(text, tmp_path):
    (tmp_path / "keys.txt").write_text(text)
    frame = pd.DataFrame({"id": list("abc"), "y": ["emu", None, None]})
    assert labels(frame, [tmp_path / "keys.txt", frame[:0]], id="id") == ["emu", "fox", "emu"]


def test_a_class_that_a_spreadsheet_reformatted_is_found():
    frame = pd.DataFrame({"id": list("abc"), "y": ["01", "02", None]})
    assert labels(frame, pd.DataFrame({"id": ["c"], "y": [2]}), id="id") == ["01", "02", "02"]


def test_keys_outlast_sorting_labelling_and_reading_into_a_frame(path):
    frame = pd.read_csv(path, dtype={"code": "str"}).iloc[::-1, ::-1]
    frame = frame.assign(y="new", y_filled="new", y_confidence=0.5, y_reason="given")
    assert load_table(frame, "y", ignore="mass").keys.tolist() == load_table(path, "y").keys[::-1].tolist()


@pytest.mark.parametrize("id", [None, "code"])
def test_answers_to_a_pick_without_target_or_id_are_found(path, id):
    picked = answers(load_table(path), {0: "emu", 1: "fox"}, "label").assign(y=["Cat", None], remark="sure")
    assert labels(path, picked, id=id) == ["emu", "fox", None, "dog"]


@pytest.mark.parametrize("given", [[3, 5], [True, False], ["a", "b"]])
def test_the_target_may_come_from_the_answers_alone(given):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5]}, index=[7, 7, 9])
    filled = answers(load_table(frame), dict(zip([2, 0], given, strict=True)))
    for source in frame, frame.assign(y=None), frame.assign(y=np.nan):
        target = load_table(source, "y", labels=filled).target
        assert target.values(target.codes[[2, 0]]).tolist() == given
        assert target.cells.isna().tolist() == [False, True, False]
        assert target.cells.index.tolist() == [7, 7, 9]


@pytest.mark.parametrize(("dtype", "answer"), [("Int64", 9), ("float64", 9), ("category", 9), ("Int64", "new")])
def test_a_new_class_joins_a_typed_target(dtype, answer):
    frame = pd.DataFrame({"id": list("abc"), "y": pd.array([1, None, None]).astype(dtype)})
    cells = load_table(frame, "y", id="id", labels=pd.DataFrame({"id": ["b"], "y": [str(answer)]})).target.cells
    assert cells.tolist()[:2] == [1, answer]
    assert cells.dtype.name == (dtype if answer == 9 else "object")


def test_one_answer_labels_one_of_several_identical_rows_and_never_a_labelled_one():
    frame = pd.DataFrame({"x": [1.5] * 4, "y": ["a", None, None, None]})
    filled = answers(load_table(frame, "y"), {1: "b", 2: "c"})
    assert labels(frame, filled) == ["a", "b", "c", None]
    assert labels(frame[::-1], filled) == ["b", "c", None, "a"]


@given(st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.sampled_from(["a", "b", None])), min_size=1), st.data())
def test_answers_follow_their_cells_through_any_order(rows, data):
    frame = pd.DataFrame(rows, columns=["p", "q"], dtype="str")
    filled = answers(load_table(frame), {at: str(row) for at, row in enumerate(rows)})
    order = data.draw(st.permutations(range(len(rows))))
    assert labels(frame.iloc[order], filled) == [str(rows[at]) for at in order]


def test_an_answer_for_a_changed_row_is_an_error(path):
    filled = answers(load_table(path, "y"), {1: "emu", 2: "fox"})
    path.write_text(TEXT.replace("2.0", "2.1"))
    with pytest.raises(InputError, match="1 answer for no row of the table"):
        labels(path, filled)


@pytest.mark.parametrize(
    ("given", "id", "message"),
    [
        ({"code": ["12"], "y": ["a"]}, "code", r"no row of the table.*code '12'"),
        ({"code": [None], "y": ["a"]}, "code", "no row of the table"),
        ({"code": ["7"], "y": ["a"], "likewise_row": ["r0"]}, "code", "likewise_row 'r0'"),
        ({"y": list("abcd")}, None, "no column 'likewise_row'"),
        ({"code": ["7"], "mass": [2], "remark": ["a"]}, "code", "no column 'y'"),
    ],
)
def test_answers_that_cannot_be_placed_are_an_error(path, given, id, message):
    with pytest.raises(InputError, match=message):
        labels(path, pd.DataFrame(given), id=id)
