"""A table in parts, ready for a job: a typed sample of it at hand, and the way to read each part alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.cluster.graphs import DistributedLinks, distributed_links
from likewise.cluster.ids import Ids, row_entities
from likewise.cluster.labels import LabelReader, with_answers
from likewise.cluster.partitions import (
    DaskArray,
    Delayed,
    Partitions,
    broadcast,
    compute_all,
    concat_sheets,
    open_partitions,
    take_rows,
)
from likewise.methods.validation import MOST_LABELS, UNLABELLED_ROWS, label_chances
from likewise.table.columns import Kind
from likewise.table.distinct import Distinct, strings
from likewise.table.schema import Schema, conventions_of
from likewise.table.sheet import Sheet
from likewise.table.spelling import match_levels, new_levels
from likewise.table.table import Table, TableOptions, check_options, load_table, named_columns, several, sources_of
from likewise.table.target import Target
from likewise.words import counted

# The sample's unlabelled rows: enough to hold a class of one row in a thousand, but fewer of a wide table.
SAMPLED_ROWS, SAMPLED_CELLS = 50_000, 5_000_000


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads any part as the sample was read."""

    schema: Schema
    id: str | None
    labels: LabelReader | None
    classes: tuple[str, ...]

    def target(self, sheet: Sheet) -> Target | None:
        if not self.labels:
            return None
        own = self.labels.labels(sheet)
        places = np.r_[match_levels(strings(own.classes), strings(self.classes)), -1].astype(np.int32)
        return replace(own, codes=places[own.codes], classes=self.classes)

    def codes(self, sheet: Sheet) -> Array:
        """Without typing the other columns."""
        target = self.target(sheet)
        assert target
        return target.codes

    def table(self, sheet: Sheet) -> Table:
        target = self.target(sheet)
        columns = self.schema.read(sheet.cells, typed=sheet.typed)
        given = target.codes if target else None
        return Table(sheet, self.schema, columns, row_entities(sheet, self.id), self.id, target, None, (), (), given)


@dataclass(frozen=True, eq=False)
class DistributedTable:
    """The `sample` holds the table's `rows`: the labelled ones, up to 60,000, and some others.

    `counts` are the labels of each class in the whole table.
    """

    partitions: Partitions
    sample: Table
    rows: Array
    counts: Array
    links: DistributedLinks | None
    labels: LabelReader | None

    @property
    def reader(self) -> Reader:
        target = self.sample.target
        return Reader(self.sample.schema, self.sample.id, self.labels, target.classes if target else ())

    @cached_property
    def tables(self) -> list[Delayed]:
        """Each part as a table. It is read afresh whenever it is needed, so no worker keeps more than a few."""
        return self.partitions.map(Reader.table, broadcast(self.reader), self.partitions.sheets)

    @cached_property
    def codes(self) -> DaskArray:
        blocks = self.partitions.map(Reader.codes, broadcast(self.reader), self.partitions.sheets)
        return self.partitions.array(blocks, np.int32).persist()

    @property
    def shares(self) -> Array:
        return np.asarray(self.counts / self.counts.sum(), np.float32)


def codes_of(table: Table) -> Array:
    return table.target.codes if table.target else np.full(table.size, -1, np.int32)


def load_distributed(
    source: Any, target: str | None, seed: int, options: TableOptions, *, need_target: bool = True
) -> DistributedTable:
    """What `load_table` does on one machine."""
    check_options(target, options)
    progress.report("Reading the parts", 0.0)
    partitions = open_partitions(source, target, target, options)
    id_name, target, _ = named_columns(partitions.names, target, need_target, options)
    missing = conventions_of(options.get("missing"), options.get("decimal"), options.get("dates")).missing
    ids, links, notes = Ids.of(partitions, id_name) if id_name else None, None, list(partitions.notes)
    if target and target not in partitions.names:
        partitions = replace(
            partitions,
            sheets=partitions.map(_with_column, partitions.sheets, target),
            names=[*partitions.names, target],
        )
    labels = LabelReader.of(partitions, target, id_name, missing) if target else None
    if labels and (answers := sources_of(options.get("labels"))):
        partitions, note = with_answers(partitions, answers, labels, ids)
        labels = LabelReader.of(partitions, labels.target, id_name, missing)
        notes.append(note)
    if ids and several(options.get("links")):
        progress.report("Reading the links", 0.05)
        links, link_notes = distributed_links(
            several(options.get("links")), options.get("link_weight"), partitions, ids
        )
        notes += link_notes
    progress.report("Drawing a sample", 0.1)
    counts = pd.Series(dtype=int)
    if labels:
        counts = (
            pd.concat(compute_all(partitions.map(_class_counts, broadcast(labels), partitions.sheets)))
            .groupby(level=0)
            .sum()
        )
    rows, sheet = _sample(partitions, labels, counts, seed)
    apart: Any = {**options, "links": None, "link_weight": None, "labels": None}
    sample = load_table(sheet, target, need_target=need_target, known=labels.known if labels else (), **apart)
    notes.append(f"The table has {partitions.size:,} rows in {counted(partitions.npartitions, 'part')}.")
    if len(rows) < partitions.size:
        sample = _with_all_levels(sample, partitions)
        notes[-1] += f" Its columns were typed on a sample of {len(rows):,}."
    beside = [
        Path(one) for name in ("links", "labels") for one in several(options.get(name)) if isinstance(one, str | Path)
    ]
    sample = replace(sample, notes=(*sample.notes, *notes), inputs=(*partitions.paths, *beside))
    classes = sample.target.classes if sample.target else ()
    by_class = np.bincount(match_levels(strings(counts.index.tolist()), strings(classes)), counts, len(classes))
    return DistributedTable(partitions, sample, rows, by_class.astype(int), links, labels)


def _with_column(sheet: Sheet, name: str) -> Sheet:
    blank = pd.Series(None if sheet.typed else "", sheet.cells.index, "str")
    return replace(sheet, cells=sheet.cells.assign(**{name: blank}))


def _class_counts(labels: LabelReader, sheet: Sheet) -> pd.Series:
    own = labels.labels(sheet)
    return pd.Series(own.counts, pd.Index(own.classes, dtype="str"))


def _sample(partitions: Partitions, labels: LabelReader | None, counts: pd.Series, seed: int) -> tuple[Array, Sheet]:
    wanted = min(SAMPLED_ROWS, max(SAMPLED_CELLS // len(partitions.names), UNLABELLED_ROWS))
    others = wanted / max(partitions.size - counts.sum(), 1)
    chances = broadcast(pd.Series(label_chances(counts.to_numpy(), MOST_LABELS), counts.index))
    drawn = compute_all(
        partitions.map(_drawn, partitions.sheets, broadcast(labels), chances, others, seed, partitions.starts)
    )
    return np.concatenate([rows for rows, _ in drawn]), concat_sheets([sheet for _, sheet in drawn])


def _drawn(
    sheet: Sheet, labels: LabelReader | None, chances: pd.Series, others: float, seed: int, start: int
) -> tuple[Array, Sheet]:
    chance = np.array(others)
    if labels:
        own = labels.labels(sheet)
        chance = np.r_[chances[list(own.classes)], others][own.codes]
    rows = np.flatnonzero(np.random.default_rng([seed, start]).random(len(sheet.cells)) < chance)
    return start + rows, take_rows(sheet, rows)


def _with_all_levels(sample: Table, partitions: Partitions) -> Table:
    """A value that the sample happens to lack still joins the rows that share it. Text keeps the sample's words."""
    schema = sample.schema
    levelled = replace(schema, fields=tuple(one for one in schema.fields if one.kind in (Kind.CATEGORY, Kind.SET)))
    if not levelled.fields:
        return sample
    by_part = compute_all(partitions.map(_added_levels, partitions.sheets, broadcast(levelled)))
    wider = {}
    for field, added in zip(levelled.fields, zip(*by_part, strict=True), strict=True):
        met = Distinct.of(strings([level for levels in added for level in levels]))
        wider[field.name] = replace(field, levels=field.levels + new_levels(met, field.levels))
    schema = replace(schema, fields=tuple(wider.get(field.name, field) for field in schema.fields))
    return replace(sample, schema=schema, columns=schema.read(sample.sheet.cells, typed=sample.sheet.typed))


def _added_levels(sheet: Sheet, schema: Schema) -> list[tuple[str, ...]]:
    wider = schema.widened(sheet.cells, typed=sheet.typed)
    return [wider[field.name].levels[len(field.levels) :] for field in schema.fields]
