"""Case is set aside, unless it carries the meaning."""

import numpy as np
import pandas as pd
import pytest
from running import run

import likewise
from likewise.table.table import load_table


def table(spellings, differ, each=20):
    """With `differ`, each spelling has doses of its own."""
    codes = np.tile(np.arange(len(spellings)), each)
    centres = codes if differ else pd.factorize(np.char.lower(spellings))[0][codes]
    doses = 10 * centres + np.random.default_rng(0).normal(size=len(codes))
    return pd.DataFrame({"dose": doses.round(2), "y": np.array(spellings)[codes]})


@pytest.mark.parametrize(
    ("spellings", "differ", "count"),
    [
        ("AA Aa aa", False, 3),
        ("AA Aa aa unknown", False, 4),
        ("AA Aa aa BB", True, 4),
        ("Polish polish Czech", True, 3),
        ("M m F f", False, 2),
        ("Spam spam ham", False, 2),
        ("Spam spam Ham ham", True, 2),
    ],
)
def test_classes_and_categories_stay_apart_if_their_rows_differ_or_nothing_else_is_left(spellings, differ, count):
    frame = table(spellings.split(), differ)
    assert load_table(frame, "y").target.n_classes == len(load_table(frame).schema["y"].levels) == count


def test_genotypes_are_labelled_saved_and_left_alone_by_clean(tmp_path):
    truth = table(["AA", "Aa", "aa"], True)
    frame = truth.assign(y=truth["y"].where(truth.index < 18))
    assert likewise.label(frame, "y").labels.tolist() == truth["y"].tolist()
    likewise.train(frame, "y").save(tmp_path / "m")
    assert likewise.load(tmp_path / "m").predict(frame).predicted.tolist() == truth["y"].tolist()
    assert likewise.clean(truth).changes.empty


def test_answers_and_a_list_of_classes_keep_their_case():
    truth = table(["AA", "Aa", "aa"], True).assign(id=range(60))
    assert load_table(truth.drop(columns="y"), "y", id="id", labels=truth[:6]).target.classes == ("AA", "Aa", "aa")
    few = truth.assign(y=truth["y"].where(truth.index < 2))
    assert load_table(few, "y", classes=["AA", "Aa", "aa"]).target.counts.tolist() == [1, 1, 0]


def test_each_merge_is_named():
    frame = pd.DataFrame({"site": ["Bath"] * 9 + ["BATH", "York", "York"], "y": ["oak"] * 9 + ["Oak", "fir", "fir"]})
    assert load_table(frame, "y").notes == (
        "Spellings of one class in y: 'Oak' (1) as 'oak'. If they differ, name each with --class.",
        "Spellings of one value in site: 'BATH' (1) as 'Bath'.",
    )


@pytest.mark.parametrize(
    ("spellings", "options", "classes"),
    [("AA Aa aa", [], 3), ("Co CO Fe", [], 2), ("Co CO Fe", ["--class", "Co", "--class", "CO"], 3)],
)
def test_a_stream_keeps_genotypes_and_listed_classes_apart_and_names_a_merge(spellings, options, classes, tmp_path):
    table(spellings.split(), True).to_csv(tmp_path / "t.csv", index=False)
    done = run("stream", tmp_path / "t.csv", "--target", "y", "-o", tmp_path / "out.csv", *options)
    assert pd.read_csv(tmp_path / "out.csv")["likewise_predicted"].nunique() == classes
    assert ("'CO' as 'Co'" in done.err) == (classes == 2)
