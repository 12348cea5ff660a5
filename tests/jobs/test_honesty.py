"""Situations in which a labeller can be confidently wrong without a word."""

import numpy as np
import pandas as pd
import pytest
from tables import accuracy, animals, keeping, named, noise

import likewise
from likewise.catalog import LABEL_METHODS

TRUTH = animals()
TABLE = keeping(TRUTH, 40)


@pytest.mark.parametrize("method", LABEL_METHODS)
def test_an_empty_row_gets_the_class_shares(method):
    table = TABLE.copy()
    table.loc[299] = None
    found, shares = likewise.label(table, "kind", method=method), TABLE["kind"].value_counts(normalize=True)
    assert found.proba.loc[299].to_dict() == pytest.approx(shares.to_dict(), abs=1e-5)
    assert "empty" in found.table.loc[299, "kind_reason"]


@pytest.mark.parametrize("method", ["auto", "propagation", "naive-bayes"])
def test_a_row_that_no_label_reaches_says_so(method):
    island = pd.DataFrame({"colour": ["violet"] * 3, "home": ["moon"] * 3})
    table = pd.concat([TABLE[["colour", "home", "kind"]], island], ignore_index=True)
    row = likewise.label(table, "kind", method=method).table.iloc[-1]
    assert row["kind_confidence"] == pytest.approx(TABLE["kind"].value_counts(normalize=True).max(), abs=1e-3)
    assert "no label reaches" in row["kind_reason"]


def test_a_group_unlike_the_labelled_rows_is_doubted_named_and_picked():
    strangers = animals(40, seed=1).assign(
        mass=lambda t: t["mass"] / 4 + 60, legs=lambda t: t["legs"] / 4 + 90, kind=None
    )
    table = pd.concat([TABLE, strangers.assign(colour="violet", home="moon")], ignore_index=True)
    found = likewise.label(table, "kind")
    assert found.confidence[300:].mean() < 0.5 < 0.85 < found.confidence[40:300].mean()
    assert "Unlike any labelled row" in found.summary.text()
    assert (likewise.pick(table, 3, "kind").rows >= 300).any()


@pytest.mark.parametrize("labels", [None, TABLE["kind"].where(TABLE["kind"] == "ant")], ids=["none", "one class"])
def test_too_few_classes_point_to_pick(labels):
    with pytest.raises(likewise.InputError, match="likewise pick"):
        likewise.label(TABLE.assign(kind=labels), "kind")


def test_a_class_with_one_label_is_predicted():
    cats = TRUTH["kind"] == "cat"
    table = TABLE.assign(kind=TABLE["kind"].where(~cats | (cats.cumsum() == 1)))
    assert accuracy(likewise.label(table, "kind").labels[cats], TRUTH["kind"][cats]) > 0.5


def test_identical_rows_do_not_crowd_each_other():
    table = pd.concat([TABLE, *[TABLE[40:70]] * 30], ignore_index=True)
    found = likewise.label(table, "kind", method="propagation", graph="neighbours")
    assert accuracy(found.labels[40:70], TRUTH["kind"][40:70]) > 0.9
    assert not table.iloc[likewise.pick(table, 30, "kind").rows].duplicated().any()


def test_ids_counters_and_constants_are_no_evidence_in_a_sorted_file():
    table = keeping(noise(), 60).iloc[noise()["kind"].argsort(kind="stable")].reset_index(drop=True)
    plain = likewise.label(table, "kind")
    found = likewise.label(named(table).assign(n=np.arange(300), site="zoo"), "kind")
    pd.testing.assert_frame_equal(found.proba, plain.proba)


def test_a_column_filled_only_on_labelled_rows_is_no_evidence():
    found = likewise.label(TABLE.assign(verdict=TABLE["kind"].str.upper()), "kind")
    assert found.accuracy == likewise.label(TABLE, "kind").accuracy
    assert "verdict (filled only on labelled rows)" in " ".join(found.summary.notes)


def test_a_column_that_gives_the_class_away_is_named():
    table = keeping(animals(spread=3), 40).assign(code=TRUTH["kind"].str[0])
    assert likewise.label(table, "kind").summary.facts["giveaways"] == ["code"]


def test_an_entity_over_several_rows_counts_once():
    once = named(keeping(noise(), 60))
    found = likewise.label(pd.concat([once] * 4, ignore_index=True), "kind", id="name")
    assert found.accuracy == likewise.label(once, "kind", id="name").accuracy
    assert found.table.groupby("name")["kind_filled"].nunique().max() == 1


def test_columns_that_say_nothing_promise_nothing_but_for_one_chance_in_twenty():
    modest = 0
    for seed in range(20):
        table = keeping(noise(seed=seed), 90)
        found, commonest = likewise.label(table, "kind"), table["kind"].value_counts(normalize=True).max()
        modest += found.accuracy.value <= commonest + 1e-6 and "no better than always" in found.summary.text()
    assert modest >= 17


def test_almost_as_many_classes_as_labels_raise_no_warning():
    table = TRUTH.assign(kind=pd.Series([f"k{row % 25}" for row in range(30)]))
    assert likewise.label(table, "kind").labels.notna().all()


@pytest.mark.parametrize("target", ["mass", "name"])
def test_a_measurement_or_a_name_is_no_class_column(target):
    with pytest.raises(likewise.InputError, match="not a class column"):
        likewise.label(named(TRUTH), target)


def test_the_estimate_holds_on_picked_labels():
    held = 0
    for seed in range(5):
        truth, known = animals(400, seed, spread=2.5), np.zeros(400, bool)
        for _ in range(3):
            known[likewise.pick(truth.assign(kind=truth["kind"].where(known)), 15, "kind").rows] = True
        found = likewise.label(truth.assign(kind=truth["kind"].where(known)), "kind")
        held += found.accuracy.low <= accuracy(found.labels[~known], truth["kind"][~known]) <= found.accuracy.high
    assert held >= 4
