"""One round of predictions: a model for each column is fitted on a sample, and then asked about any rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likewise.arrays import Array, blocks
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.choices import ChoiceModel, Rates
from likewise.methods.repair.donors import Donors, Guesses
from likewise.methods.repair.mates import Key, find_keys
from likewise.methods.repair.measures import MeasureModel
from likewise.methods.repair.star import choose_partners
from likewise.methods.repair.witnesses import Belief, Witnesses

# Every prediction takes time in step with the sample, and gains little from a larger one. A wide table gets fewer.
MOST_SAMPLED_ROWS, FEWEST_SAMPLED_ROWS, MOST_SAMPLED_CELLS = 5000, 1000, 500_000
# Beyond this many columns neighbours are not asked: they take four fifths of the time, and regression has plenty.
MOST_THOROUGH_COLUMNS = 500
ASKED_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Panel:
    """What stays the same from round to round: the `sample` of rows, each variable's partners, and the keys."""

    sample: Array
    partners: list[Array]
    keys: list[Key]

    @classmethod
    def of(cls, cells: Cells, seed: int) -> Self:
        most = np.clip(MOST_SAMPLED_CELLS // len(cells.variables), FEWEST_SAMPLED_ROWS, MOST_SAMPLED_ROWS)
        sample = cells.sample(int(most), seed)
        return cls(sample, choose_partners(cells.take(sample)), find_keys(cells))

    @property
    def can_be_thorough(self) -> bool:
        return len(self.partners) <= MOST_THOROUGH_COLUMNS


@dataclass(frozen=True, eq=False)
class Round:
    """`trusted` are the cells that count as evidence. `guesses` collects stand-ins for the next round's donors."""

    panel: Panel
    trusted: Cells
    donors: Donors
    thorough: bool
    guesses: Guesses

    @classmethod
    def first(cls, panel: Panel, trusted: Cells) -> Self:
        """Without neighbours: it only has to give the donors' unknown cells a fair stand-in."""
        guesses = Guesses.none(len(panel.sample), len(trusted.variables))
        return cls(panel, trusted, Donors.of(trusted, panel.sample, guesses), False, guesses)

    def next(self, trusted: Cells) -> "Round":
        donors = Donors.of(trusted, self.panel.sample, self.guesses)
        return replace(self, trusted=trusted, donors=donors, thorough=self.panel.can_be_thorough)

    def witnesses(self, at: int) -> Witnesses:
        return Witnesses.call(self.trusted, self.donors, at, self.panel.partners[at], self.panel.keys, self.thorough)

    def note(self, at: int, rows: Array, belief: Belief) -> None:
        """Keep the guesses for those of the rows that are in the sample."""
        positions, axes = self.donors.positions(rows), self.donors.axes[at]
        belief, positions = belief.take(positions >= 0), positions[positions >= 0]
        if axes.variable.is_measure:
            doubt = (belief.spread / axes.unit) ** 2 * np.pi / 2
        else:
            doubt = belief.spread / (1 - axes.centre[axes.variable.vertices(belief.guess)]).clip(1e-6)
        self.guesses.values[positions, at], self.guesses.doubt[positions, at] = belief.guess, doubt.clip(0, 1)


def predict_column(
    witnesses: Witnesses,
    shown: Array,
    fitted: Array,
    asked: Array,
    trust: Array | None = None,
    rates: Rates | None = None,
) -> Belief:
    """The belief about the rows `fitted`, whose cells set the weights, and then about the rows `asked`.

    `shown` is the whole column, `trust` each fitted cell's chance of being right, `rates` the shares of wrong cells.
    """
    model: MeasureModel | ChoiceModel
    if witnesses.variable.is_measure:
        trust = np.ones(len(fitted)) if trust is None else trust
        model, belief = MeasureModel.fit(witnesses, fitted, shown[fitted], trust)
    else:
        model, belief = ChoiceModel.fit(witnesses, fitted, shown[fitted], rates or Rates())
    parts = (asked[block] for block in blocks(len(asked), 1, ASKED_ROWS))
    return Belief.joined([belief, *(model.believe(rows, shown[rows]) for rows in parts)])
