"""Conditions and vertices in the user's own names and units."""

from dataclasses import replace

import numpy as np

from likewise.graphs.vertices import Attribute, Vertices
from likewise.methods.rules.bounds import short_cuts
from likewise.methods.rules.rule import Condition, Rule
from likewise.table.columns import Kind
from likewise.table.dates import DAY
from likewise.table.schema import Field, Schema
from likewise.words import shortened

OTHERWISE = "otherwise"


def rule_words(rule: Rule, schema: Schema) -> str:
    """Such as `if Price > $12.5 and Town is Leeds or York`. It never begins with the user's text."""
    conditions = [condition_words(condition, schema) for condition in rule.conditions]
    return f"if {' and '.join(conditions)}" if conditions else OTHERWISE


def condition_words(condition: Condition, schema: Schema) -> str:
    field, name = _field(condition.name, schema), shortened(condition.name)
    if field.kind in (Kind.SET, Kind.TEXT):
        return f'{name} {"lacks" if condition.lacks else "has"} "{shortened(field.levels[condition.values[0]])}"'
    if field.kind is Kind.CATEGORY:
        others = sorted(set(range(len(field.levels))) - set(condition.values))
        negated = 0 < len(others) < len(condition.values)
        *most, last = [shortened(field.levels[at]) for at in (others if negated else condition.values)]
        return f"{name} is {'not ' if negated else ''}{', '.join(most)}{' or ' if most else ''}{last}"
    if condition.above is None or condition.up_to is None:
        return f"{name} {_interval(field, condition.above, condition.up_to)}"
    return f"{_bound(field, condition.above)} < {name} ≤ {_bound(field, condition.up_to)}"


def vertex_names(attribute: Attribute, schema: Schema) -> list[str]:
    """A name for each of an attribute's values or intervals."""
    field = _field(attribute.name, schema)
    if attribute.cuts is None:
        return list(field.levels[: attribute.size])
    cuts = [None, *short_cuts(attribute.cuts), None]
    return [_interval(field, cuts[at], cuts[at + 1]) for at in range(attribute.size)]


def vertex_words(vertices: Vertices, vertex: int, schema: Schema) -> str:
    """Such as `Island = Dream`, `"refund" in Message` or `Mass > 4875`."""
    at = vertices.owners[vertex]
    attribute, place = vertices.attributes[at], vertex - vertices.starts[at]
    field, name = _field(attribute.name, schema), shortened(attribute.name, 40)
    if attribute.cuts is None:
        value = shortened(field.levels[place])
        return f'"{value}" in {name}' if field.kind is Kind.TEXT else f"{name} = {value}"
    cuts = [None, *short_cuts(attribute.cuts), None]
    return condition_words(Condition(at, attribute.name, cuts[place], cuts[place + 1]), schema)


def _field(name: str, schema: Schema) -> Field:
    """A vector's coordinate has no field of its own."""
    return next((field for field in schema.fields if field.name == name), Field(name, Kind.NUMBER))


def _interval(field: Field, above: float | None, up_to: float | None) -> str:
    sides = [f"{sign} {_bound(field, cut)}" for sign, cut in ((">", above), ("≤", up_to)) if cut is not None]
    return ", ".join(sides) or "any"


def _bound(field: Field, cut: float) -> str:
    """In full, at the column's own precision: of whole numbers, those up to 2.5 are those up to 2."""
    if field.kind is Kind.DATE:
        step = field.date.step / DAY
        return field.show(np.floor(cut / step + 1e-6) * step)
    if (places := field.number.places) is not None:
        cut = np.floor(round(cut * 10**places, 6)) / 10**places
    return replace(field.number, places=None).written(cut)
