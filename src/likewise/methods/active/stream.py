"""Active learning on a stream: margin sampling mixed with random sampling, under a labelling budget.

Uncertain rows sharpen the boundary that the model knows. Only random rows can show that the concept has drifted where
the model is sure, so they get the larger part: the split strategy of Žliobaitė, Bifet, Pfahringer and Holmes (2014).
"""

from dataclasses import dataclass, field

import numpy as np

from likewise.arrays import Array
from likewise.files.codec import stored

# The best split on the benchmark streams, by under a point.
UNCERTAIN_FRACTION = 0.4
# A row is uncertain or not beside this many rows before it.
MARGIN_WINDOW = 500
# The queries never run further ahead of their budget than this, nor further behind.
BUDGET_SLACK = 2
# Steps of the golden ratio spread evenly over any stretch, and keep time with no period in the data.
GOLDEN_RATIO = (5**0.5 - 1) / 2


def margins(proba: Array) -> Array:
    """The likeliest class's lead over the next; 0 before any class is known.

    >>> margins(np.array([[0.25, 0.75], [0.5, 0.5]]))
    array([0.5, 0. ])
    """
    ordered = np.sort(np.hstack([np.zeros((len(proba), 2)), proba]))
    return np.asarray(ordered[:, -1] - ordered[:, -2])


def query_batch(margin: Array, count: int, rng: np.random.Generator) -> Array:
    """The positions of `count` rows of a batch: first the least sure, then others at random."""
    order = rng.permutation(len(margin))
    uncertain = np.argsort(margin[order], kind="stable")[: round(UNCERTAIN_FRACTION * count)]
    return np.concatenate([order[uncertain], np.delete(order, uncertain)])[:count]


@stored(n_rows="rows", balance="owed", margins="recent")
@dataclass
class StreamSampler:
    """The same choice for rows that come one by one, and must be decided at once. `balance` is the unspent budget."""

    n_rows: int = 0
    balance: float = 0.0
    margins: Array = field(default_factory=lambda: np.zeros(MARGIN_WINDOW))

    def query(self, margin: float, budget: float, seed: int) -> bool:
        """Whether to ask for this row's label, if a fraction `budget` of the rows may be labelled."""
        uncertain_budget, earlier = UNCERTAIN_FRACTION * budget, self.margins[: self.n_rows]
        uncertain = np.count_nonzero(earlier <= margin) < uncertain_budget * len(earlier)
        drawn = (self.n_rows * GOLDEN_RATIO + seed * 2**0.5) % 1 < (budget - uncertain_budget) / (1 - uncertain_budget)
        self.margins[self.n_rows % MARGIN_WINDOW] = margin
        self.n_rows += 1
        self.balance += budget
        queried = bool(self.balance >= BUDGET_SLACK or ((uncertain or drawn) and self.balance >= 1 - BUDGET_SLACK))
        self.balance -= queried
        return queried
