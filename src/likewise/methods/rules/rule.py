"""A rule, and an ordered list of them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from likewise.arrays import Array
from likewise.graphs.vertices import Flat, flattened
from likewise.table.columns import Categories, Column, Numbers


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


@dataclass(frozen=True)
class Rule:
    """If all `conditions` are met, the class is `code`. It `decides` so many of the rows, and has so many `right`."""

    conditions: tuple[Condition, ...]
    code: int
    decides: float = 0.0
    right: float = 0.0


@dataclass(frozen=True)
class RuleList:
    """The first rule that a row meets decides it; the last has no conditions. Its figures are counts among `rows`.

    Those are `held_out` rows, or else the rows that it was drawn from.
    """

    rules: tuple[Rule, ...]
    rows: float = 0.0
    held_out: bool = False

    def deciding(self, columns: Sequence[Column]) -> Array:
        """The position of the rule that decides each row."""
        flat = flattened(columns)
        deciding = np.zeros(len(flat[0].empty), np.int64)
        for at, rule in reversed(list(enumerate(self.rules))):
            met = np.ones(len(deciding), bool)
            for condition in rule.conditions:
                met &= condition.met(flat[condition.attribute])
            deciding[met] = at
        return deciding

    def codes(self, columns: Sequence[Column]) -> Array:
        return np.asarray(np.array([rule.code for rule in self.rules])[self.deciding(columns)])

    def measured(self, columns: Sequence[Column], truth: Array, weight: float = 1.0) -> "RuleList":
        """With each rule's figures on these rows, each of which stands for `weight`."""
        deciding = self.deciding(columns)
        rules = [
            replace(rule, decides=weight * len(decided), right=weight * int(np.sum(decided == rule.code)))
            for at, rule in enumerate(self.rules)
            for decided in [truth[deciding == at]]
        ]
        return replace(self, rules=tuple(rules), rows=weight * len(truth))

    def renumbered(self, attributes: Array) -> "RuleList":
        """For all of a table's attributes, when the rules were drawn from only these."""

        def moved(rule: Rule) -> Rule:
            conditions = (replace(one, attribute=int(attributes[one.attribute])) for one in rule.conditions)
            return replace(rule, conditions=tuple(conditions))

        return replace(self, rules=tuple(map(moved, self.rules)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "RuleList":
        def rule(fields: dict[str, Any]) -> Rule:
            conditions = tuple(Condition(**one | {"values": tuple(one["values"])}) for one in fields["conditions"])
            return replace(Rule(**fields), conditions=conditions)

        return replace(cls(**saved), rules=tuple(map(rule, saved["rules"])))
