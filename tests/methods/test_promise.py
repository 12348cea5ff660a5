from bisect import bisect_left

import numpy as np
import pytest

from likewise.methods import promise as module
from likewise.methods.promise import certified, log_likelihood_ratio, promise


def answered(confidence, right, precision=0.95, unlabelled=None):
    return promise(confidence, right, np.zeros(len(right), bool), precision, unlabelled)


def tied(checks, errors=0, precision=0.95):
    return answered(np.ones(checks), np.arange(checks) >= errors, precision)


def calibrated(rng, rows):
    confidence = 1 - 0.3 * rng.random(rows) ** 6
    return confidence, rng.random(rows) < confidence


@pytest.fixture
def thresholds_only(monkeypatch):
    monkeypatch.setattr(module, "_more_needed", lambda *_: None)


def test_the_likelihood_ratio_on_paper():
    # An error rate of 0.1 against 0.2, with one error in three.
    assert np.exp(log_likelihood_ratio(3, 1, 0.8, 0.5)) == pytest.approx(0.1 * 0.9**2 / (0.2 * 0.8**2))


def test_a_sequence_ends_at_its_first_failure_but_a_later_start_goes_on():
    log_wealth = np.log([30, 11, 2, 19, 19, 5])
    assert certified(log_wealth, np.array([1, 0, 0, 0, 0, 0])).tolist() == [1, 1, 0, 0, 0, 0]
    # The sums are 15, 5.5, 1, 1 + 9.5, 1 + 9.5 and 1 + 2.5.
    assert certified(log_wealth, np.array([0.5, 0, 0, 0.5, 0, 0])).tolist() == [1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize(("precision", "horizon"), [(0.5, 300), (0.95, 3000)])
def test_the_exact_risk_of_looking_after_every_answer(thresholds_only, precision, horizon):
    errors = np.arange(round(horizon * (1 - precision)))
    enough = [
        bisect_left(range(horizon + 1), True, k, key=lambda n: tied(n, k, precision).threshold <= 1) for k in errors
    ]
    unpromised = np.eye(len(errors))[0]  # the probability of each count of errors, with no promise so far
    risk = 0
    for checks in range(1, horizon + 1):
        unpromised = np.convolve(unpromised, [precision, 1 - precision])[:-1]
        promised = np.less_equal(enough, checks)
        risk, unpromised = risk + unpromised[promised].sum(), unpromised * ~promised
    assert 0.06 < risk <= 0.1


@pytest.mark.parametrize("slope", [0, 1], ids=["flat errors", "rising errors"])
def test_stopping_at_the_first_false_promise(thresholds_only, slope):
    """Confidences are uniform from 0.9 to 1. The error rate is just over 5% throughout, or from 0.95 down."""
    rng, broken = np.random.default_rng(0), []
    for _ in range(100):
        confidence = rng.uniform(0.9, 1, 1000)
        right = rng.random(1000) > (0.0501 * (1 - confidence) / 0.025 if slope else 0.0501)
        looks = np.flatnonzero(~right)  # the evidence peaks just before each error
        broken.append(any(answered(confidence[:n], right[:n]).threshold <= (0.95 if slope else 1) for n in looks))
    assert np.mean(broken) <= 0.1


def test_most_of_a_calibrated_table_is_filled():
    rng = np.random.default_rng(0)
    rows = calibrated(rng, 5000)[0]
    filled = [rows >= answered(*calibrated(rng, 200), unlabelled=rows).threshold for _ in range(30)]
    assert np.mean(filled) > 0.65


def test_the_order_of_the_checks_does_not_matter():
    rng = np.random.default_rng(0)
    for checks in (30, 200, 900):
        confidence, right = calibrated(rng, checks)
        confidence, order = confidence.round(2), np.argsort(right)
        assert answered(confidence, right) == answered(confidence[order], right[order])


def test_tied_checks_stand_or_fall_together():
    confidence = np.repeat(np.float32([0.99, 0.9]), [100, 100])
    assert 0.9 < answered(confidence, np.arange(200) < 180).threshold <= 0.99
    assert answered(np.ones(200), np.arange(200) < 180).threshold == np.inf


def test_a_skipped_check_counts_as_wrong():
    result = promise(np.ones(100), np.ones(100, bool), np.arange(100) < 4, 0.95)
    assert (result.threshold, result.checks, result.skipped) == (np.inf, 100, 4)
    assert result.more_needed == tied(100, 4).more_needed


def test_a_model_that_misjudges_itself_still_gets_a_promise():
    modest = np.full(60, 0.6)
    assert answered(modest, np.ones(60, bool), unlabelled=modest).threshold <= 0.6
    boastful = np.repeat([0.9999, 0.99], 300)
    assert 0.99 < answered(boastful, np.arange(600) < 500).threshold <= 0.9999


def test_many_checks_show_a_narrow_margin():
    assert tied(8000, 320).threshold == 0


@pytest.mark.parametrize("precision", [1e-9, 0.1, 0.5, 0.9, 0.95, 0.999])
def test_without_checks_it_asks_for_the_fewest_that_can_do(precision):
    needed = tied(0, 0, precision).more_needed
    binomial = np.log(0.1) / np.log(precision)
    assert binomial <= needed <= 1.3 * binomial + 1
    assert tied(needed - 1, 0, precision).more_needed == 1
    assert tied(needed, 0, precision).more_needed == 0


def test_the_checks_asked_for_suffice_at_the_rate_seen():
    total = 100 + tied(100, 2).more_needed
    assert tied(total, 2).threshold <= 1
    assert tied(round(total * 1.1), round(total * 0.02)).threshold <= 1


def test_more_checks_are_not_asked_for_when_errors_are_too_many():
    assert tied(200, 14).more_needed is None
    assert tied(20, 5).more_needed is None
    assert tied(10, 1).more_needed > 56


@pytest.mark.parametrize("precision", [0, 1, 95, np.nan])
def test_an_impossible_precision_is_refused(precision):
    with pytest.raises(ValueError, match="between 0 and 1"):
        tied(10, 0, precision)
