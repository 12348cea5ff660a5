"""Adjusting filled numbers so that the table's sums and products hold."""

from collections.abc import Callable, Sequence

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.identities import Identity


class Reconciliation:
    """`values` is rows × columns and is changed in place where it is `filled`. Each column has its own `rounding`.

    Afterwards `solved_by` has the position of the identity that gave a cell its value, or -1, and a cell is `exact` if
    no predicted number went into it.
    """

    def __init__(self, values: Array, filled: Array, rounding: Sequence[Callable[[Array], Array]]) -> None:
        self.values, self.rounding, self.pending, self.exact = values, rounding, filled.copy(), ~filled
        self.solved_by = np.full(values.shape, -1)
        self.never_negative = np.asarray(~((values < 0) & ~filled).any(axis=0))

    def run(self, identities: Sequence[Identity]) -> None:
        """A known result constrains its parts, so those rows go first. In the others the result follows from them."""
        self._solve_single_gaps(identities)
        for result_is_known in (True, False):
            for identity in identities:
                self._settle_all_but_one(identity, result_is_known)
                self._solve_single_gaps(identities)

    def _open_rows(self, identity: Identity) -> tuple[Array, Array]:
        """The rows that have every term and some pending ones, and which those are."""
        pending = self.pending[:, identity.columns]
        rows = np.flatnonzero(pending.any(axis=1) & ~np.isnan(self.values[:, identity.columns]).any(axis=1))
        return rows, pending[rows]

    def _solve_single_gaps(self, identities: Sequence[Identity]) -> None:
        n_pending = -1
        while n_pending != (n_pending := int(self.pending.sum())):
            for position, identity in enumerate(identities):
                open_rows, pending = self._open_rows(identity)
                for term, column in enumerate(identity.columns):
                    rows = open_rows[pending[:, term] & (pending.sum(axis=1) == 1)]
                    solved = self.rounding[column](identity.solve(self.values[rows][:, identity.columns], term))
                    possible = np.isfinite(solved) & ~(self.never_negative[column] & (solved < 0))
                    rows, solved = rows[possible], solved[possible]
                    self.exact[rows, column] = (
                        self.exact[rows][:, identity.columns].sum(axis=1) == len(identity.columns) - 1
                    )
                    self.values[rows, column], self.solved_by[rows, column], self.pending[rows, column] = (
                        solved,
                        position,
                        False,
                    )

    def _settle_all_but_one(self, identity: Identity, result_is_known: bool) -> None:
        """The parts of a known sum share the difference in proportion to their sizes, and the largest stays pending."""
        rows, pending = self._open_rows(identity)
        chosen = (pending.sum(axis=1) > 1) & (pending[:, 0] != result_is_known)
        rows, pending = rows[chosen], pending[chosen]
        terms = self.values[rows][:, identity.columns]
        sizes = pending * (np.abs(terms) + 1e-9)
        if result_is_known and not identity.is_product:
            excess = terms @ identity.signs
            terms = terms - excess[:, None] * identity.signs * sizes / sizes.sum(axis=1, keepdims=True)
        last = sizes.argmax(axis=1) if result_is_known else np.zeros(len(rows), int)
        for term, column in enumerate(identity.columns):
            settled = pending[:, term] & (last != term)
            lowest = 0 if self.never_negative[column] else -np.inf
            self.values[rows[settled], column] = self.rounding[column](terms[settled, term].clip(lowest))
            self.pending[rows[settled], column] = False
