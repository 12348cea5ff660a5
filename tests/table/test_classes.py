"""Lists of classes as people save them, and labels that are lists."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import animals, keeping

import likewise
from likewise.table.class_list import read_class_list
from likewise.table.classes import match_classes

DESCRIBED = {"café": "coffee, tea", "rent": "", "NA": "North America"}
FILES = {
    "plain.csv": 'café,"coffee, tea"\nrent,\nNA,North America\n'.encode(),
    "header.csv": "Class;Description\r\ncafé;coffee, tea\r\nrent;\r\n\r\nNA;North America".encode("cp1252"),
    "heading.csv": 'Ours,,\nid,description,name\n1,"coffee, tea",café\n2,,rent\n3,North America,NA'.encode(),
    "target.tsv": "team\tabout\ncafé\tcoffee, tea\nrent\t\nNA\tNorth America\n".encode("utf-16"),
    "lines.txt": "café: coffee, tea\n\n rent \nRent\nNA\tNorth America\n".encode("utf-8-sig"),
    "bullets.txt": "# Ours\nTeams:\n- café:\xa0coffee, tea\n- rent\n3. NA: North America".encode(),
    "tabs.txt": "name\tdescription\ncafé\tcoffee, tea\nrent\nNA\tNorth America".encode(),
    "own.csv": 'Department,Definition\ncafé,"coffee, tea"\nrent,\nNA,North America'.encode(),
    "ids.csv": 'Team id,team_name,Notes\n1,café,"coffee, tea"\n2,rent,\n3,NA,North America'.encode(),
    "object.json": json.dumps(DESCRIBED).encode(),
    "records.json": json.dumps([{"desc": text, "label": name} for name, text in DESCRIBED.items()]).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_classes(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_class_list(tmp_path / name, "team") == DESCRIBED


def test_a_workbook_a_frame_and_a_dictionary_are_the_same_list(tmp_path):
    frame = pd.DataFrame(DESCRIBED.items(), columns=["name", "description"])
    frame.to_excel(tmp_path / "classes.xlsx", index=False)
    for one in (tmp_path / "classes.xlsx", frame, DESCRIBED, pd.Series(DESCRIBED), list(DESCRIBED.items())):
        assert read_class_list(one, "team") == DESCRIBED


@pytest.mark.parametrize("first", ["Name change", "Class 1", "Team A", "Notes", "Billing: refund"])
@pytest.mark.parametrize("ending", ["txt", "csv", "json"])
def test_no_class_is_lost_as_a_header_or_merged(first, ending, tmp_path):
    names = [first, "Billing: invoice", "Billing: card"]
    (path := tmp_path / f"classes.{ending}").write_text(json.dumps(names) if ending == "json" else "\n".join(names))
    assert list(read_class_list(path, "team")) == names


def test_a_first_class_may_be_called_as_descriptions_are(tmp_path):
    (tmp_path / "classes.csv").write_text("comment,a remark\nquestion,asks something")
    assert list(read_class_list(tmp_path / "classes.csv", "team")) == ["comment", "question"]


def test_one_class_is_no_list():
    with pytest.raises(likewise.InputError, match=r"only 'a,b'\. Give --class once for each"):
        read_class_list(["a,b"], "team")


@given(st.permutations(["price", "Staff", "long wait"]), st.sampled_from([";", "; ", "|"]))
def test_a_list_is_one_class_in_any_order(members, separator):
    classes = ["price", "price;staff", "long wait;price;staff"]
    assert match_classes([separator.join(members)], classes).tolist() == [2]


def test_the_summary_says_that_combinations_are_classes():
    table = keeping(animals(90), 30).replace({"ant": "price", "bee": "staff", "cat": "price;staff"})
    table.loc[table.index[table["kind"] == "price;staff"][:3], "kind"] = "staff;price"
    found = likewise.label(table, "kind")
    assert sorted(found.proba.columns) == ["price", "price;staff", "staff"]
    assert "Each combination is a class" in " ".join(str(found).split())


def test_a_listed_class_keeps_the_type_of_the_target():
    table = keeping(animals(90), 30).replace({"ant": 1, "bee": 2, "cat": 3}).astype({"kind": "Int64"})
    assert likewise.label(table, "kind", classes=[1, 2, 3, 4]).proba.columns.tolist() == [1, 2, 3, 4]


def test_a_list_of_listed_classes_is_no_slip():
    table = keeping(animals(90), 30).replace({"cat": "ant;bee"})
    assert "Not on your list" not in str(likewise.label(table, "kind", classes=["ant", "bee"]))
