"""The least confidence above which random checks show that enough rows are right, however often one looks.

Learn then Test (Angelopoulos et al., 2021) tests thresholds in a fixed sequence, from strict to lax. Here each test is
a test martingale (Waudby-Smith and Ramdas, 2024), which by Ville's inequality is valid at any stopping time.
Only counts enter, so the order of the checks does not matter.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from likewise.arrays import Array

# The promise may be broken this often.
RISK = 0.1
# The thresholds, from strict to lax: the log odds of the error that a confidence claims, less those of the error
# allowed. They must not depend on the checks. The last one accepts every row.
LOG_ODDS = np.append(np.arange(-96, 97) / 16, np.inf)
# The sequence starts here (a confidence of 0.98 for 95%). Stricter leaves too few checks, and laxer too many errors.
START = -1.0
# It starts later where fewer than this share of the rows are so confident.
MIN_START_SHARE = 0.3
# This part of the risk is spread over other starts, for a model that misjudges its own errors.
RESERVE = 0.05
# Each test bets on an error rate, as a share of that allowed: near 0 for strict thresholds, and this for lax ones.
LAX_BET = 0.45
# A small stake on a rate nearer the allowed one lets thousands of checks show a narrow margin.
NARROW_BET, NARROW_STAKE = 0.75, 0.05
# Nobody wants to be asked for more checks than this, or than would hold so many allowed errors.
MAX_MORE_CHECKS, MAX_MORE_ERRORS = 1000, 50


@dataclass(frozen=True)
class Promise:
    """Of the rows whose confidence is at least `threshold`, a share of `precision` or more is right.

    The `checks` include the `skipped` ones. Where nothing can be promised the threshold is infinite, and `more_needed`
    is about how many more checks it takes, or None if they are unlikely to help. Otherwise it is 0.
    """

    precision: float
    threshold: float
    checks: int
    skipped: int
    more_needed: int | None


def promise(
    confidence: Array, right: Array, skipped: Array, precision: float, unlabelled: Array | None = None
) -> Promise:
    """From each check's confidence without its own label, and whether that prediction was right. A skipped one is not.

    `unlabelled` holds the confidences of the unlabelled rows, or of a random sample. They only choose the start.
    """
    if not 0 < precision < 1:
        raise ValueError(f"The precision must lie strictly between 0 and 1, not {precision}.")
    thresholds = expit(logit(precision) - LOG_ODDS)
    confidence, wrong = np.asarray(confidence, float), ~np.asarray(right, bool) | np.asarray(skipped, bool)
    accepted, errors = _count_from(confidence, thresholds), _count_from(confidence[wrong], thresholds)
    starts = start_weights(thresholds, unlabelled if len(confidence) else None)
    shown = certified(log_wealth(accepted, errors, precision), starts)
    return Promise(
        precision,
        float(thresholds[shown].min(initial=np.inf)),
        len(confidence),
        int(np.count_nonzero(skipped)),
        0 if shown.any() else _more_needed(accepted, errors, precision, starts),
    )


def start_weights(thresholds: Array, unlabelled: Array | None) -> Array:
    """The share of the risk with which a sequence starts at each threshold."""
    allowed = LOG_ODDS >= START
    if unlabelled is not None:
        allowed &= _count_from(unlabelled, thresholds) >= MIN_START_SHARE * len(unlabelled)
    others = np.isin(LOG_ODDS, [-4, -3, -2, -1, 0, 1, np.inf])
    weights = RESERVE * others / others.sum()
    weights[allowed.argmax()] += 1 - RESERVE
    return np.asarray(weights)


def log_wealth(accepted: Array, errors: Array, precision: float) -> Array:
    """For each threshold, the log of a supermartingale in the checks if under `precision` of its rows are right.

    It mixes two likelihood ratios, bet^errors × ((1 − bet × (1 − precision)) / precision)^(accepted − errors).
    """
    bets = np.array([LAX_BET * expit(LOG_ODDS - START), np.full(len(LOG_ODDS), NARROW_BET)])
    ratios = errors * np.log(bets) + (accepted - errors) * (np.log1p(-bets * (1 - precision)) - np.log(precision))
    return np.asarray(np.logaddexp(np.log1p(-NARROW_STAKE) + ratios[0], np.log(NARROW_STAKE) + ratios[1]))


def certified(log_wealth: Array, starts: Array) -> Array:
    """The thresholds t at which Σ over s ≤ t of starts[s] × min(wealth[s], …, wealth[t]) reaches 1 / RISK.

    At any t that falls short of the precision, this is at most Σ starts[s] × wealth[the first from s on that falls
    short]. That is a single supermartingale, so it ever reaches 1 / RISK with a probability of at most RISK.
    """
    evidence = np.full(len(starts), -np.inf)
    for start in np.flatnonzero(starts):
        least = np.minimum.accumulate(log_wealth[start:])
        evidence[start:] = np.logaddexp(evidence[start:], np.log(starts[start]) + least)
    return np.asarray(evidence >= -np.log(RISK))


def _more_needed(accepted: Array, errors: Array, precision: float, starts: Array) -> int | None:
    """The fewest further checks that certify a threshold, if they are like those so far."""
    checks = int(accepted[-1])
    # Both rates lean to the best case while checks are few, so that one early error is not the end.
    share, error_rate = (accepted + 1) / (checks + 1), errors / (accepted + 1 / (1 - precision))

    def suffice(more: int) -> bool:
        wealth = log_wealth(accepted + more * share, errors + more * share * error_rate, precision)
        return bool(certified(wealth, starts).any())

    most = max(MAX_MORE_CHECKS, round(MAX_MORE_ERRORS / (1 - precision)), checks)
    return bisect_left(range(most), True, key=suffice) if suffice(most) else None


def _count_from(confidence: Array, thresholds: Array) -> Array:
    return np.asarray(len(confidence) - np.searchsorted(np.sort(confidence), thresholds))
