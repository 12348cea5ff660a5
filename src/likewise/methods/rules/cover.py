"""The greedy cover: grow the best rule on the rows that are left, set its rows aside, and go on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array
from likewise.graphs.vertices import Flat, Vertices
from likewise.methods.rules.rule import Condition, Rule, RuleList

# Counting the closing "otherwise".
MOST_RULES = 12
MOST_CONDITIONS = 3
# A condition names at most this many values, or all but this many.
MOST_VALUES = 6
# A rule's precision is judged as if it also covered this share of all rows at random, which favours broad rules.
BREADTH = 0.02
# A rule or a condition must put this share of the rows right to be worth reading.
WORTH = 0.003


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows to draw rules from, with their classes `codes`, and the `vertices` that conditions are made of."""

    columns: Sequence[Flat]
    codes: Array
    vertices: Vertices

    @cached_property
    def lit(self) -> csr_array:
        return self.vertices.lit(self.columns)

    @cached_property
    def numeric(self) -> Array:
        return np.array([one.cuts is not None for one in self.vertices.attributes], bool)[self.vertices.owners]

    @cached_property
    def several(self) -> Array:
        return np.array([one.several for one in self.vertices.attributes], bool)[self.vertices.owners]

    def meeting(self, conditions: Sequence[Condition], rows: Array) -> Array:
        for condition in conditions:
            rows = rows[condition.met(self.columns[condition.attribute].take(rows))]
        return rows


def cover(examples: Examples, least_gain: float = 0.0) -> RuleList:
    """A rule stays only if it puts `least_gain` rows right, and the share `WORTH`."""
    rows, rules = np.arange(len(examples.codes)), list[Rule]()
    least_gain = max(least_gain, WORTH * len(rows))
    while len(rules) < 2 * MOST_RULES and len(rows):
        counts = np.bincount(examples.codes[rows])
        if min(counts.max(), len(rows) - counts.max()) < least_gain:
            break
        commonest = np.argsort(-counts, kind="stable")[: min(MOST_RULES, np.count_nonzero(counts >= least_gain))]
        _, rule = max((_grown(examples, rows, int(code)) for code in commonest), key=lambda found: found[0])
        if not rule.conditions:
            break
        rules.append(rule)
        rows = np.setdiff1d(rows, examples.meeting(rule.conditions, rows), assume_unique=True)
    otherwise = Rule((), int(np.bincount(examples.codes[rows] if len(rows) else examples.codes).argmax()))
    rules = _shortened(examples, _pruned(examples, [*rules, otherwise], least_gain), least_gain)
    return RuleList(tuple(_pruned(examples, rules, least_gain)))


def _grown(examples: Examples, rows: Array, code: int) -> tuple[float, Rule]:
    """The best rule for one class and its m-estimate of precision, grown by Quinlan's information gain."""
    share, imagined = float(np.mean(examples.codes[rows] == code)), BREADTH * len(examples.codes)
    best, conditions = (-np.inf, Rule((), code)), tuple[Condition, ...]()
    while len(conditions) < MOST_CONDITIONS and (condition := _next_condition(examples, rows, code)):
        conditions, rows = _with(conditions, condition), examples.meeting([condition], rows)
        precision = (np.sum(examples.codes[rows] == code) + imagined * share) / (len(rows) + imagined)
        if precision > best[0]:
            best = precision, Rule(conditions, code)
    return best


def _next_condition(examples: Examples, rows: Array, code: int) -> Condition | None:
    """Candidates are the first or last intervals of a number, a category's best values, and a member or its lack."""
    vertices, wanted = examples.vertices, examples.codes[rows] == code
    whole = np.column_stack([wanted, np.ones(len(rows))])
    counts, totals = examples.lit[rows].T @ whole, whole.sum(axis=0)
    promise = np.where(counts[:, 1] > 0, (counts[:, 0] + wanted.mean()) / (counts[:, 1] + 1), -1)
    order = np.lexsort((np.where(examples.numeric | examples.several, 0, -promise), vertices.owners))
    running = np.vstack([np.zeros(2), counts[order].cumsum(axis=0)])
    starts, sizes = vertices.starts[vertices.owners], vertices.sizes[vertices.owners]
    first = np.where(examples.several[:, None], counts, running[1:] - running[starts])
    last = np.where(examples.several[:, None], totals - counts, running[starts + sizes] - running[1:])
    named = np.arange(len(order)) - starts + 1
    any_split = examples.numeric | examples.several
    readable = np.r_[any_split | (np.minimum(named, sizes - named) <= MOST_VALUES) & (named < sizes), any_split]
    readable[: len(order)] &= ~examples.numeric | (named < sizes)
    hits, covered = np.vstack([first, last]).T
    gain = readable * hits * np.log((hits + 1e-9) / (covered + 1e-6) / wanted.mean())
    if gain.max(initial=0) < 1e-3:
        return None
    is_last, at = divmod(int(gain.argmax()), len(order))
    owner, place = int(vertices.owners[at]), int(named[at]) - 1
    attribute = vertices.attributes[owner]
    condition = Condition(owner, attribute.name)
    if attribute.cuts is not None:
        cut = float(attribute.cuts[place])
        return replace(condition, above=cut) if is_last else replace(condition, up_to=cut)
    if attribute.several:
        return replace(condition, values=(place,), lacks=bool(is_last))
    return replace(condition, values=tuple(sorted((order[starts[at] : at + 1] - starts[at]).tolist())))


def _with(conditions: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """The conditions and one more. A second bound on a number narrows the first, as do fewer values of a category."""
    for at, old in enumerate(conditions):
        if old.attribute == new.attribute and (not new.values or set(new.values) < set(old.values)):
            bounds = {side: getattr(old, side) for side in ("above", "up_to") if getattr(new, side) is None}
            return *conditions[:at], replace(new, **bounds), *conditions[at + 1 :]
    return *conditions, new


def _shortened(examples: Examples, rules: list[Rule], least_gain: float) -> list[Rule]:
    """Drops each condition that the list as a whole hardly misses."""

    def right(rules: list[Rule]) -> int:
        return int(np.sum(RuleList(tuple(rules)).codes(examples.columns) == examples.codes))

    for at, rule in enumerate(rules):
        for condition in rule.conditions[::-1]:
            shorter = replace(rules[at], conditions=tuple(one for one in rules[at].conditions if one != condition))
            if shorter.conditions and right(rules) - right([*rules[:at], shorter, *rules[at + 1 :]]) < least_gain:
                rules[at] = shorter
    return rules


def _pruned(examples: Examples, rules: list[Rule], least_gain: float) -> list[Rule]:
    """Drops the rule that is missed least, until the list is short and every rule is worth its place."""
    every = np.arange(len(examples.codes))
    met = [np.isin(every, examples.meeting(rule.conditions, every), kind="table") for rule in rules]
    while len(rules) > 1:
        meets, right = np.array(met), np.array([rule.code == examples.codes for rule in rules], int)
        first = meets.argmax(axis=0)
        meets[first, every] = False
        missed = np.bincount(first, right[first, every] - right[meets.argmax(axis=0), every], len(rules))[:-1]
        if len(rules) <= MOST_RULES and missed.min() >= least_gain:
            break
        del rules[missed.argmin()], met[missed.argmin()]
    return rules
