"""Rows folded by id, and the links between them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise import InputError
from likewise.table.table import load_table

GENES = pd.DataFrame(
    {
        "gene": ["g2", "g1", "g2 ", None, "G1", None],
        "motif": ["a", "b", "c", "a", None, "b"],
        "vital": ["yes", "no", None, "no", "yes", "no"],
        "size": [1.0, 0.1, 4.0, np.nan, 5.0, 6.0],
        "y": [None, "x", "z", None, None, None],
    }
)


def test_rows_with_one_id_are_one_entity():
    table = load_table(GENES, "y", id="gene")
    motif, vital, size = table.columns
    assert (table.entity.tolist(), table.first_rows.tolist()) == ([0, 1, 0, 2, 3, 4], [0, 1, 3, 4, 5])
    assert table.names(range(5)) == ["g2", "g1", "row 3", "G1", "row 5"]
    assert motif.members.toarray().tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert (table.schema["motif"].kind, vital.codes.tolist()) == ("set", [1, 0, 0, 1, 0])
    np.testing.assert_array_equal(size.values, [2.5, 0.1, np.nan, 5, 6])
    assert table.target.codes.tolist() == [1, 0, -1, -1, -1]


def test_rows_can_stay_apart():
    table = load_table(GENES, "y", id="gene", fold=False)
    assert (table.size, len(set(table.keys)), table.columns[0].kind) == (6, 6, "category")


@given(st.lists(st.tuples(st.sampled_from("pqrs"), st.floats(-9, 9), st.sets(st.sampled_from("abc"))), min_size=1))
def test_folding_agrees_with_grouping(rows):
    frame = pd.DataFrame([(id, x, [x, 1.5], sorted(tags)) for id, x, tags in rows], columns=["id", "x", "v", "tags"])
    x, v, tags = load_table(frame, id="id", kinds={"x": "number", "v": "vector", "tags": "set"}).columns
    groups = [group for _, group in frame.groupby("id", sort=False)]
    np.testing.assert_allclose(x.values, [group["x"].mean() for group in groups], atol=1e-12)
    np.testing.assert_allclose(v.values, [[group["x"].mean(), 1.5] for group in groups], atol=1e-5)
    held = [{tags.levels[at] for at in np.flatnonzero(row)} for row in tags.members.toarray()]
    assert held == [set().union(*group["tags"]) for group in groups]


def test_two_labels_for_one_entity_are_an_error_or_listed():
    frame = pd.DataFrame({"id": list("aaabb"), "y": ["x", "z", "z", "x", "X"]})
    with pytest.raises(InputError, match="'a' has 2 labels in 'y': z and x"):
        load_table(frame, "y", id="id")
    target = load_table(frame, "y", id="id", conflicts=True).target
    assert [(conflict.entity, conflict.labels) for conflict in target.conflicts] == [(0, ("z", "x"))]
    assert target.codes.tolist() == [1, 0]
    settled = load_table(frame, "y", id="id", labels=pd.DataFrame({"id": ["a"], "y": ["x"]})).target
    assert settled.cells.tolist() == ["x", "x", "x", "x", "X"]


def test_a_rare_entity_with_two_labels_is_named_and_left_unlabelled():
    frame = pd.DataFrame({"id": [*range(400), 7], "y": ["a", "b"] * 200 + ["c"]})
    table = load_table(frame, "y", id="id")
    assert (np.flatnonzero(table.target.codes < 0).tolist(), table.target.classes) == ([7], ("a", "b"))
    assert "Taken as unlabelled, for having more than one label: 7 (b and c)." in table.notes
    assert table.target.cells.equals(frame["y"])


NODES = pd.DataFrame({"id": [10, 20, 30, 40]})


def pairs(table):
    links = table.links.tocoo()
    assert links.dtype == np.float32
    assert (table.links != table.links.T).nnz == 0
    return {(10 + 10 * a, 10 + 10 * b): w for a, b, w in zip(links.row, links.col, links.data, strict=True) if a <= b}


@given(st.lists(st.tuples(*[st.sampled_from([10, 20, 30, 40, 99])] * 2, st.integers(0, 3))), st.booleans())
def test_links_agree_with_a_literal_reading(rows, weighted):
    rows = [*rows, (10, 20, 1)]
    expected = {}
    for a, b, weight in rows:
        if a != b and 99 not in (a, b) and (weight or not weighted):
            pair = min(a, b), max(a, b)
            expected[pair] = max(expected.get(pair, 0), weight if weighted else 1)
    links = pd.DataFrame(rows, columns=["a", "b", "w"])
    table = load_table(NODES, id="id", links=links, link_weight="w" if weighted else None)
    assert pairs(table) == expected
    unknown = sum(99 in row for row in rows)
    assert [note.split()[2] for note in table.notes] == [str(unknown)] * bool(unknown)


def test_links_come_from_files_with_or_without_a_header_and_from_frames(tmp_path):
    (tmp_path / "a.csv").write_text("from,to\n10,20\n")
    (tmp_path / "b.csv").write_text("20,30\n30, 40\n")
    links = [tmp_path / "a.csv", str(tmp_path / "b.csv"), pd.DataFrame({"a": [40.0, np.nan], "b": ["10.0", "20"]})]
    table = load_table(NODES, id="id", links=links)
    assert set(pairs(table)) == {(10, 20), (20, 30), (30, 40), (10, 40)}
    assert [path.name for path in table.inputs] == ["a.csv", "b.csv"]


@pytest.mark.parametrize(
    "text", ["g1 g2\ng2 G1\n", "g1,g2\ng2,G1\n", "a\tb\ng1\tg2\ng2\tG1\n", "g1;g1\ng1;g2\ng2;G1\n"]
)
def test_the_first_link_is_never_lost_as_a_header(text, tmp_path):
    (tmp_path / "links.txt").write_text(text)
    assert load_table(GENES, id="gene", links=tmp_path / "links.txt").links.nnz == 4


def test_an_empty_id_links_nothing():
    table = load_table(GENES, id="gene", links=pd.DataFrame({"a": ["g1", None, ""], "b": ["g2", "g1", "g1"]}))
    assert table.links.nnz == 2


@pytest.mark.parametrize(
    ("links", "options", "message"),
    [
        ({"a": ["p"], "b": ["q"]}, {}, "links no two rows.*'p' and 'q'.*look like '10'"),
        ({"a": [10]}, {}, "two columns"),
        ({"a": [10], "b": [20]}, {"id": None}, "--links needs --id"),
        ({"a": [10], "b": [20], "w": [-1]}, {"link_weight": "w"}, "'-1' as the weight"),
        ({"a": [10], "b": [20], "w": ["high"]}, {"link_weight": "w"}, "'high' as the weight"),
        ({"a": [10], "b": [20]}, {"link_weight": "w"}, "no column 'w'"),
    ],
)
def test_links_that_cannot_be_used_are_explained(links, options, message):
    with pytest.raises(InputError, match=message):
        load_table(NODES, links=pd.DataFrame(links), **{"id": "id", **options})
