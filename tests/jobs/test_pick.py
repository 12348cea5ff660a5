import json
import pickle

import numpy as np
import pandas as pd
import pytest
from running import run
from scipy.stats import chisquare
from tables import animals, keeping, links_within_classes, named, saved, tickets

import likewise
from likewise.catalog import PICK_STRATEGIES
from likewise.table.opening import open_sheet
from likewise.table.table import load_table

TRUTH = animals(150)


@pytest.mark.parametrize("strategy", PICK_STRATEGIES)
@pytest.mark.parametrize("labels", [0, 20])
def test_no_labelled_or_repeated_row_is_chosen(strategy, labels):
    table = pd.concat([keeping(TRUTH, labels), keeping(TRUTH, 0)], ignore_index=True)
    picked = likewise.pick(table, 25, "kind", strategy)
    assert len(set(picked.rows % 150)) == 25
    assert (picked.rows % 150 >= labels).all()
    assert picked.table["kind"].isna().all()
    assert picked.table["likewise_reason"].str.len().min() > 10


@pytest.mark.parametrize("strategy", PICK_STRATEGIES)
def test_nor_is_one_chosen_from_an_everyday_table(strategy):
    rows = tickets(120).drop(columns="ticket_id")
    table = pd.concat([keeping(rows, 30, "team"), keeping(rows, 0, "team")], ignore_index=True)
    assert sorted(likewise.pick(table, 100, "team", strategy).rows % 120) == list(range(30, 120))


def test_three_picks_from_no_labels_meet_the_three_classes():
    assert set(TRUTH["kind"][likewise.pick(TRUTH.drop(columns="kind"), 3).rows]) == {"ant", "bee", "cat"}


def test_an_entity_is_chosen_once():
    table = named(keeping(TRUTH, 0))
    table = pd.concat([table, table.assign(mass=table["mass"] + 0.01)], ignore_index=True)
    assert likewise.pick(table, 40, "kind", id="name").table["name"].is_unique


def test_degree_on_links_finds_the_hub():
    table = named(TRUTH)
    links = pd.concat([links_within_classes(table, 1), pd.DataFrame({"from": "n77", "to": table["name"][:30]})])
    assert likewise.pick(table, 1, strategy="degree", graph="links", id="name", links=links).rows.tolist() == [77]


def test_a_rare_class_that_lies_apart_is_found():
    table = animals(10_000)
    table.loc[5000:5019, ["mass", "legs", "kind"]] = [[30 + row / 20, 45 - row / 30, "yak"] for row in range(20)]
    assert "yak" in set(table["kind"][likewise.pick(table.drop(columns="kind"), 20).rows])


def test_the_loop_closes_without_an_id_and_stale_answers_are_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = TRUTH.drop(columns="kind")
    assert run("pick", saved(table, tmp_path / "zoo.csv"), "-n", 12, "--target", "kind").status == 0
    answers = pd.read_csv("zoo.pick.csv").drop(columns="kind").merge(TRUTH).sort_values("mass")
    saved(answers, tmp_path / "answers.csv")
    saved(table[::-1], tmp_path / "zoo.csv")
    assert run("label", "zoo.csv", "--target", "kind", "--labels", "answers.csv").status == 0
    found = pd.read_csv("zoo.label.csv")[::-1].reset_index(drop=True)
    given = found["kind"].notna()
    assert (given.sum(), found["kind"][given].tolist()) == (12, TRUTH["kind"][given].tolist())
    assert np.mean(found["kind_filled"] == TRUTH["kind"]) > 0.9

    saved(table.assign(mass=table["mass"] + 1), tmp_path / "other.csv")
    stale = run("label", "other.csv", "--target", "kind", "--labels", "answers.csv")
    assert stale.status == 2
    assert "12 answers for no row" in stale.err


def test_answers_that_were_picked_with_an_id_are_found_without_it():
    table = named(keeping(TRUTH, 0))
    picked = likewise.pick(table, 9, "kind", id="name")
    found = likewise.label(table, "kind", labels=picked.table.assign(kind=TRUTH["kind"]))
    assert found.table["kind"].dropna().to_dict() == TRUTH["kind"][picked.rows].to_dict()


def test_two_answers_for_one_row_are_mentioned():
    answers = pd.DataFrame({"name": ["n1", "n1", "n2", "n2"], "kind": ["ant", "bee", "cat", "Cat"]})
    found = likewise.label(named(keeping(TRUTH, 0)), "kind", id="name", labels=answers)
    assert found.labels[1] == "bee"
    assert "the last of different ones for 1 row" in " ".join(found.summary.notes)


@pytest.mark.parametrize("read_first", [False, True])
def test_the_result_can_be_pickled(read_first):
    table = keeping(tickets(150), 30, "team")
    picked = likewise.pick(table, 5, "team")
    if read_first:
        assert len(picked.table) == len(picked.summary.facts["picked"]) == 5
    copy = pickle.loads(pickle.dumps(picked))
    assert copy.table["ticket_id"].tolist() == table["ticket_id"][picked.rows].tolist()
    assert repr(copy) == repr(picked)


def test_checks_are_uniform_over_identical_and_empty_rows_and_need_no_evidence():
    table = pd.DataFrame({"x": ["same"] * 8 + [None] * 4, "kind": ["ant", "bee", *[None] * 10]})
    drawn = np.array([likewise.pick(table, 3, "kind", check=True, seed=seed).rows for seed in range(100)])
    assert all(len(set(rows)) == 3 for rows in drawn)
    assert drawn.min() == 2
    assert chisquare(np.bincount(drawn.ravel())[2:]).pvalue > 0.01
    assert chisquare(np.bincount(drawn[:, 0])[2:]).pvalue > 0.01


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_checks_come_back_from_a_sorted_file_and_are_not_drawn_again(tmp_path, monkeypatch, ending):
    monkeypatch.chdir(tmp_path)
    path = saved(keeping(TRUTH[:30], 6).assign(kind_filled="ant"), tmp_path / "zoo.csv")
    done = run("pick", path, "--check", "-n", 10, "--target", "kind", "-o", f"checks.{ending}", "--json")
    rows, kind = json.loads(done.out)["picked"], {"xlsx": "excel"}.get(ending, ending)
    checks = open_sheet(f"checks.{ending}").cells.copy()
    assert list(checks) == [*TRUTH, "likewise_check", "likewise_row"]
    checks["kind"] = [None, *TRUTH["kind"][rows[1:8]], None, None]
    getattr(checks.sort_values("mass"), f"to_{kind}")(f"checks.{ending}", index=False)
    target = load_table(path, "kind", labels=f"checks.{ending}").target
    assert (target.checks.tolist(), target.skipped_checks.tolist()) == (sorted(rows[1:8]), rows[:1])
    more = likewise.pick(path, 20, "kind", check=True, labels=f"checks.{ending}")
    assert sorted([*rows, *more.rows]) == list(range(6, 30))
    assert "The others were drawn before" in more.summary.headline


def test_skipped_checks_are_no_likelier_to_return_when_the_answers_were_typed_into_the_table():
    table = pd.DataFrame({"x": np.arange(2000) / 7, "kind": None})
    first = likewise.pick(table, 40, "kind", check=True).rows
    table.loc[first[::2], "kind"] = "ant"
    second = likewise.pick(table, 40, "kind", check=True).rows
    assert np.count_nonzero(np.abs(second[:, None] - first).min(axis=1) <= 2) < 12


def test_a_check_shows_neither_of_an_entitys_two_labels():
    table = pd.DataFrame({"name": [*range(300), 0], "kind": ["ant", "bee"] * 150 + ["bee"]})
    assert likewise.pick(table, 5, "kind", id="name", check=True).table["kind"].isna().tolist() == [True]


@pytest.mark.parametrize("option", [{"strategy": "margin"}, {"graph": "neighbours"}])
def test_checks_take_no_strategy(option):
    with pytest.raises(likewise.InputError, match="--check draws rows at random"):
        likewise.pick(TRUTH, check=True, **option)
