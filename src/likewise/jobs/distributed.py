"""`label`, `pick`, `train` and `predict` on a distributed table. Dask is imported only when such a table is given."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Any, TypeAlias

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from likewise import progress
from likewise.arrays import Array
from likewise.cluster.centrality import most_central
from likewise.cluster.files import check_folder_output, open_partitions, partition_path, unify_schemas
from likewise.cluster.fit import check_on_cluster, fit_distributed, with_all_labels
from likewise.cluster.partitions import (
    Delayed,
    Ids,
    Partitions,
    broadcast,
    compute_all,
    gather_rows,
    partition_notes,
    take_rows,
)
from likewise.cluster.table import DistributedTable, load_distributed, read_partition
from likewise.errors import InputError
from likewise.files.arrow import write_parquet
from likewise.files.output import outputs, replacing
from likewise.graphs.centrality import CENTRALITIES
from likewise.graphs.views import Views
from likewise.jobs.base import check_evidence, target_of, views_of
from likewise.jobs.filling import Assessed, Filling
from likewise.jobs.labelled import Labelled, Predicted
from likewise.methods.active.pool import Pool, Query
from likewise.methods.assessment import Assessment
from likewise.methods.base import Learner, Transduction
from likewise.methods.checks import Checks
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.registry import Setting
from likewise.report.counts import LabelCounts
from likewise.report.label import label_summary, predict_summary
from likewise.report.pick import Selection
from likewise.report.reasons import Reasons
from likewise.report.summary import Summary
from likewise.table.names import find_column, matching_columns
from likewise.table.table import Table, TableOptions, several
from likewise.table.target import Target
from likewise.table.writing import with_index
from likewise.trained import TrainedModel
from likewise.words import listed

# The strategies of `pick` that choose from the table's sample.
ON_THE_SAMPLE = ("auto", "margin", "random")

# A partition's counts, with its name and its notes.
PartitionCounts: TypeAlias = tuple[LabelCounts, tuple[str, Sequence[str]]]


def _gathered(name: str) -> Any:
    """A property that joins this attribute of every partition's result, as Dask's."""

    def gather(self: "DistributedResult") -> Any:
        with dask.config.set({"dataframe.convert-string": False}):  # or lists would become their text
            return dd.from_delayed(self.partitions.map(getattr, self.results, name), verify_meta=False)

    return cached_property(gather)


@dataclass(frozen=True, repr=False, eq=False)
class DistributedResult(Assessed):
    """The fields of `Labelled`, as Dask's. Each of `results` is a task for a partition's own, run when it is needed."""

    partitions: Partitions
    results: list[Delayed]
    inputs: Sequence[Path]
    class_values: pd.Series
    _by_partition: list[PartitionCounts] = field(default_factory=list, init=False)

    table = _gathered("table")
    labels = _gathered("labels")
    confidence = _gathered("confidence")
    proba = _gathered("proba")

    @property
    def by_partition(self) -> list[PartitionCounts]:
        """They take one pass, or come with `write`."""
        self._by_partition[:] = self._by_partition or compute_all(self.partitions.map(_counts, self.results))
        return self._by_partition

    @property
    def counts(self) -> LabelCounts:
        return reduce(add, (counts for counts, _ in self.by_partition))

    def write(self, path: str | os.PathLike[str], *, force: bool = False) -> list[str]:
        """Write a folder of Parquet parts, in a place that every worker can reach."""
        folder = Path(path).expanduser()
        check_folder_output(folder, self.inputs, force)
        with outputs(self.inputs, force), replacing(folder, folder=True) as hidden:
            paths = [partition_path(hidden, at) for at in range(len(self.results))]
            written = compute_all(self.partitions.map(_write, self.results, paths))
            schemas, self._by_partition[:] = zip(*written, strict=True)
            unify_schemas(hidden, schemas)
            if force:  # by now the folder may hold other files
                check_folder_output(folder, self.inputs, force)
        return []


def _counts(result: Labelled) -> PartitionCounts:
    return result.counts, (result.source.sheet.name, result.source.notes)


def _write(result: Labelled, path: Path) -> tuple[pa.Schema, PartitionCounts]:
    table = result.source.sheet.arrow(with_index(result.frame))
    write_parquet(table, path)
    return table.schema, _counts(result)


@dataclass(frozen=True, repr=False, eq=False)
class DistributedLabelled(DistributedResult):
    sample: Table
    stack: Stack
    checks: Checks

    @cached_property
    def assessment(self) -> Assessment:
        return Assessment.of(self.stack, self.counts.labelled, self.counts.of_unlabelled, self.checks)

    @cached_property
    def summary(self) -> Summary:
        return label_summary(self.sample, self.counts, self.assessment)


@dataclass(frozen=True, repr=False, eq=False)
class DistributedPredicted(DistributedResult):
    trained: TrainedModel

    predicted = _gathered("predicted")

    @cached_property
    def assessment(self) -> Assessment:
        return self.counts.assessed_as_new(self.trained)

    @cached_property
    def summary(self) -> Summary:
        notes = partition_notes([noted for _, noted in self.by_partition])
        return predict_summary(self.trained, self.counts, self.assessment, (*self.partitions.notes, *notes))


def _load(
    source: Any, target: str | None, seed: int, options: TableOptions, need_target: bool = True, or_names: bool = False
) -> tuple[DistributedTable, Views, Target]:
    """The table, with the views and the labels of its sample."""
    table = load_distributed(source, target, seed, options, need_target=need_target)
    labels = target_of(table.sample, needed=need_target, or_names=or_names)
    if table.links is None:
        check_evidence(table.sample)
    return table, views_of(table.sample, seed), labels


def label_distributed(
    source: Any, target: str, setting: Setting, filling: Filling, seed: int, options: TableOptions
) -> DistributedLabelled:
    check_on_cluster(setting)
    table, views, labels = _load(source, target, seed, options, or_names=setting.reads_names)
    stack, own = fit_distributed(table, views, labels, setting)

    def confidence_of(rows: Array) -> Array:
        return stack.predict(views.take(rows), own and own.take(table.rows[rows], gather_rows)).confidence

    checks = Checks.of(stack, views, labels, filling.precision, confidence_of)
    # The classes take their type from the sample, since a partition may have no label at all.
    class_values, reasons = labels.values(np.arange(labels.n_classes)), Reasons.of(stack, table.sample, labels)
    shared = broadcast(class_values), broadcast(reasons), broadcast(filling.promised(checks))
    blocks = (own.scores, own.reached, own.link_scores, own.complete, own.beside_label) if own else ()
    results = table.partitions.map(_label_partition, table.tables, *shared, *blocks)
    sample = _noting_sampled_labels(table, "Reasons count")
    return DistributedLabelled(table.partitions, results, sample.inputs, class_values, sample, stack, checks)


def _label_partition(
    partition: Table, class_values: pd.Series, reasons: Reasons, filling: Filling, *own: Any
) -> Labelled:
    """`own` are the fields of the partition's `Transduction`, if there is one."""
    target, stack = target_of(partition), reasons.stack
    prediction = stack.predict(Views(partition.columns, partition.size), Transduction(*own) if own else None)
    return Labelled(partition, target, class_values, stack, prediction.clamped(target), filling, reasons)


def _noting_sampled_labels(table: DistributedTable, subject: str) -> Table:
    sample, sampled = table.sample, len(target_of(table.sample).known)
    note = f"{subject} the {sampled:,} labelled rows of that sample."
    return replace(sample, notes=(*sample.notes, note)) if sampled < table.counts.sum() else sample


def train_distributed(
    source: Any, target: str, method: str, learners: Mapping[str, Learner], seed: int, options: TableOptions
) -> tuple[TrainedModel, Table]:
    """The model, and the sample that it was fitted on. AbDG then counts every labelled row."""
    table, views, _ = _load(source, target, seed, options, or_names=method == "auto")
    trained = TrainedModel.fit(table.sample, views, method, learners)
    if method != "abdg":
        return trained, _noting_sampled_labels(table, "The model learned from")
    trained = replace(
        trained, stack=with_all_labels(trained.stack, table, trained.schema), counts=table.counts.tolist()
    )
    return trained, _noting_sampled_labels(table, "Reasons count")


def predict_distributed(
    trained: TrainedModel, source: Any, filling: Filling, options: TableOptions, inputs: Sequence[Path]
) -> DistributedPredicted:
    progress.report("Reading the parts", 0.0)
    partitions = open_partitions(source, trained.schema.evidence[0].name, trained.target, options)
    has_own_id = trained.id and matching_columns(trained.id, partitions.names)
    if id_name := options.get("id") or (trained.id if has_own_id else None):
        Ids.of(partitions, find_column(id_name, partitions.names, "--id"))
    results = partitions.map(
        Predicted.of, broadcast(trained), partitions.sheets, broadcast(filling), broadcast(options), ()
    )
    return DistributedPredicted(
        partitions, results, (*partitions.paths, *inputs), pd.Series(trained.class_values), trained
    )


def pick_distributed(
    source: Any, count: int, target: str | None, strategy: str, graph: str, seed: int, options: TableOptions
) -> tuple[Table, Selection]:
    """A table of the selected rows alone, and the selection."""
    if strategy not in CENTRALITIES:
        _check_on_sample(strategy, options)
    table, views, labels = _load(source, target, seed, options, need_target=False)
    sample, given, notes = table.sample, int(table.counts.sum()), table.sample.notes
    progress.report("Choosing", 0.3)
    if strategy in CENTRALITIES:
        best, sheet = most_central(table, views, strategy, graph, count)
        positions, queries = best["row"].to_numpy(), [Query(0, strategy, score) for score in best["score"]]
    else:
        queries = Pool(views, labels, graph, seed).select(strategy, count)
        rows = np.array([query.row for query in queries], int)
        positions, sheet = table.rows[rows], take_rows(sample.sheet, rows)
        scale = (table.partitions.size - given) / max(sample.size - len(labels.known), 1)
        queries = [replace(one, score=one.score * scale) if one.strategy == "auto" else one for one in queries]
        notes += ("The rows were chosen from that sample.",) if scale > 1 else ()
    chosen = replace(read_partition(sheet, sample.schema, sample.id, table.labels), notes=notes, inputs=sample.inputs)
    queries = [replace(query, row=at) for at, query in enumerate(queries)]
    return chosen, Selection(queries, positions, count, given, table.partitions.size - given)


def draw_distributed(
    source: Any, count: int, target: str | None, seed: int, options: TableOptions
) -> tuple[Table, Selection]:
    """`pick --check`: a table that holds the drawn rows, and the selection."""
    table = load_distributed(source, target, seed, options, need_target=False, encode=False)
    progress.report("Choosing", 0.3)
    positions, given = table.draw_checks(count, seed), int(table.counts.sum())
    held, drawn = table.with_copies(positions)
    queries = [Query(row, "random") for row in np.searchsorted(held, positions)]
    return drawn, Selection(queries, positions, count, given, table.partitions.size - given, check=True)


def _check_on_sample(strategy: str, options: TableOptions) -> None:
    if strategy not in ON_THE_SAMPLE:
        runnable = listed([*ON_THE_SAMPLE, *CENTRALITIES], 10)
        raise InputError(f"--strategy {strategy} does not run on a cluster. Those that do are {runnable}.")
    if several(options.get("links")):
        raise InputError(
            f"On a cluster, --strategy {strategy} works on a sample, which cannot follow --links. "
            "Leave them out, or use --strategy coverage --graph links."
        )
