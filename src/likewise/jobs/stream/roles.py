"""What a stream's columns are for, and what its labels mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from likewise.errors import InputError
from likewise.files.cell_text import cell_text, text_array
from likewise.files.codec import stored
from likewise.files.limits import check_width
from likewise.table.distinct import match_levels
from likewise.table.names import check_result_names, matching_columns, own_columns
from likewise.table.reading import filled_labels
from likewise.table.target import MANY_LABELS, MAX_CLASSES, Target, check_classes

# Spellings and headers that have been worked out are forgotten past this many, and worked out again.
CACHE_SIZE = 2000
# Only so many other labels show whether NA is a code like theirs. Until then it is no label.
LABELS_BEFORE_NA = 20


@dataclass(frozen=True)
class HeaderRoles:
    """One header's names for the target, the id and each evidence column, and for the columns that likewise wrote."""

    target: str | None
    id: str | None
    evidence: list[str | None]
    own: list[str]


@stored("target", "id", "ignore", "evidence")
@dataclass
class Roles:
    """`evidence` names the other columns in order of first appearance."""

    target: str
    id: str | None
    ignore: list[str]
    evidence: list[str] = field(default_factory=list)

    def check_evidence(self, names: Sequence[str]) -> None:
        if not any(self.locate(tuple(names)).evidence):
            raise InputError(f"No column is left to predict '{self.target}' from. Is the separator another (--sep)?")

    def locate(self, names: tuple[str, ...]) -> HeaderRoles:
        if names not in self._cache:
            if len(self._cache) > CACHE_SIZE:
                self._cache.clear()
            self._cache[names] = self._match(names)
        return self._cache[names]

    def _match(self, names: tuple[str, ...]) -> HeaderRoles:
        target, id_name = (next(iter(matching_columns(name, names)), None) for name in (self.target, self.id or ()))
        check_result_names(names, target or self.target)
        own = own_columns(names, target or self.target)
        aside = {target, id_name, *own, *(found for name in self.ignore for found in matching_columns(name, names))}
        free = [name for name in self.evidence if name not in names]
        spellings: dict[str, str] = {}
        for name in (name for name in names if name not in aside):
            if name in self.evidence:
                spellings[name] = name
            elif earlier := matching_columns(name, free):
                spellings[free.pop(free.index(earlier[0]))] = name
            else:
                self.evidence.append(name)
                spellings[name] = name
        check_width(len(self.evidence), "The stream")
        return HeaderRoles(target, id_name, [spellings.get(name) for name in self.evidence], own)

    @cached_property
    def _cache(self) -> dict[tuple[str, ...], HeaderRoles]:
        return {}


@stored("declared", "values", "counts", "last", "commonest")
@dataclass
class ClassEncoder:
    """Each class as it was first written, and how often it has come. `declared`: the user says they are classes."""

    declared: bool = False
    values: list[Any] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    last: int = -1
    commonest: int = -1

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(cell_text(value).strip() for value in self.values)

    def code(self, value: Any, conventions: Mapping[str, Any]) -> int:
        """The class of a target cell, which may be a new one, or -1."""
        text = cell_text(value).strip()
        if text not in self._codes:
            names, missing = self.names, conventions.get("missing")
            code = int(match_levels(text_array([text]), text_array(names))[0])
            if code < 0 and text == "NA" and missing is None and sum(self.counts) < LABELS_BEFORE_NA:
                return -1
            if code < 0 and filled_labels(text_array([text, *names]), False, missing and tuple(missing)).codes[0] >= 0:
                code = len(names)
                self.values.append(value.strip() if isinstance(value, str) else value)
                self.counts.append(0)
            if code == len(names) or len(self._codes) > CACHE_SIZE:  # beside a new class, NA may be one too
                self._codes.clear()
            self._codes[text] = code
        return self._codes[text]

    def count(self, code: int, target: str) -> None:
        self.counts[code] += 1
        self.last = code
        if self.commonest < 0 or self.counts[code] > self.counts[self.commonest]:
            self.commonest = code
        if len(self.counts) > MAX_CLASSES or (self.counts[code] == 1 and sum(self.counts) >= MANY_LABELS):
            self.check(target)

    def check(self, target: str) -> None:
        """Stops on a target that has turned out to be a measurement or an id."""
        codes = np.broadcast_to(0, min(sum(self.counts), 100 * MAX_CLASSES))
        check_classes(Target(codes, self.names, target, pd.Series()), self.declared)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {}
