"""The jobs on a table with an id, text, dates, sets, vectors, skew, codes, gaps and a long tail of classes."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from tables import TEAMS, accuracy, as_text, keeping, saved, tickets

import likewise
from likewise.catalog import LABEL_METHODS

TRUTH = tickets(500)
TABLE = keeping(TRUTH, 90, "team")
LATER = tickets(200, seed=1)
ROWS = LATER.drop(columns="team")


@pytest.fixture(scope="module")
def labelled():
    return likewise.label(TABLE, "team")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    likewise.train(TABLE, "team").save(path := tmp_path_factory.mktemp("model") / "tickets.likewise")
    return likewise.load(path)


@pytest.mark.parametrize("method", [name for name in LABEL_METHODS if name != "auto"])
def test_every_method_beats_the_commonest_class_and_gives_reasons(method):
    found = likewise.label(TABLE, "team", method=method)
    assert accuracy(found.labels[90:], TRUTH["team"][90:]) > 0.5 > (TRUTH["team"] == "billing").mean()
    assert found.table["team_reason"][90:].str.contains("shares|resembles").mean() > 0.9


def test_label_is_as_right_as_it_says_and_a_file_gives_the_same(labelled, tmp_path):
    right = accuracy(labelled.labels[90:], TRUTH["team"][90:])
    assert max(labelled.accuracy.low, 0.8) <= right <= labelled.accuracy.high
    assert likewise.label(saved(as_text(TABLE), tmp_path / "t.csv"), "team").labels.tolist() == labelled.labels.tolist()


def test_audit_finds_changed_labels_and_spares_the_small_classes():
    changed = np.flatnonzero(TRUTH["team"] == "delivery")[:15]
    found = likewise.audit(TRUTH.assign(team=TRUTH["team"].mask(TRUTH.index.isin(changed), "login")), "team")
    assert found.flagged[changed].sum() >= 13
    assert found.flagged.drop(changed).sum() <= 8
    assert (found.suggested[changed] == "delivery").sum() >= 12


def test_train_and_predict_give_what_label_does(labelled, model):
    found = model.predict(TABLE)
    assert found.labels.tolist() == labelled.labels.tolist()
    assert found.confidence.tolist() == pytest.approx(labelled.confidence.tolist(), abs=1e-6)
    assert found.accuracy.value == pytest.approx(labelled.accuracy.value)


def test_a_row_gets_the_same_alone_as_among_others(model):
    together = model.predict(ROWS).proba
    alone = pd.concat([model.predict(ROWS[row : row + 1]).proba for row in range(12)])
    assert alone.to_numpy() == pytest.approx(together[:12].to_numpy(), abs=1e-6)
    assert model.predict(ROWS[::-3]).proba.to_numpy() == pytest.approx(together[::-3].to_numpy(), abs=1e-6)


def test_later_dates_do_not_lower_a_models_confidence(model):
    later = model.predict(ROWS.assign(opened=ROWS["opened"] + pd.Timedelta(days=3000)))
    assert later.confidence.mean() == pytest.approx(model.predict(ROWS).confidence.mean(), abs=0.02)
    assert accuracy(later.labels, LATER["team"]) > 0.8


def test_a_novel_rows_confidence_is_its_probability(model):
    novel = ROWS.assign(amount=ROWS["amount"].fillna(1) * 1e6)
    table = pd.concat([TABLE, novel[:20].assign(embedding=[np.full(6, 30.0)] * 20)], ignore_index=True)
    for found, rows in ((model.predict(novel), slice(None)), (likewise.label(table, "team"), slice(500, None))):
        assert found.confidence[rows].max() < 0.5
        assert found.confidence.tolist() == pytest.approx(found.proba.max(axis=1).tolist())


@pytest.mark.parametrize("method", ["auto", "kaog", "abdg"])
def test_a_models_file_has_no_id_no_ignored_column_and_no_text_of_unlabelled_rows(method, tmp_path):
    table = as_text(TABLE).assign(wage="xyzzy" + TABLE.index.astype(str)).astype({"amount": object})
    table.loc[[200, 201], "message"] += " xyzzyword"
    table.loc[[202, 203], ["branch", "tags"]] = "xyzzybranch", "t1|xyzzytag"
    table.loc[204, "amount"] = "xyzzystray"
    path = saved(table, tmp_path / "tickets.csv")
    trained = likewise.train(path, "team", method=method, id="ticket_id", ignore="wage")
    trained.save(tmp_path / "model")
    trained.rules().plot(tmp_path / "graph.svg")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
    assert b"invoice" in content
    assert not len(trained.trained.stack.out_of_fold.rows)
    assert [word for word in (b"xyzzy", b"wage", b"T-000") if word in content] == []
    assert "no ids or ignored columns" in trained.summary.facts["holds"]
    assert ("Share it only" in trained.summary.facts["holds"]) == (method != "abdg")
    assert likewise.load(tmp_path / "model").predict(path).table["team_reason"].str.len().min() >= len("given")


def test_results_and_models_can_be_pickled(labelled, model):
    audited = likewise.audit(TABLE, "team")
    for result in (labelled, model.predict(ROWS), audited):
        unread = pickle.dumps(result)
        table, summary = result.table, repr(result)
        for copy in map(pickle.loads, (unread, pickle.dumps(result))):
            pd.testing.assert_frame_equal(copy.table, table)
            assert repr(copy) == summary
    assert pickle.loads(pickle.dumps(model)).predict(ROWS).labels.equals(model.predict(ROWS).labels)
    assert set(model.rules().table["class"]) <= set(TEAMS)


def test_a_table_that_follows_exact_rules_is_learned_almost_exactly():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((900, 10)).round(3)).add_prefix("x")
    table["class"] = np.where((table["x0"] > 0.4) & (table["x1"] < 0.7) | (table["x2"] > 0.85), "yes", "no")
    assert accuracy(likewise.label(keeping(table, 400, "class"), "class").labels[400:], table["class"][400:]) > 0.98


def test_a_frames_empty_string_is_named_in_reasons_and_rules():
    table = pd.DataFrame({"cabin": ["", "C85"] * 30, "class": ["third", "first"] * 30})
    model = likewise.train(table, "class")
    assert model.predict(table[["cabin"]]).table["class_reason"][0].startswith('shares cabin = "" with 30')
    assert model.rules().table["conditions"][0] in ('if cabin is ""', "if cabin is C85")


def test_a_word_of_one_training_row_still_tells_its_class():
    texts = ["invoice charged twice", "parcel never arrived", "password reset fails"]
    model = likewise.train(pd.DataFrame({"message": texts, "team": TEAMS[:3]}), "team", kinds={"message": "text"})
    assert model.predict(pd.DataFrame({"message": ["my password", "parcel", texts[0]]})).labels.tolist() == TEAMS[2::-1]


def test_numbers_at_the_limit_of_floats_get_labels():
    table = pd.DataFrame({"x": [1.5, 1e308, 2.5, 9e307] * 5, "y": ["low", "high", None, None] * 5})
    assert likewise.label(table, "y").labels.tolist() == ["low", "high"] * 10


def test_no_rule_names_a_code_of_one_row():
    rng = np.random.default_rng(0)
    merchants = np.r_[rng.integers(8, size=120), 100 + np.arange(40)]
    table = pd.DataFrame(
        {"merchant": [f"m{one}x" for one in merchants], "kind": np.where(merchants < 100, merchants % 4, 0)}
    )
    conditions = likewise.train(table, "kind", kinds={"merchant": "category"}).rules().table["conditions"]
    assert conditions.str.contains(r"m\dx").any()
    assert not conditions.str.contains(r"m1\d\dx").any()
