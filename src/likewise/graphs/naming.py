"""An attribute graph's vertices in the user's own names and units."""

import numpy as np

from likewise.arrays import Array
from likewise.features.items import Attribute
from likewise.table.columns import Kind
from likewise.table.kinds import Field
from likewise.table.schema import Schema
from likewise.words import shortened


def vertex_names(attribute: Attribute, schema: Schema) -> list[str]:
    """A name for each of an attribute's values or intervals."""
    field = field_named(attribute.name, schema)
    if attribute.cuts is None:
        return list(field.levels[: attribute.size])
    cuts = [None, *short_cuts(attribute.cuts), None]
    return [_interval(field, cuts[at], cuts[at + 1]) for at in range(attribute.size)]


def interval_words(name: str, above: float | None, up_to: float | None, schema: Schema) -> str:
    """Such as `Mass > 4875` or `2 < Age ≤ 12`."""
    field, name = field_named(name, schema), shortened(name)
    if above is None or up_to is None:
        return f"{name} {_interval(field, above, up_to)}"
    low, high = (field.column_kind.show_bound(field, cut) for cut in (above, up_to))
    return f"{low} < {name} ≤ {high}"


def field_named(name: str, schema: Schema) -> Field:
    """A vector's coordinate has no field of its own."""
    return next((field for field in schema.fields if field.name == name), Field(name, Kind.NUMBER))


def _interval(field: Field, above: float | None, up_to: float | None) -> str:
    sides = [(sign, cut) for sign, cut in ((">", above), ("≤", up_to)) if cut is not None]
    return ", ".join(f"{sign} {field.column_kind.show_bound(field, cut)}" for sign, cut in sides) or "any"


def roundest(value: float, reach: float) -> float:
    """The number with the fewest digits within `reach` of `value`.

    >>> roundest(2.4375, 0.1), roundest(1234.5, 40)
    (2.4, 1200.0)
    """
    shortenings = (float(f"{value:.{digits}g}") for digits in range(1, 16))
    return next((short for short in shortenings if abs(short - value) <= reach), value)


def short_cuts(cuts: Array) -> list[float]:
    """Cuts without the digits that matter to next to no row."""
    reach = np.diff(cuts).min() / 200 if len(cuts) > 1 else np.abs(cuts).sum() * 1e-9
    return [roundest(cut, reach) for cut in cuts.tolist()]
