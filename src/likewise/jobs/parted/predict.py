"""`predict` on a table in parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from likewise import progress
from likewise.cluster.ids import Ids
from likewise.cluster.opening import open_parts
from likewise.cluster.parts import shared
from likewise.jobs.parted.filled import PartedResult
from likewise.jobs.predict import predict_table
from likewise.methods.trained import Trained
from likewise.report.predicted import prediction_summary
from likewise.report.summary import Summary
from likewise.table.names import find_column, matching_columns
from likewise.table.table import TableOptions


@dataclass(frozen=True, repr=False, eq=False)
class PredictedParts(PartedResult):
    trained: Trained

    @cached_property
    def predicted(self) -> Any:
        return self._gathered("predicted")

    @cached_property
    def summary(self) -> Summary:
        return prediction_summary(self.trained, self.tally, self.part_notes)


def predict_parts(
    trained: Trained, source: Any, min_confidence: float, options: TableOptions, inputs: Sequence[Path]
) -> PredictedParts:
    progress.report("Reading the parts", 0.0)
    parts = open_parts(source, trained.schema.evidence[0].name, trained.target, options)
    id_name = options.get("id") or (trained.id if trained.id and matching_columns(trained.id, parts.names) else None)
    if id_name:
        Ids.of(parts, find_column(id_name, parts.names, "--id"))
    results = parts.each(predict_table, shared(trained), parts.sheets, min_confidence, shared(options), ())
    return PredictedParts(parts, results, (*parts.paths, *inputs), trained)
