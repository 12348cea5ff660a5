import numpy as np
import pytest
from scipy.stats import chi2_contingency, norm
from sklearn.linear_model import LogisticRegression, Ridge

from likewise.features.encoders import Points
from likewise.methods.learners.ridge import fit_ridge
from likewise.methods.platt import Platt
from likewise.methods.shift import priors, support
from likewise.methods.shift.domain import Domain
from likewise.methods.validation import Folds
from likewise.table.target import Target


def test_blocked_ridge_scores_a_fold_by_the_other_rows_alone():
    rng = np.random.default_rng(0)
    features, target = rng.normal(size=(40, 3)).astype(np.float32), Target.numbered(rng.integers(2, size=40), 2)
    _, scores = fit_ridge(Points.of(features), Folds(target, (np.arange(10),), blocked=True), 0.3)
    rest = target.take(slice(10, None))
    literal = Ridge(0.3 * features[10:].var(axis=0).sum()).fit(features[10:], rest.one_hot() - rest.priors)
    assert scores == pytest.approx(literal.predict(features[:10]), abs=1e-4)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.8])
def test_em_finds_the_priors_of_two_normal_classes(share):
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) + 2 * (rng.random(5000) < share)
    densities = np.column_stack([norm.pdf(values), norm.pdf(values, 2)])
    found = priors.likeliest_priors(densities / densities.sum(axis=1, keepdims=True), np.array([0.5, 0.5]))
    assert found[1] == pytest.approx(share, abs=0.03)


def test_differs_is_the_g_test():
    for labelled in range(12):
        g = chi2_contingency([[labelled, 40 - labelled], [250, 250]], correction=False, lambda_=0).statistic
        assert support.differs(labelled, 40, 250, 500) == (g / 2 > support.EVIDENCE)


def test_the_foreign_share_of_a_mixture():
    rng = np.random.default_rng(0)
    mixture = rng.normal(size=5000) - 6 * (rng.random(5000) < 0.7)
    assert Domain(None, rng.normal(size=2000), mixture).foreign_share == pytest.approx(0.7, abs=0.03)


def test_platt_scaling_is_logistic_regression_on_the_log_odds_and_never_raises():
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-1, 5, 2000)
    right, confidence = rng.random(2000) < 1 / (1 + np.exp(-0.5 * log_odds)), 1 / (1 + np.exp(-log_odds))
    literal = LogisticRegression(C=1e6).fit(log_odds[:, None], right).predict_proba(log_odds[:, None])[:, 1]
    assert Platt.fit(confidence, right, 1e6).apply(confidence) == pytest.approx(
        np.minimum(literal, confidence), abs=2e-3
    )
