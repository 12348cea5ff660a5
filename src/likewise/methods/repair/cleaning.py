"""Finding wrong cells, method `auto`.

A first round, without neighbours, looks at every cell. Later rounds no longer count the doubted cells as evidence, and
look again at the sample, which sets the rates of noise, and at whatever the first round found odd.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from likewise import progress
from likewise.arrays import Array
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.choices import Rates
from likewise.methods.repair.noise import (
    BORROWED,
    FIRST_HIGHEST,
    FIRST_RATES,
    SKEWED,
    SLIP,
    STRAY,
    Inventory,
    Likelihoods,
    Noise,
    fit_noise,
)
from likewise.methods.repair.outcome import Grounds, Mending
from likewise.methods.repair.rounds import Panel, Round, predict_column
from likewise.methods.repair.witnesses import Belief
from likewise.parallel import in_parallel

LATER_ROUNDS = 2
# Each round, up to this share more of a row's cells stop counting as evidence.
HIDDEN_SHARE = 0.2
# Until the rates are fitted, a category is taken to be this noisy, so that wrong cells do not blunt its model.
EXPECTED = Rates(0.07, 0.03)
# A cell outside the sample is looked at again if it is this many times likelier wrong than right.
ODD = 3
# In a skewed column with stray cells this rare, a number up to so many spreads out is the column's own tail;
RARE_NOISE, TAIL_SPREADS = 0.03, 15
# and in one this skewed, any number is.
LONG_TAIL = 3
# A few slips also stretch the range that stray numbers come from, so EM cannot tell the two apart. People mostly slip.
SLIP_FAVOUR = 30


@dataclass(frozen=True, eq=False)
class Case:
    """One column under examination. `rows` are those looked at again: the `sampled` ones, then the odd ones.

    `doubt` is each of these cells' chance of being wrong, and `suspicion` is for the whole column.
    """

    at: int
    inventory: Inventory
    rows: Array
    sampled: int
    skewness: float
    doubt: Array
    suspicion: Array


@dataclass(frozen=True, eq=False)
class Hearing:
    """One round's view of a case's rows."""

    belief: Belief
    likelihoods: Likelihoods
    grounds: Grounds


def mend(cells: Cells, wanted: Sequence[int], misspelt: Mapping[int, Array], seed: int) -> list[Mending]:
    """Each `wanted` variable must have two different values. `misspelt` holds some categories' `misspelt_levels`."""
    current = Round.first(Panel.of(trusted := cells.without(cells.wild()), seed), trusted)
    wanted = [at for at in wanted if current.donors.cells.known(at).any()]
    cases: list[Case] = []
    for case in in_parallel(lambda at: _open_case(cells, current, at, misspelt.get(at)), wanted):
        cases.append(case)
        progress.report("Looking for odd cells", 0.1 + 0.25 * len(cases) / len(wanted))
    rates = EXPECTED
    for turn in range(LATER_ROUNDS):
        current = current.next(_without_doubted(cells, cases, turn))
        hearings: list[Hearing] = []
        for hearing in in_parallel(partial(_hear, cells, current, rates), cases):
            hearings.append(hearing)
            progress.report("Weighing them", 0.35 + 0.5 * (turn + len(hearings) / len(cases)) / LATER_ROUNDS)
        noises = fit_noise(
            [_head(hearing.likelihoods, case.sampled) for case, hearing in zip(cases, hearings, strict=True)]
        )
        rates = Rates(*np.mean([noise.rates[[STRAY, BORROWED]] for noise in noises], axis=0))
        before = [case.doubt.copy() for case in cases]
        for case, hearing, noise in zip(cases, hearings, noises, strict=True):
            case.doubt[:] = noise.posterior(hearing.likelihoods).sum(axis=0)
    blames = _blames(len(cells), cases, before)
    return [_verdict(cells, *parts) for parts in zip(cases, hearings, noises, blames, strict=True)]


def _blames(rows: int, cases: list[Case], before: list[Array]) -> list[Array]:
    """Each cell's share of the blame for a contradiction.

    Cells that contradict each other all look wrong while the others count as evidence, and all look right once they
    do not. Only one of them need be wrong, so those newly doubted in a row share the doubt by their odds `before`.
    """
    odds = [
        np.where((case.doubt > 0.5) & (old <= 0.5), (old + 1e-12) / (1 - old).clip(0.5), 0)
        for case, old in zip(cases, before, strict=True)
    ]
    totals = np.zeros(rows)
    for case, own in zip(cases, odds, strict=True):
        totals[case.rows] += own
    return [np.where(own > 0, own / totals[case.rows].clip(1e-12), 1) for case, own in zip(cases, odds, strict=True)]


def _head(likelihoods: Likelihoods, cells: int) -> Likelihoods:
    return replace(likelihoods, right=likelihoods.right[:, :cells].copy(), wrong=likelihoods.wrong[:, :cells].copy())


def _open_case(cells: Cells, current: Round, at: int, meant: Array | None) -> Case:
    shown, known = cells.values[:, at], np.flatnonzero(cells.known(at))
    in_sample = current.donors.positions(known) >= 0
    rows, sampled = np.r_[known[in_sample], known[~in_sample]], int(in_sample.sum())
    inventory = Inventory.of(cells.variables[at], shown[known], meant)
    trust = current.trusted.known(at)[rows[:sampled]].astype(float)
    belief = predict_column(current.witnesses(at), shown, rows[:sampled], rows[sampled:], trust, EXPECTED)
    current.note(at, rows, belief)
    likelihoods = inventory.likelihoods(shown[rows], belief, 0)
    [noise] = fit_noise([_head(likelihoods, sampled)], FIRST_RATES, FIRST_HIGHEST)
    again = likelihoods.wrong.max(axis=0) > ODD * noise.shapes @ likelihoods.right
    doubt = noise.posterior(likelihoods).sum(axis=0)
    again[:sampled] = True
    suspicion = np.zeros(len(cells), np.float32)
    suspicion[rows] = doubt * noise.rates[STRAY] / 10
    return Case(at, inventory, rows[again], sampled, _skewness(current, at), doubt[again], suspicion)


def _skewness(current: Round, at: int) -> float:
    scores = current.donors.scores[at][0, current.donors.cells.known(at)].astype(float)
    return float(np.mean(scores**3))


def _without_doubted(cells: Cells, cases: list[Case], turn: int) -> Cells:
    """One wrong cell makes its partners look wrong too, so only a row's most doubted cells go, and more each turn."""
    trust = np.ones(cells.values.shape, np.float32, order="F")
    for case in cases:
        if (case.doubt[: case.sampled] <= 0.5).any():
            trust[case.rows, case.at] = 1 - case.doubt
    doubted, most = trust < 0.5, (turn + 1) * max(int(HIDDEN_SHARE * len(cases)), 1)
    crowded = np.flatnonzero(doubted.sum(axis=1) > most)
    doubted[crowded] &= trust[crowded].argsort(axis=1).argsort(axis=1) < most
    return cells.without(doubted)


def _hear(cells: Cells, current: Round, rates: Rates, case: Case) -> Hearing:
    shown, witnesses = cells.values[:, case.at], current.witnesses(case.at)
    fitted, asked = np.split(case.rows, [case.sampled])
    belief = predict_column(witnesses, shown, fitted, asked, 1 - case.doubt[: case.sampled], rates)
    current.note(case.at, case.rows, belief)
    return Hearing(
        belief,
        case.inventory.likelihoods(shown[case.rows], belief, _skewness(current, case.at)),
        Grounds(witnesses.star, witnesses.mates),
    )


def _verdict(cells: Cells, case: Case, hearing: Hearing, noise: Noise, blame: Array) -> Mending:
    """Propose a change only where it lowers the expected error."""
    belief, slips, shown = hearing.belief, hearing.likelihoods.slips, cells.values[case.rows, case.at]
    ways, right = blame * noise.posterior(hearing.likelihoods), noise.shapes @ hearing.likelihoods.right
    slipped, doubt = SLIP_FAVOUR * ways[SLIP] > ways[STRAY] + ways[BORROWED], ways.sum(axis=0)
    if cells.variables[case.at].is_measure:
        gap = np.abs(shown - belief.guess)
        better = (1 - doubt) * gap + doubt * belief.spread < doubt * np.hypot(gap, belief.spread)
        if noise.rates[STRAY] < RARE_NOISE and abs(case.skewness) > SKEWED:
            beyond_tail = (gap > TAIL_SPREADS * belief.spread) & (abs(case.skewness) <= LONG_TAIL)
            better &= slipped | beyond_tail | ((shown - belief.guess) * case.skewness <= 0)
    else:
        better = doubt * (1 - belief.spread) > 1 - doubt * (1 - right)
        doubt = doubt * (1 - right)
        better |= slipped & (ways[SLIP] > 0.5)
    values = np.where(slipped, slips.meant, belief.guess)
    better &= (doubt > 0.5) & (values != shown)
    case.suspicion[case.rows] = (ways[STRAY] + ways[SLIP]) / (1 - ways[BORROWED]).clip(1e-12) * (1 - right)
    names = np.where(slipped, slips.names, "")[better]
    return Mending(case.at, case.rows[better], values[better], doubt[better], names, case.suspicion, hearing.grounds)
