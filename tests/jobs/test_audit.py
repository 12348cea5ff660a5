import numpy as np
import pandas as pd
import pytest
from running import run
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from tables import KINDS, animals, keeping, links_within_classes, named, noise, saved

import likewise

TRUTH = animals(450)
WRONG = np.arange(450) % 10 == 0


def shifted(table, wrong):
    following = dict(zip(KINDS, np.roll(KINDS, 1), strict=True))
    return table.assign(kind=table["kind"].mask(wrong, table["kind"].map(following)))


def clusters(sizes, seed, apart=5.0, columns=5):
    """A normal cluster of each size, with unit variance."""
    rng, code = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    points = apart * rng.normal(size=(len(sizes), columns))[code] + rng.normal(size=(len(code), columns))
    return pd.DataFrame(points).add_prefix("x").assign(kind=[f"kind {at}" for at in code])


def outcomes(seed, rows=600):
    """What happened, by chance: the columns set the odds."""
    rng = np.random.default_rng(seed)
    deck, age = rng.integers(6, size=rows), rng.uniform(1, 70, rows).round()
    lived = rng.random(rows) < np.array([0.95, 0.9, 0.5, 0.35, 0.15, 0.1])[deck]
    return pd.DataFrame({"deck": np.array(list("ABCDEF"))[deck], "age": age, "kind": np.where(lived, "lived", "died")})


def rodents(seed, odd_rows, odd_kg, name="moose", rats=40):
    """Mice, rats, and some last rows of this name and weight."""
    rng, counts = np.random.default_rng(seed), [80, rats, odd_rows]
    kg = np.repeat([0.02, 0.3, odd_kg], counts) * rng.lognormal(0, 0.15, sum(counts))
    return pd.DataFrame(
        {"kg": kg, "age": rng.uniform(0, 2, len(kg)), "kind": np.repeat(["mouse", "rat", name], counts)}
    )


def test_wrong_labels_are_flagged_with_the_right_ones():
    found = likewise.audit(shifted(TRUTH, WRONG), "kind")
    assert f1_score(WRONG, found.flagged) > 0.9
    assert np.mean(found.suggested == TRUTH["kind"]) > 0.98
    assert found.wrong_share == pytest.approx(0.1, abs=0.03)
    low, high = found.wrong_share_range
    assert 0.04 < low < 0.1 < high < 0.17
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


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("sizes", "apart", "most"),
    [([3] * 100, 2.0, 3), ([60] * 3 + [1] * 20 + [2] * 10, 5.0, 0), ([4, 3, 2, 1] * 4, 1.5, 1)],
    ids=["classes of three", "a long tail", "forty labels"],
)
def test_right_labels_of_small_classes_are_spared(sizes, apart, most, seed):
    found = likewise.audit(clusters(sizes, seed, apart), "kind")
    assert found.flagged.sum() <= most
    assert found.suspicion.mean() < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_wrong_labels_are_found_among_small_classes(seed):
    truth = clusters([5] * 40, seed)
    wrong = np.arange(200) % 15 == 0
    table = truth.assign(kind=truth["kind"].mask(wrong, np.roll(truth["kind"], 35)))
    assert f1_score(wrong, likewise.audit(table, "kind").flagged) > 0.8


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("rows", "rats", "name"), [(1, 0, "moose"), (2, 40, "moose"), (30, 40, "mo-use")])
def test_the_columns_decide_whether_a_near_spelling_is_a_class(rows, rats, name, seed):
    assert not likewise.audit(rodents(seed, rows, 400, name, rats), "kind").flagged[-rows:].any()
    found = likewise.audit(rodents(seed, rows, 0.02, name, rats), "kind")
    assert set(found.suspects[:rows]) == set(range(80 + rats, 80 + rats + rows))
    assert set(found.suggested[-rows:]) == {"mouse"}


@pytest.mark.parametrize("seed", range(3))
def test_chance_is_not_reported_as_error(seed):
    found = likewise.audit(outcomes(seed), "kind")
    assert found.wrong_share_range[0] == 0
    assert "perhaps none" in found.summary.headline
    assert found.suspicion.max() < 0.9


def test_noisy_labels_of_overlapping_classes_are_flagged_with_chances_that_hold():
    stated, wrongs = [], []
    for seed in range(3):
        wrong = np.random.default_rng(seed).random(450) < 0.25
        found = likewise.audit(shifted(animals(450, seed, spread=2.5), wrong), "kind")
        assert f1_score(wrong, found.flagged) > 0.85 * average_precision_score(wrong, found.suspicion)
        assert found.wrong_share_range[0] <= wrong.mean() <= found.wrong_share_range[1]
        stated.append(found.suspicion[found.flagged])
        wrongs.append(wrong[found.flagged])
    assert np.concatenate(stated).mean() == pytest.approx(np.concatenate(wrongs).mean(), abs=0.1)
