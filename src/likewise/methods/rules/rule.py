"""A rule, and a decision list of them (Rivest, 1987)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from likewise.arrays import Array
from likewise.features.items import Flat, flattened
from likewise.files.codec import stored
from likewise.table.columns import Categories, Column, Numbers


@stored("attribute", "name", "above", "up_to", "values", "lacks")
@dataclass(frozen=True)
class Condition:
    """On one attribute: a number `above` and `up_to`, a category among `values`, or a set that has or `lacks` one.

    An empty cell meets no condition but `lacks`.
    """

    attribute: int
    name: str
    above: float | None = None
    up_to: float | None = None
    values: tuple[int, ...] = ()
    lacks: bool = False

    def met(self, column: Flat) -> Array:
        if isinstance(column, Numbers):
            low, high = -np.inf if self.above is None else self.above, np.inf if self.up_to is None else self.up_to
            return np.asarray((column.values > low) & (column.values <= high))
        if isinstance(column, Categories):
            return np.isin(column.codes, self.values)
        return np.asarray((column.members[:, list(self.values)].sum(axis=1) > 0) != self.lacks)


@stored("conditions", "code", n_covered="decides", n_correct="right")
@dataclass(frozen=True)
class Rule:
    """If all `conditions` are met, the class is `code`. The counts are of the rows that no earlier rule covers."""

    conditions: tuple[Condition, ...]
    code: int
    n_covered: float = 0.0
    n_correct: float = 0.0


@stored("rules", "held_out", n_rows="rows")
@dataclass(frozen=True)
class RuleList:
    """The first rule that a row meets decides it; the last has no conditions. Its figures are counts among `n_rows`.

    Those are `held_out` rows, or else the rows that it was drawn from.
    """

    rules: tuple[Rule, ...]
    n_rows: float = 0.0
    held_out: bool = False

    def apply(self, columns: Sequence[Column]) -> Array:
        """The position of the rule that decides each row."""
        flat = flattened(columns)
        first = np.zeros(len(flat[0].empty), np.int64)
        for at, rule in reversed(list(enumerate(self.rules))):
            met = np.ones(len(first), bool)
            for condition in rule.conditions:
                met &= condition.met(flat[condition.attribute])
            first[met] = at
        return first

    def predict(self, columns: Sequence[Column]) -> Array:
        return np.asarray(np.array([rule.code for rule in self.rules])[self.apply(columns)])

    def scored(self, columns: Sequence[Column], truth: Array, weight: float = 1.0) -> "RuleList":
        """With each rule's figures on these rows, each of which stands for `weight`."""
        first = self.apply(columns)
        covered = (truth[first == at] for at in range(len(self.rules)))
        rules = [
            replace(rule, n_covered=weight * len(codes), n_correct=weight * int(np.sum(codes == rule.code)))
            for rule, codes in zip(self.rules, covered, strict=True)
        ]
        return replace(self, rules=tuple(rules), n_rows=weight * len(truth))

    def renumbered(self, attributes: Array) -> "RuleList":
        """For all of a table's attributes, when the rules were drawn from only these."""

        def moved(rule: Rule) -> Rule:
            conditions = (replace(one, attribute=int(attributes[one.attribute])) for one in rule.conditions)
            return replace(rule, conditions=tuple(conditions))

        return replace(self, rules=tuple(map(moved, self.rules)))
