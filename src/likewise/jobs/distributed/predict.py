"""`predict` on a table in parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from likewise import progress
from likewise.cluster.ids import Ids
from likewise.cluster.partitions import broadcast, open_partitions
from likewise.jobs.distributed.filled import DistributedResult
from likewise.jobs.predict import predict_table
from likewise.methods.trained import Trained
from likewise.report.predicted import prediction_summary
from likewise.report.summary import Summary
from likewise.table.names import find_column, matching_columns
from likewise.table.table import TableOptions


@dataclass(frozen=True, repr=False, eq=False)
class PredictedParts(DistributedResult):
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
    partitions = open_partitions(source, trained.schema.evidence[0].name, trained.target, options)
    id_name = options.get("id") or (
        trained.id if trained.id and matching_columns(trained.id, partitions.names) else None
    )
    if id_name:
        Ids.of(partitions, find_column(id_name, partitions.names, "--id"))
    results = partitions.map(
        predict_table, broadcast(trained), partitions.sheets, min_confidence, broadcast(options), ()
    )
    return PredictedParts(partitions, results, (*partitions.paths, *inputs), trained)
