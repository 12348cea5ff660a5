"""What `label` and `predict` give for a table in parts: the fields of their usual results, as Dask's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Any, TypeAlias

import dask
import dask.dataframe as dd
import pyarrow as pa

from likewise.cluster.partitions import Delayed, Partitions, compute_all, partition_notes
from likewise.cluster.writing import check_folder_output, partition_path, replacing_folder, unify_schemas
from likewise.files.arrow import write_parquet
from likewise.jobs.label import Labelled
from likewise.jobs.predict import Predicted
from likewise.jobs.result import Summarised
from likewise.report.tally import Tally
from likewise.table.output import with_index

# A part's counts, with its name and its notes.
Counts: TypeAlias = tuple[Tally, tuple[str, Sequence[str]]]


@dataclass(frozen=True, repr=False, eq=False)
class DistributedResult(Summarised):
    """Each of `results` is a task for one part's own result. They run when something is asked for."""

    partitions: Partitions
    results: list[Delayed]
    inputs: Sequence[Path]
    _counted: list[Counts] = field(default_factory=list, init=False)

    @cached_property
    def table(self) -> Any:
        return self._gathered("table")

    @cached_property
    def labels(self) -> Any:
        return self._gathered("labels")

    @cached_property
    def confidence(self) -> Any:
        return self._gathered("confidence")

    @cached_property
    def proba(self) -> Any:
        return self._gathered("proba")

    @property
    def tally(self) -> Tally:
        return reduce(add, (tally for tally, _ in self._counts()))

    @property
    def part_notes(self) -> tuple[str, ...]:
        return (*self.partitions.notes, *partition_notes([noted for _, noted in self._counts()]))

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> list[str]:
        """Write a folder of Parquet parts, in a place that every worker can reach."""
        folder = Path(path).expanduser()
        check_folder_output(folder, self.inputs, force)
        with replacing_folder(folder) as hidden:
            paths = [partition_path(hidden, at) for at in range(len(self.results))]
            schemas, self._counted[:] = zip(
                *compute_all(self.partitions.map(_written, self.results, paths)), strict=True
            )
            unify_schemas(hidden, schemas)
        return []

    def _counts(self) -> list[Counts]:
        self._counted[:] = self._counted or compute_all(self.partitions.map(_counts, self.results))
        return self._counted

    def _gathered(self, name: str) -> Any:
        with dask.config.set({"dataframe.convert-string": False}):  # or lists would become their text
            return dd.from_delayed(self.partitions.map(getattr, self.results, name), verify_meta=False)


def _counts(result: Labelled | Predicted) -> Counts:
    return result.tally, (result.source.sheet.name, result.source.notes)


def _written(result: Labelled | Predicted, path: Path) -> tuple[pa.Schema, Counts]:
    table = result.source.sheet.arrow(with_index(result.frame))
    write_parquet(table, path)
    return table.schema, _counts(result)
