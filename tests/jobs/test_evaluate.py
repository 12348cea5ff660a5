import pickle
import re

import pandas as pd
import pytest
from running import run
from tables import animals, links_within_classes, named, noise, saved, tickets

import likewise

QUICK = {"strategy": "random", "budgets": [10, 30], "repeats": 2}


def means(scores, contest):
    return scores[scores["contest"] == contest].groupby("contender")["accuracy"].mean()


def test_methods_stand_beside_the_baselines():
    found = means(likewise.evaluate(animals(150), "kind", method="poisson", **QUICK).scores, "method")
    assert found["poisson"] > 0.9
    assert found["naive-bayes"] > 0.7
    assert found["commonest class"] == pytest.approx(1 / 3, abs=0.08)


def test_links_beat_the_hypergraph_where_only_they_tell():
    table = named(noise(150))
    scores = likewise.evaluate(
        table, "kind", method="propagation", id="name", links=links_within_classes(table), **QUICK
    )
    found = means(scores.scores, "graph")
    assert found.filter(like="links").min() > 0.85 > 0.5 > found.filter(like="hypergraph").max()


def test_an_entity_is_never_on_both_sides():
    table = pd.concat([named(noise(120))] * 5, ignore_index=True)
    assert means(likewise.evaluate(table, "kind", method="kaog", id="name", **QUICK).scores, "method")["kaog"] < 0.5


def test_one_class_against_the_rest():
    scores = likewise.evaluate(animals(150), "kind", method="poisson", one_vs_rest="BEE", **QUICK).scores
    assert means(scores, "method")["commonest class"] == pytest.approx(2 / 3, abs=0.05)


def test_the_report_needs_nothing_outside_itself_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = animals(90).replace({"kind": {"ant": "<script>$x^$</script>"}})
    options = ["--method", "poisson", "--strategy", "random", "--budget", 20, "--repeats", 2]
    assert run("evaluate", saved(table, tmp_path / "zoo.csv"), "--target", "kind", *options).status == 0
    page = (tmp_path / "zoo.evaluate.report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert not re.findall(r'(?:src|href)="(?!data:|#)', page)
    assert set(pd.read_csv("zoo.evaluate.csv")["contest"]) >= {"method", "strategy"}


def test_an_everyday_table_is_evaluated_and_its_result_can_be_pickled():
    result = likewise.evaluate(tickets(240), "team", method="poisson", strategy="margin", budgets=60, repeats=1)
    found = means(result.scores, "method")
    assert found["poisson"] > found["commonest class"] + 0.15
    unread = pickle.dumps(result)
    report, text = result.report, repr(result)
    for copy in map(pickle.loads, (unread, pickle.dumps(result))):
        pd.testing.assert_frame_equal(copy.table, result.table)
        assert (copy.report, repr(copy)) == (report, text)
