import numpy as np
import pandas as pd
import pytest
from running import run
from sklearn.metrics import f1_score, roc_auc_score
from tables import KINDS, animals, keeping, links_within_classes, named, noise, saved

import likewise

TRUTH = animals(450)
WRONG = np.arange(450) % 10 == 0


def shifted(table, wrong):
    following = dict(zip(KINDS, np.roll(KINDS, 1), strict=True))
    return table.assign(kind=table["kind"].mask(wrong, table["kind"].map(following)))


def test_wrong_labels_are_flagged_with_the_right_ones():
    found = likewise.audit(shifted(TRUTH, WRONG), "kind")
    assert f1_score(WRONG, found.flagged) > 0.9
    assert np.mean(found.suggested == TRUTH["kind"]) > 0.98
    assert found.wrong_share == pytest.approx(0.1, abs=0.03)
    assert found.table["likewise_suspicion"].is_monotonic_decreasing


def test_one_class_steadily_mistaken_for_another():
    wrong = (TRUTH["kind"] == "bee") & (np.arange(450) % 3 == 0)
    assert f1_score(wrong, likewise.audit(shifted(TRUTH, wrong), "kind").flagged) > 0.85


@pytest.mark.parametrize("method", ["compatibility", "margin"])
def test_the_papers_methods_rank_wrong_labels_above_chance(method):
    assert roc_auc_score(WRONG, likewise.audit(shifted(TRUTH, WRONG), "kind", method=method).suspicion) > 0.6


def test_a_good_table_is_left_alone():
    assert likewise.audit(TRUTH, "kind").flagged.mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_columns_of_noise_flag_next_to_nothing_and_say_why(seed):
    found = likewise.audit(noise(450, seed), "kind")
    assert found.flagged.mean() < 0.02
    assert found.wrong_share is None
    assert "nothing" in found.summary.text()


def test_links_are_used():
    truth = named(noise(450))
    found = likewise.audit(shifted(truth, WRONG), "kind", id="name", links=links_within_classes(truth))
    assert f1_score(WRONG, found.flagged) > 0.85


def test_unlabelled_rows_are_not_judged():
    found = likewise.audit(keeping(shifted(TRUTH, WRONG), 200), "kind")
    assert (found.suspicion[200:] == 0).all()
    assert found.flagged[:200].sum() > 15


def test_a_misspelt_class_comes_first(tmp_path):
    table = shifted(TRUTH, WRONG).replace({"kind": {"bee": "bumblebee"}})
    table.loc[table.index[table["kind"] == "bumblebee"][5], "kind"] = "bumblebe"
    assert run("audit", saved(table, tmp_path / "zoo.csv"), "--target", "kind", "-o", tmp_path / "out.csv").status == 0
    first = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert (first["kind"], first["likewise_suggested"]) == ("bumblebe", "bumblebee")


def test_an_entity_with_two_labels_is_listed():
    table = named(TRUTH)
    table = pd.concat([table, shifted(table[7:8], np.array([True]))], ignore_index=True)
    assert likewise.audit(table, "kind", id="name").table["name"].iloc[0] == "n7"


def test_answers_beside_a_conflict_whose_rarer_label_is_no_other_rows():
    table = named(TRUTH)
    table = pd.concat([table, table[7:8], table[7:8].assign(kind="zebra")], ignore_index=True)
    found = likewise.audit(table, "kind", id="name", labels=table[["name", "kind"]][:1])
    assert found.table["name"].iloc[0] == "n7"


def test_a_class_that_lacks_a_space_is_misspelt_however_often():
    names = np.where(np.arange(450) < 90, "honeybee", "honey bee")
    table = TRUTH.assign(kind=TRUTH["kind"].mask(TRUTH["kind"] == "bee", names))
    found = likewise.audit(table, "kind")
    assert set(found.suggested[table["kind"] == "honeybee"]) == {"honey bee"}
