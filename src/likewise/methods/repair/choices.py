"""Predicting a category: several kinds of evidence, pooled in logs with weights fitted on known cells.

The chances are over slots. A column with few levels has a slot for each. With many, each row has slots for the levels
of its mates and nearest neighbours, and a last one for all the others, so that time does not grow with the levels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from likewise.arrays import Array
from likewise.methods.repair.nearby import NARROW
from likewise.methods.repair.witnesses import Belief, Testimony, Witnesses

# The penalty of the ridge on indicators, in rows.
RIDGE = 10.0
# These bring the graph's and the ridge's evidence to the scale of log odds, which is where the weights start.
GRAPH_SCALE, RIDGE_SCALE = 2, 4
# A level that no neighbour has keeps this share of its prior.
UNVOTED = 0.05
# The share of wrong cells that the pool is given counts as much as this many rows.
RATE_ROWS = 200
# Rows beyond these would not change a handful of weights.
MOST_POOLED = 2000
# Even a table that is taken as right has this share of wrong cells, so that one of them cannot swing the weights.
LEAST_RATE = 1e-4


@dataclass(frozen=True)
class Rates:
    """The shares of cells that hold any level at all, and another row's level. By default next to none."""

    stray: float = LEAST_RATE
    borrowed: float = 0.0


@dataclass(frozen=True, eq=False)
class IndicatorRidge:
    """Least squares from the scores to an indicator for each level."""

    inverse: Array
    slopes: Array
    codes: Array

    @classmethod
    def fit(cls, witnesses: Witnesses) -> Self:
        known = (witnesses.donors.lit[:, witnesses.star.partners] >= 0)[witnesses.lenders][:, witnesses.owners]
        points, codes = _with_intercept(witnesses.scores * known), witnesses.values.astype(np.intp)
        inverse = np.linalg.inv((points.T @ points).astype(float) + RIDGE * np.eye(points.shape[1])).astype(np.float32)
        indicators = (codes[:, None] == np.arange(len(witnesses.variable.counts))).astype(np.float32)
        return cls(inverse, inverse @ (points.T @ indicators), codes)

    def predict(self, scores: Array, own: Array) -> Array:
        """Rows × levels; a lender's is exactly that of a fit without it."""
        points, lenders = _with_intercept(scores), np.flatnonzero(own >= 0)
        predicted = points @ self.slopes
        leverage = ((points[lenders] @ self.inverse) * points[lenders]).sum(axis=1).clip(max=0.999)
        predicted[lenders, self.codes[own[lenders]]] -= leverage
        predicted[lenders] /= 1 - leverage[:, None]
        return np.asarray(predicted.clip(-1, 2))


def _with_intercept(scores: Array) -> Array:
    """A large constant, so that the penalty barely touches it."""
    return np.column_stack([scores, np.full(len(scores), 10, np.float32)])


@dataclass(frozen=True, eq=False)
class Ballot:
    """`levels` is slots × rows (-1 for all others), and `terms` kinds × slots × rows, the log prior first.

    The level shown is in `slot`, and has the share `within` of that slot's prior.
    """

    levels: Array
    terms: Array
    slot: Array
    within: Array

    def chances(self, weights: Array) -> Array:
        """Slots × rows. The weights are those of the terms, then one offset a slot."""
        kinds = len(self.terms)
        logs = np.tensordot(weights[:kinds].astype(self.terms.dtype), self.terms, 1) + weights[kinds:, None]
        chances = np.exp(logs - logs.max(axis=0))
        return np.asarray(chances / chances.sum(axis=0))


def _ballot(witnesses: Witnesses, ridge: IndicatorRidge | None, heard: Testimony, shown: Array) -> Ballot:
    counts, rows = witnesses.variable.counts, np.arange(len(shown))
    code = np.nan_to_num(shown, nan=-1).astype(np.intp)
    voters = []
    if nearby := heard.nearby:
        lent = witnesses.values.astype(np.int32)[nearby.found]
        voters += [(lent, nearby.narrow), (lent, nearby.wide)]
    if heard.lent is not None:
        mated = ~np.isnan(heard.lent)
        voters.append((np.where(mated, heard.lent, 0).astype(np.int32), mated / (mated.sum(axis=1, keepdims=True) + 1)))

    if ridge:
        levels, slot, within = np.tile(np.arange(len(counts))[:, None], len(rows)), code, np.ones(len(rows))
        prior = (counts[:, None] + 0.5 - (levels == code)) / (counts.sum() + len(counts) / 2 - (code >= 0))
        graph = heard.evidence.T[witnesses.variable.level_vertices]
        terms = [GRAPH_SCALE * graph, RIDGE_SCALE * ridge.predict(heard.scores, heard.own).T]
        places = [(lent * len(rows) + rows[:, None]).ravel() for lent, _ in voters]
        votes = [
            np.bincount(place, weights.ravel(), levels.size).reshape(levels.shape)
            for place, (_, weights) in zip(places, voters, strict=True)
        ]
    else:
        named = np.vstack([*(lent.T[:NARROW] for lent, _ in voters[-2:]), np.full(len(rows), counts.argmax())])
        repeated = np.array([(named[:at] == named[at]).any(axis=0) for at in range(len(named))])
        levels, terms = np.vstack([np.where(repeated, -2, named), np.full(len(rows), -1)]), []
        total, is_shown = counts.sum() + len(counts) / 2, (levels == code) & (code >= 0)
        prior = np.where(levels >= 0, (counts[levels.clip(0)] + 0.5 - is_shown) / total, 1e-30)
        prior[-1] = 1 - prior.sum(axis=0)
        slot = np.where(is_shown.any(axis=0), is_shown.argmax(axis=0), len(levels) - 1)
        within = np.where(is_shown.any(axis=0), 1, (counts[code] - 0.5).clip(0.5) / total / prior[-1])
        votes = [((lent == levels[:, :, None]) * weights).sum(axis=2) for lent, weights in voters]
    terms = [np.log(prior), *terms, *(np.log(vote / prior + UNVOTED) for vote in votes)]
    return Ballot(levels, np.array(terms, np.float32), slot, within)


def pool_weights(ballot: Ballot, redrawn: Array, rate: float) -> Array:
    """The weights that best explain the levels shown, of which a share near `rate` are wrong.

    `redrawn` is the chance of each row's level if it is wrong.
    """
    step = slice(None, None, -(-len(ballot.slot) // MOST_POOLED))
    terms, redrawn = np.ascontiguousarray(ballot.terms[:, :, step], float), redrawn[step]
    ballot = Ballot(ballot.levels, terms, ballot.slot[step], ballot.within[step])
    (kinds, slots, _), rows = terms.shape, np.arange(len(ballot.slot))
    start, rate = np.r_[1, np.full(kinds - 1, 1 / max(kinds - 1, 1)), np.zeros(slots)], max(rate, LEAST_RATE)

    def loss(values: Array) -> tuple[float, Array]:
        weights, noise = values[:-1], values[-1] / 10
        chances, moved = ballot.chances(weights), weights - start
        right = chances[ballot.slot, rows] * ballot.within
        likelihood = (1 - noise) * right + noise * redrawn
        kept = (1 - noise) * right / likelihood
        pull = chances * kept
        pull[ballot.slot, rows] -= kept
        belief = RATE_ROWS * (rate * np.log(noise) + (1 - rate) * np.log1p(-noise))
        noise_slope = ((right - redrawn) / likelihood).sum() + RATE_ROWS * ((1 - rate) / (1 - noise) - rate / noise)
        slope = np.concatenate([terms.reshape(kinds, -1) @ pull.ravel(), pull.sum(axis=1)]) + 2 * moved
        return moved @ moved - np.log(likelihood).sum() - belief, np.append(slope, noise_slope / 10)

    bounds = [
        (0.2, None),
        *[(None, None)] * (len(start) - 1),
        (10 * LEAST_RATE, 4.5 if rate > LEAST_RATE else 10 * LEAST_RATE),
    ]
    options = {"maxiter": 30, "ftol": 1e-5}
    return np.asarray(minimize(loss, np.append(start, 10 * rate), jac=True, bounds=bounds, options=options).x[:-1])


@dataclass(frozen=True, eq=False)
class ChoiceModel:
    witnesses: Witnesses
    ridge: IndicatorRidge | None
    weights: Array

    @classmethod
    def fit(cls, witnesses: Witnesses, rows: Array, shown: Array, rates: Rates) -> tuple[Self, Belief]:
        """Also the belief about the `rows` that it is fitted on, some of which may be wrong."""
        ridge = None if witnesses.variable.has_rare_vertex else IndicatorRidge.fit(witnesses)
        ballot = _ballot(witnesses, ridge, witnesses.hear(rows), shown)
        counts, rate = witnesses.variable.counts, rates.stray + rates.borrowed
        redrawn = rates.stray / len(counts) + rates.borrowed * counts[shown.astype(np.intp)] / counts.sum()
        model = cls(witnesses, ridge, pool_weights(ballot, redrawn / rate, rate))
        return model, model._belief(ballot)

    def believe(self, rows: Array, shown: Array) -> Belief:
        return self._belief(_ballot(self.witnesses, self.ridge, self.witnesses.hear(rows), shown))

    def _belief(self, ballot: Ballot) -> Belief:
        """The likeliest level, or the median of ordered steps."""
        chances, rows = ballot.chances(self.weights), np.arange(len(ballot.slot))
        ordered = self.witnesses.variable.is_ordered
        best = (chances.cumsum(axis=0) >= 0.5 if ordered else np.where(ballot.levels >= 0, chances, -1)).argmax(axis=0)
        agreement = chances[ballot.slot, rows] * ballot.within
        return Belief(ballot.levels[best, rows].astype(float), 1 - chances[best, rows], agreement.astype(np.float32))
