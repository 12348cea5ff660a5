"""From a loaded table to what the methods take."""

import numpy as np

from likewise.errors import InputError
from likewise.graphs.views import Views
from likewise.table.table import Table
from likewise.table.target import Target
from likewise.words import listed, shortened


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return int(seed)


def check_min_confidence(least: float) -> None:
    if not 0 <= least <= 1:
        raise InputError(f"--min-confidence must lie between 0 and 1, such as 0.8, not {least}.")


def views_of(table: Table, seed: int) -> Views:
    return Views(table.columns, table.size, table.links, checked_seed(seed))


def target_of(table: Table, *, needed: bool = False) -> Target:
    """If they are `needed`, the labels must hold at least two classes."""
    target = table.target
    if target is None:
        return Target.numbered(np.full(table.size, -1, np.int32), 0)
    if needed and len(target.classes) < 2:
        held = f"Every label in '{target.name}' is '{shortened(target.classes[0])}'" if target.classes else ""
        raise InputError(
            f"{held or f'No row has a label in {target.name!r}'}, and at least two classes are needed. "
            "Run `likewise pick` to choose the rows most worth labelling, or label them in `likewise serve`."
        )
    return target


def check_evidence(table: Table) -> None:
    if table.columns or table.links is not None:
        return
    target = table.target and table.target.name
    unused = [f"{field.name} ({field.why or field.kind})" for field in table.schema.fields if field.name != target]
    aside = f" Set aside: {listed(unused)}. To use one, pass --kind COL=KIND." if unused else ""
    raise InputError(f"No column is left to compare the rows by.{aside}")
