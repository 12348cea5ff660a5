"""`predict`: a trained model's label, confidence and reason for each of a later table's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.jobs.filled import GIVEN, filled_frame, per_row
from likewise.jobs.result import Result
from likewise.methods.classifier import over_blocks
from likewise.methods.trained import Trained, Verdict
from likewise.report.predicted import prediction_reasons, prediction_summary
from likewise.report.summary import Summary
from likewise.report.tally import EXAMPLES, Tally
from likewise.table.cells import level_cells, take_cells
from likewise.table.columns import take
from likewise.table.distinct import strings
from likewise.table.later import later_table
from likewise.table.output import write_table
from likewise.table.sheet import Sheet, Source
from likewise.table.spelling import match_levels
from likewise.table.table import TableOptions

REASONED_ROWS = 20_000


@dataclass(frozen=True, repr=False, eq=False)
class Predicted(Result):
    """Series and frames have a line for each input row. A label that the table gives is kept, with confidence 1."""

    trained: Trained
    verdict: Verdict
    min_confidence: float = 0.0

    @cached_property
    def labels(self) -> pd.Series:
        """The given label, else the predicted one; missing below `min_confidence`."""
        return per_row(self.source, self._values, self.trained.target)

    @cached_property
    def predicted(self) -> pd.Series:
        """The model's own answer, also where a label is given."""
        return per_row(self.source, take_cells(self._choices, self.verdict.codes), self.trained.target)

    @cached_property
    def confidence(self) -> pd.Series:
        return per_row(self.source, self._confidence, "confidence")

    @cached_property
    def proba(self) -> pd.DataFrame:
        """The model's own probabilities, also where a label is given."""
        classes = pd.Index(self._choices[: len(self.trained.classes)])
        return pd.DataFrame(self.verdict.probabilities[self.source.entity], self.source.sheet.cells.index, classes)

    @cached_property
    def frame(self) -> pd.DataFrame:
        reasons, asked = np.full(self.source.size, GIVEN, object), np.flatnonzero(self._given < 0)

        def explain(part: slice) -> Array:
            rows = asked[part]
            return prediction_reasons(self.trained, take(self.source.columns, rows), self.verdict.take(rows))

        progress.report("Finding the reasons", 0.5)
        reasons[asked] = over_blocks(explain, len(asked), REASONED_ROWS)
        name = self.source.target.name if self.source.target else self.trained.target
        return filled_frame(self.source, name, self._values, self._confidence, reasons)

    @cached_property
    def summary(self) -> Summary:
        return prediction_summary(self.trained, self.tally, self.source.notes)

    @cached_property
    def tally(self) -> Tally:
        source, verdict, far = self.source, self.verdict, self.verdict.remote >= 0
        shape = len(source.entity), len(self.trained.classes)
        tally = Tally.of(
            *shape, self._given, verdict.codes, verdict.confidence, self.min_confidence, far, verdict.blank
        )
        rows = np.flatnonzero(far & (self._given < 0))
        remote = tuple(source.columns[at].name for at in np.unique(verdict.remote[rows]))
        return replace(tally, examples=tuple(source.names(rows[:EXAMPLES])), remote=remote)

    def _write(self, path: str) -> list[str]:
        return write_table(self.frame, path, self.source.sheet, whole=True)

    @cached_property
    def _classes(self) -> tuple[tuple[str, ...], Array]:
        """The model's classes and then the table's other ones, and where each of the table's lies among them."""
        own = self.source.target.classes if self.source.target else ()
        classes = _spelled_like(self.trained.classes, own)
        places = match_levels(strings(own), strings(classes))
        new = np.flatnonzero(places < 0)
        places[new] = len(self.trained.classes) + np.arange(len(new))
        return (*classes, *(own[at] for at in new)), places

    @cached_property
    def _given(self) -> Array:
        target = self.source.target
        return np.asarray(np.r_[self._classes[1], -1][target.codes]) if target else np.full(self.source.size, -1)

    @cached_property
    def _choices(self) -> pd.Series:
        """The classes in the type of this table's labels, or if it has none, in that of the model's."""
        if self.source.target and self.source.target.classes:
            return level_cells(self._classes[0], self.source.target.cells)
        return pd.Series(self.trained.class_values)

    @cached_property
    def _confidence(self) -> Array:
        return np.where(self._given >= 0, 1.0, self.verdict.confidence)

    @cached_property
    def _sure(self) -> Array:
        return self._confidence >= self.min_confidence

    @cached_property
    def _values(self) -> pd.Series:
        codes = np.where(self._given >= 0, self._given, self.verdict.codes)
        return take_cells(self._choices, np.where(self._sure, codes, -1))


def _spelled_like(classes: Sequence[str], own: Sequence[str]) -> Sequence[str]:
    """False and True are 0 and 1 to a table that has those, and the other way round."""
    for spelling in (("0", "1"), ("False", "True")):
        theirs = match_levels(strings(own), strings(spelling))
        ours = match_levels(strings(classes), strings(["0", "1", "False", "True"]))
        if len(own) and (theirs >= 0).all() and sorted(ours % 2) == [0, 1] and (ours >= 0).all():
            return [spelling[at % 2] for at in ours]
    return classes


def predict_table(
    trained: Trained, table: Source | Sheet, min_confidence: float, options: TableOptions, inputs: Sequence[Path]
) -> Predicted:
    """`inputs` are the model's own files, which the result must not overwrite either."""
    source = later_table(table, trained.schema, trained.target, trained.id, options, trained.classes)
    progress.report("Predicting", 0.2)
    source = replace(source, inputs=(*source.inputs, *inputs))
    return Predicted(source, trained, trained.verdict(source.columns), min_confidence)
