import numpy as np
import pytest

from likewise.methods.shares import unlabelled_counts

MODELS = {
    "blind": lambda rng, members, share: np.full(len(members), 0.001),
    "prior": lambda rng, members, share: np.full(len(members), share),
    "finds half": lambda rng, members, share: np.where(members & (rng.random(len(members)) < 0.5), 0.95, 0.002),
    "overconfident": lambda rng, members, share: np.where(members ^ (rng.random(len(members)) < 0.1), 0.99, 0.01),
}


def draw(rng, model, share, rows):
    members = rng.random(rows) < share
    probability = MODELS[model](rng, members, share)
    return members.astype(int), np.c_[1 - probability, probability]


def test_the_prediction_is_corrected_by_the_checks_mean_residual():
    probabilities = np.array([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4], [0.1, 0.9]])
    counts = unlabelled_counts(np.array([70.0, 30.0]), 100, np.array([0, 0, 1, 1]), probabilities)
    # The second class: (−0.1 − 0.2 + 0.6 + 0.1) / 4 = 0.1 a row.
    assert counts.value == pytest.approx([60, 40])


def test_with_many_checks_the_range_is_the_normal_one():
    rng, rows = np.random.default_rng(0), 200_000
    codes, probabilities = draw(rng, "overconfident", 0.3, 20_000)
    counts = unlabelled_counts(draw(rng, "overconfident", 0.3, rows)[1].sum(axis=0), rows, codes, probabilities)
    margin = 1.645 * rows * np.std(codes - probabilities[:, 1]) * np.sqrt(1 / len(codes) + 1 / rows)
    assert counts.high - counts.value == pytest.approx(margin, rel=0.03)
    assert counts.value - counts.low == pytest.approx(margin, rel=0.03)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("checks", "share", "rows"), [(10, 0.25, 1000), (30, 0.07, 1000), (200, 0.01, 3000), (200, 0.4, 1000), (50, 0.3, 5)]
)
def test_the_range_holds(model, checks, share, rows):
    rng, held = np.random.default_rng(0), []
    for _ in range(250):
        truth, probabilities = draw(rng, model, share, rows)
        counts = unlabelled_counts(probabilities.sum(axis=0), rows, *draw(rng, model, share, checks))
        held.append(counts.low[1] <= truth.sum() <= counts.high[1])
    assert np.mean(held) >= 0.86  # 90%, less two standard errors


def test_the_range_holds_when_the_skipped_checks_are_the_models_errors():
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        truth, probabilities = draw(rng, "finds half", 0.3, 2000)
        codes, checks = draw(rng, "finds half", 0.3, 200)
        answered = checks.argmax(axis=1) == codes
        counts = unlabelled_counts(probabilities.sum(axis=0), 2000, codes[answered], checks[answered], sum(~answered))
        held.append(counts.low[1] <= truth.sum() <= counts.high[1])
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("seed", range(20))
def test_the_counts_are_possible(seed):
    rng = np.random.default_rng(seed)
    classes, rows, checks = rng.integers(1, 30), rng.choice([1, 7, 5000]), rng.choice([0, 1, 3, 40])
    predicted = rng.dirichlet(np.full(classes, 0.2), rows).astype(np.float32).sum(axis=0)
    codes, probabilities = rng.integers(classes, size=checks), rng.dirichlet(np.full(classes, 0.2), checks)
    counts = unlabelled_counts(predicted, rows, codes, probabilities, seed % 3)
    assert counts.value.sum() == pytest.approx(rows)
    ordered = [np.zeros(classes), counts.low, counts.value, counts.high, np.full(classes, rows)]
    assert (np.diff(ordered, axis=0) >= -1e-9).all()


def test_a_labelled_table_has_nothing_to_count():
    counts = unlabelled_counts(np.zeros(2), 0, np.array([0, 1]), np.full((2, 2), 0.5))
    assert counts.low.tolist() == counts.value.tolist() == counts.high.tolist() == [0, 0]


def test_without_checks_anything_is_possible():
    counts = unlabelled_counts(np.array([7.0, 3.0]), 10, np.zeros(0, int), np.zeros((0, 2)))
    assert (counts.low.tolist(), counts.value.tolist(), counts.high.tolist()) == ([0, 0], [7, 3], [10, 10])
