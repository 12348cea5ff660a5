import pickle
import re
from dataclasses import replace

import pandas as pd
import pytest
from running import run
from tables import animals, keeping, links_within_classes, named, noise, saved, tickets

import likewise
from likewise.catalog import GRAPHS, LABEL_METHODS, PICK_STRATEGIES
from likewise.jobs.evaluate import Evaluated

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


@pytest.fixture(scope="module")
def evaluated():
    return likewise.evaluate(animals(60), "kind", method="poisson", strategy="degree", budgets=10, repeats=1)


def findings(evaluated, budgets=(20, 40), repeats=(0, 0, 0), **changed):
    """The advice on these accuracies in percent, one for each budget. `repeats` are added to those of auto."""
    contests = {
        "method": {"auto": [70, 80], "commonest class": [30, 30]},
        "graph": {"hypergraph": [60, 70]},
        "strategy": {"random": [70, 80]},
    }
    lines = [
        (contest, name, labels, repeat, 100, (percent + shift * (name == "auto")) / 100)
        for contest, named_curves in contests.items()
        for name, curve in (named_curves | changed.get(contest, {})).items()
        for labels, percent in zip(budgets, curve, strict=True)
        for repeat, shift in enumerate(repeats)
    ]
    scores = pd.DataFrame(lines, columns=["contest", "contender", "labels", "repeat", "held_out", "accuracy"])
    return Evaluated(evaluated.source, replace(evaluated.evaluation, scores=scores)).summary.facts["findings"]


@pytest.mark.parametrize(
    ("budgets", "curve", "ending"),
    [
        ((20, 40), [88.6, 99], "rose by 10.4 points to 99.0%, which leaves only 1.0 points to gain."),
        ((20, 40), [100, 100], "stayed at 100.0%, which leaves nothing to gain."),
        ((20, 80), [60, 70], "rose by 10.0 points to 70.0%. Going on to 160 labels may add about 5 points."),
        ((20, 40), [70, 94], "rose by 24.0 points to 94.0%. Going on to 80 labels may add about 3 points."),
        ((20, 640), [70, 74], "to 74.0%, which is less than a point for each doubling of the labels."),
        ((20, 40), [80, 77], "fell by 3.0 points to 77.0%: the added labels did not help."),
    ],
)
def test_the_advice_on_more_labels_follows_the_curve(evaluated, budgets, curve, ending):
    assert findings(evaluated, budgets, method={"auto": curve})[-1].endswith(ending)


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        ({"method": {"kaog": [50, 90]}}, "5.0 points behind auto on average; at 40 labels it is 10.0 ahead."),
        ({"method": {"kaog": [80, 90]}}, "Label with kaog: from 40 labels it gets 90.0% right"),
        ({"method": {"kaog": [80, 90]}, "repeats": [0]}, "10.0 points ahead of auto on average, which one repeat"),
        ({"method": {"commonest class": [79, 79]}}, "no method does much better than a guess: the best, auto, gets 80"),
        ({"method": {"auto": [99, 100], "commonest class": [98.5, 98.5]}}, "Label with auto"),
        ({"method": {"auto": [70, 29], "kaog": [30, 50]}}, "Do not rely on auto"),
        ({"graph": {"links": [40, 72]}}, "9.0 points ahead of links on average; at 40 labels it is 2.0 behind."),
        ({"graph": {"links": [80, 90]}, "repeats": [0]}, "is 20.0 points ahead of hypergraph on average, which one"),
        ({"strategy": {"auto": [60, 80]}}, "the best of them, auto, is 5.0 points behind random on average."),
        (
            {"strategy": {"auto": [76, 86], "margin": [74, 84]}, "repeats": [-15, 0, 15]},
            "Pick rows with margin: it is 4.0 points ahead of random on average. "
            "The strategy auto is 2.0 points ahead of margin on average, which may be chance.",
        ),
        (
            {"strategy": {"auto": [70, 80], "scarcity-boost (uses the answers)": [90, 90]}},
            "No strategy that works without the answers is shown to beat random rows",
        ),
    ],
)
def test_the_advice_agrees_with_the_table(evaluated, scores, said):
    assert said in " ".join(findings(evaluated, **scores))


def test_every_name_is_explained_as_in_the_help(evaluated):
    meanings = [LABEL_METHODS[name] for name in ("poisson", "naive-bayes", "propagation")]
    meanings += [GRAPHS["hypergraph"], GRAPHS["neighbours"], PICK_STRATEGIES["degree"], PICK_STRATEGIES["random"]]
    for text in (repr(evaluated), evaluated.report):
        assert [meaning for meaning in meanings if meaning not in " ".join(text.split())] == []


def test_rows_that_are_left_out_are_counted(monkeypatch):
    monkeypatch.setattr("likewise.jobs.evaluate.MAX_ROWS", 40)
    monkeypatch.setattr("likewise.report.evaluate.MAX_LINES", 50)
    result = likewise.evaluate(keeping(animals(130), 30), "kind", method="poisson", **QUICK | {"budgets": 10})
    assert "A random 40 of the 100 unlabelled rows stand for the table." in result.summary.notes
    assert "A random 70 of the 130 rows" in result.report
    assert "a random 50 of 140" in result.report
