"""Filling empty cells, method `auto`."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from likewise import progress
from likewise.arrays import Array
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.outcome import RANGE_CHANCE, Check, Filling, Grounds, plain_value, ranges
from likewise.methods.repair.rounds import Panel, Round, predict_column
from likewise.methods.repair.witnesses import Belief
from likewise.parallel import in_parallel

# Known cells that set a column's weights and measure its error, shared out among the columns.
FITTED_CELLS, FEWEST_FITTED, MOST_FITTED = 20_000, 200, 1500
# A middle round, with neighbours, is worth its time only while the table is this small.
MOST_CELLS_FOR_THREE_ROUNDS = 120_000


def fill(cells: Cells, holes: Mapping[int, Array], seed: int) -> list[Filling]:
    """`holes` gives the rows to fill for each variable, which must have a known cell."""
    trusted = cells.without(cells.wild())
    panel = Panel.of(trusted, seed)
    current = Round.first(panel, trusted)
    consulted = np.unique(np.concatenate([panel.partners[at] for at in holes]))
    gapped = [at for at in consulted if 0 < current.donors.cells.known(at).sum() < len(panel.sample)]
    early = 2 if cells.values.size <= MOST_CELLS_FOR_THREE_ROUNDS and panel.can_be_thorough else 1
    for turn in range(early):
        for done, _ in enumerate(in_parallel(partial(_complete_donors, current, seed), gapped)):
            progress.report("Learning how the columns go together", 0.1 + 0.2 * (turn + done / len(gapped)) / early)
        current = current.next(trusted)
    fillings: list[Filling] = []
    for filling in in_parallel(lambda at: _fill_column(current, at, holes[at], seed), holes):
        fillings.append(filling)
        progress.report("Filling", 0.3 + 0.55 * len(fillings) / len(holes))
    return fillings


def _fitted_rows(current: Round, at: int, seed: int) -> Array:
    known = current.panel.sample[current.donors.cells.known(at)]
    most = np.clip(FITTED_CELLS // len(current.panel.partners), FEWEST_FITTED, MOST_FITTED)
    return np.sort(np.random.default_rng(seed).permutation(known)[:most])


def _complete_donors(current: Round, seed: int, at: int) -> None:
    fitted, asked = _fitted_rows(current, at, seed), current.panel.sample[~current.donors.cells.known(at)]
    belief = predict_column(current.witnesses(at), current.trusted.values[:, at], fitted, asked)
    current.note(at, asked, belief.take(slice(len(fitted), None)))


def _fill_column(current: Round, at: int, rows: Array, seed: int) -> Filling:
    fitted, values = _fitted_rows(current, at, seed), current.trusted.values[:, at]
    if not len(fitted):
        return plain_filling(current.trusted, at, rows)
    witnesses = current.witnesses(at)
    belief = predict_column(witnesses, values, fitted, rows)
    held_out, asked = belief.take(slice(len(fitted))), belief.take(slice(len(fitted), None))
    grounds = Grounds(witnesses.star, witnesses.mates)
    return checked_filling(current.trusted, at, rows, asked, values[fitted], held_out, grounds)


def checked_filling(
    cells: Cells, at: int, rows: Array, belief: Belief, truth: Array, held_out: Belief, grounds: Grounds
) -> Filling:
    """The guesses with their confidence; or the median or mode, if that did better on the known cells `truth`."""
    variable = cells.variables[at]
    check = Check.of(variable, held_out.guess, truth)
    if not variable.is_measure:
        return Filling(at, rows, belief.guess, belief.guess, belief.guess, 1 - belief.spread, check, grounds)
    if check.error >= check.plain_error and not grounds.by_class:
        return plain_filling(cells, at, rows)
    known = cells.values[cells.known(at), at]
    low, high = ranges(belief.guess, belief.spread, (truth - held_out.guess) / held_out.spread, known)
    return Filling(at, rows, belief.guess, low, high, np.full(len(rows), _range_chance(len(truth))), check, grounds)


def plain_filling(cells: Cells, at: int, rows: Array) -> Filling:
    """The median or the mode in every row."""
    variable, known = cells.variables[at], cells.values[cells.known(at), at]
    usual = plain_value(known, variable.is_ordered)
    values, check = np.full(len(rows), usual), Check.of(variable, np.full(len(known), usual), known)
    if not variable.is_measure:
        share = (np.count_nonzero(known == usual) + 1) / (len(known) + 2)
        return Filling(at, rows, values, values, values, np.full(len(rows), share), check, Grounds())
    low, high = ranges(values, np.ones(len(rows)), known - usual, known)
    return Filling(at, rows, values, low, high, np.full(len(rows), _range_chance(len(known))), check, Grounds())


def _range_chance(known: int) -> float:
    """A new value falls between the least and the greatest of n others with chance (n - 1) / (n + 1)."""
    return min(RANGE_CHANCE, (known - 1) / (known + 1))
