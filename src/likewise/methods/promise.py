"""The least confidence above which random checks show that enough rows are right, however often one looks.

Learn then Test (Angelopoulos et al., 2021) tests thresholds in a fixed sequence, from strict to lax. Here each test is
a test martingale (Waudby-Smith and Ramdas, 2024), which by Ville's inequality is valid at any stopping time.
Only counts enter, so the order of the checks does not matter.

The bound is exact for a model that is fixed before the checks are drawn. For one that is refitted on them it is
approximate, and too hopeful as far as their labels shaped their own confidences, as through a stack's weights.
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
STEP = 1 / 16
LOG_ODDS = np.append(np.arange(-6, 6, STEP), np.inf)
# The sequence starts here (a confidence of 0.98 for 95%). Stricter leaves too few checks, and laxer too many errors.
START = -1.0
# It starts later if fewer than this share of the rows are so confident, since their checks would be too few.
MIN_START_SHARE = 1 / 3
# This part of the risk is spread over other starts, for a model that misjudges its own errors.
RESERVE, RESERVE_STARTS = 0.02, (-4, -3, -2, -1, 0, 1, np.inf)
# Each test bets on an error rate, as a share of that allowed. Strict thresholds have few checks and few errors, so the
# bet rises along a logistic curve: from 0, through 0.19 at the start, to this.
LAX_BET, BET_MIDPOINT = 0.5, 0.5
# Small stakes on rates nearer the allowed one let many checks show a narrow margin.
SIDE_BETS, SIDE_STAKES = (0.5, 0.8), (0.03, 0.01)
# An error rate is projected from at least the checks that would hold this many allowed errors (60 for 95%), with the
# missing ones as right, so that one early error is not the end.
MIN_PROJECTED_ERRORS = 3
# Beyond this many more checks (for a high precision, as many as hold this many errors), better labels are cheaper.
MAX_MORE_CHECKS, MAX_MORE_ERRORS = 1000, 50
# The outlook is for so many more checks. In it, the error that the confidences claim counts as so many checks.
OUTLOOK_CHECKS, CLAIM_WEIGHT = (25, 50, 100, 200, 400, 800), 30


@dataclass(frozen=True)
class Promise:
    """Of the rows whose confidence is at least `threshold`, a share of `precision` or more is right.

    The `checks` include the `skipped` ones. Where nothing can be promised the threshold is infinite, and `more_needed`
    is about how many more checks it takes, or None if they are unlikely to help. Otherwise it is 0.
    `outlook` has the thresholds that so many more checks are expected to reach.
    """

    precision: float
    threshold: float
    checks: int
    skipped: int
    more_needed: int | None
    outlook: tuple[tuple[int, float], ...] = ()


def promise(
    confidence: Array, right: Array, skipped: Array, precision: float, unlabelled: Array | None = None
) -> Promise:
    """From each check's confidence without its own label, and whether that prediction was right. A skipped one is not.

    `unlabelled` holds the confidences of the unlabelled rows, or of a random sample. They choose where the
    sequence starts, and give the outlook.
    """
    if not 0 < precision < 1:
        raise ValueError(f"The precision must lie strictly between 0 and 1, not {precision}.")
    thresholds = expit(logit(precision) - LOG_ODDS)
    confidence, wrong = np.asarray(confidence, float), ~np.asarray(right, bool) | np.asarray(skipped, bool)
    accepted, errors = _count_from(confidence, thresholds), _count_from(confidence[wrong], thresholds)
    start = _start(thresholds, unlabelled if len(confidence) else None)
    shown = _shown(accepted, errors, precision, start)
    return Promise(
        precision,
        float(thresholds[shown].min(initial=np.inf)),
        len(confidence),
        int(np.count_nonzero(skipped)),
        0 if shown.any() else _more_needed(accepted, errors, precision, start),
        _outlook(accepted, errors, precision, unlabelled) if unlabelled is not None and len(unlabelled) else (),
    )


def log_likelihood_ratio(accepted: Array, errors: Array, precision: float, bet: Array | float) -> Array:
    """Of an error rate of bet × (1 − precision) to one of 1 − precision, given so many `errors` among the `accepted`.

    For a bet under 1, the ratio is a supermartingale in the checks whenever the true precision is no higher.
    """
    gain = np.log1p(-bet * (1 - precision)) - np.log(precision)
    return np.asarray(errors * np.log(bet) + (accepted - errors) * gain)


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


def _start(thresholds: Array, unlabelled: Array | None) -> int:
    allowed = LOG_ODDS >= START
    if unlabelled is not None:
        allowed &= _count_from(unlabelled, thresholds) >= MIN_START_SHARE * len(unlabelled)
    return int(allowed.argmax())


def _shown(accepted: Array, errors: Array, precision: float, start: int) -> Array:
    """The thresholds that these counts certify."""
    bets = LAX_BET * expit((np.arange(len(LOG_ODDS)) - start) * STEP - BET_MIDPOINT), *SIDE_BETS
    ratios = np.array([log_likelihood_ratio(accepted, errors, precision, bet) for bet in bets])
    log_wealth = np.logaddexp.reduce(np.log([1 - sum(SIDE_STAKES), *SIDE_STAKES])[:, None] + ratios)
    starts = np.zeros(len(LOG_ODDS))
    starts[np.searchsorted(LOG_ODDS, RESERVE_STARTS)] = RESERVE / len(RESERVE_STARTS)
    starts[start] += 1 - RESERVE
    return certified(log_wealth, starts)


def _outlook(accepted: Array, errors: Array, precision: float, unlabelled: Array) -> tuple[tuple[int, float], ...]:
    """Further checks fall as the `unlabelled` rows do, and err as those so far, shrunk to what confidences claim."""
    thresholds, surest = expit(logit(precision) - LOG_ODDS), np.sort(unlabelled)[::-1]
    rows, start = _count_from(unlabelled, thresholds), _start(thresholds, unlabelled)
    claimed = np.r_[0, np.cumsum(1 - surest)][rows] / rows.clip(1)
    share, rate = rows / len(unlabelled), (errors + CLAIM_WEIGHT * claimed) / (accepted + CLAIM_WEIGHT)
    shown = {
        more: _shown(accepted + more * share, errors + more * share * rate, precision, start) for more in OUTLOOK_CHECKS
    }
    return tuple((more, float(thresholds[mask].min())) for more, mask in shown.items() if mask.any())


def _more_needed(accepted: Array, errors: Array, precision: float, start: int) -> int | None:
    """The fewest further checks that certify a threshold, if they are like those so far."""
    checks = int(accepted[-1])
    share = (accepted + 1) / (checks + 1)  # with no checks yet, every row may be confident
    error_rate = errors / np.maximum(accepted, MIN_PROJECTED_ERRORS / (1 - precision))

    def suffice(more: int) -> bool:
        return bool(_shown(accepted + more * share, errors + more * share * error_rate, precision, start).any())

    most = max(MAX_MORE_CHECKS, round(MAX_MORE_ERRORS / (1 - precision)), checks)
    return bisect_left(range(most), True, key=suffice) if suffice(most) else None


def _count_from(confidence: Array, thresholds: Array) -> Array:
    return np.asarray(len(confidence) - np.searchsorted(np.sort(confidence), thresholds))
