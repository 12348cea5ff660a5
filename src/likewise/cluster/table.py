"""Loading a distributed table: its labels and answers, a typed sample at hand, and the way to read each partition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.cluster.files import open_partitions
from likewise.cluster.graphs import DistributedLinks, distributed_links
from likewise.cluster.partitions import (
    DaskArray,
    Delayed,
    Ids,
    Partitions,
    broadcast,
    compute_all,
    concat_sheets,
    row_entities,
    take_rows,
)
from likewise.cluster.sampling import OVERSAMPLING, Draw, Rates, sample_of, target_texts, with_all_levels
from likewise.errors import InputError
from likewise.files.cell_text import text_array
from likewise.table.answers import AnswerFinder, answer_note, open_answers, replays_of, with_answer_keys
from likewise.table.checks import draw_checks
from likewise.table.class_list import class_files
from likewise.table.classes import match_classes
from likewise.table.entities import Entities, entity_hashes
from likewise.table.names import matching_columns
from likewise.table.opening import open_sheet
from likewise.table.raw_column import Missing, filled_labels
from likewise.table.schema import Schema, conventions_of
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, check_options, load_table, named_columns, several, sources_of
from likewise.table.target import Target
from likewise.table.target_screening import MAX_CLASSES, check_classes
from likewise.words import counted


@dataclass(frozen=True)
class LabelReader:
    """`known` are the texts that the whole table shows to be classes, so that every partition judges NA alike.

    `classes` are the sample's, by which all labels are numbered.
    """

    target: str
    id: str | None
    missing: Missing
    known: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()

    def counted(self, surveys: Sequence[tuple[bool, pd.Series]]) -> tuple[Self, pd.Series]:
        """From each partition's `survey`: the reader that knows the classes, and the count of each label's text."""
        counts = pd.concat([counts for _, counts in surveys]).groupby(level=0).sum()
        labels = filled_labels(text_array(counts.index.tolist()), all(typed for typed, _ in surveys), self.missing)
        return replace(self, known=tuple(labels.texts.to_pylist())), counts[labels.codes >= 0]

    def labels(self, sheet: Sheet) -> Target:
        """Of one partition, with only the classes that it has."""
        rows = Entities.unnamed(len(sheet.cells))
        return Target.read(sheet.cells[self.target], sheet.typed, self.missing, rows, self.known)

    def numbered(self, sheet: Sheet) -> Target:
        """The labels of one partition, among the `classes`."""
        own = self.labels(sheet)
        codes = np.r_[match_classes(own.classes, self.classes), -1].astype(np.int32)
        return replace(own, codes=codes[own.codes], classes=self.classes)

    def finder(self, sheet: Sheet) -> AnswerFinder:
        entities, given = row_entities(sheet, self.id), self.labels(sheet).codes
        return AnswerFinder(sheet.cells, entities, self.id, self.target, given, self.missing, self.known)

    def survey(self, sheet: Sheet) -> tuple[bool, pd.Series]:
        """Whether a partition is typed, and the count of each text in its target column, if it has one."""
        name = next(iter(matching_columns(self.target, sheet.cells.columns)), None)
        values = target_texts(sheet, name)
        if name and len(values.texts) > MAX_CLASSES:
            check_classes(replace(self, target=name).labels(sheet), declared=True)
        return sheet.typed, pd.Series(values.counts, pd.Index(values.texts.to_pylist(), dtype="str"))


def read_partition(sheet: Sheet, schema: Schema, id_name: str | None, labels: LabelReader | None) -> Table:
    """Any rows, read as the sample was."""
    target, columns = (
        labels.numbered(sheet) if labels else None,
        schema.read(sheet.cells, typed=sheet.typed, folder=sheet.folder),
    )
    given = target.codes if target else None
    return Table(sheet, schema, columns, row_entities(sheet, id_name), id_name, target, None, (), (), given)


@dataclass(frozen=True, eq=False)
class DistributedTable:
    """The `sample` holds the table's `rows`: the labelled ones, up to 60,000, every check, and some others.

    `counts` are the labels of each class in the whole table, and `drawn` the rows that the answers list as checks.
    `unanswered` are the partitions' sheets without the answers.
    """

    partitions: Partitions
    sample: Table
    rows: Array
    counts: Array
    links: DistributedLinks | None
    labels: LabelReader | None
    drawn: Array
    unanswered: list[Delayed]

    @cached_property
    def tables(self) -> list[Delayed]:
        """Each partition as a table. It is read afresh whenever it is needed, so no worker keeps more than a few."""
        schema, labels = broadcast(self.sample.schema), self.labels and broadcast(self.labels)
        return self.partitions.map(read_partition, self.partitions.sheets, schema, self.sample.id, labels)

    @cached_property
    def codes(self) -> DaskArray:
        targets = self.partitions.map(LabelReader.numbered, broadcast(self.labels), self.partitions.sheets)
        return self.partitions.array([target.codes for target in targets], np.int32).persist()

    def draw_checks(self, count: int, seed: int) -> Array:
        """The rows that `pick --check` draws on one machine."""
        parts = self.partitions
        undrawn = parts.map(_undrawn, broadcast(self.labels), parts.sheets, broadcast(self.drawn), parts.starts)
        starts = np.cumsum([0, *compute_all(parts.map(len, undrawn))])
        ranks = draw_checks(starts[-1], count, seed)
        found = compute_all(parts.map(_at_ranks, undrawn, broadcast(np.sort(ranks)), starts[:-1].tolist()))
        return np.asarray(np.concatenate(found)[ranks.argsort().argsort()])

    def with_copies(self, rows: Array) -> tuple[Array, Table]:
        """These rows and all that are identical to them, among which each has the key that it has in the table."""
        parts, sample = self.partitions, self.sample
        target = self.labels.target if self.labels else None
        hashes = parts.map(_hashes, self.unanswered, sample.id, target)
        wanted = np.concatenate(compute_all(parts.map(_at_ranks, hashes, broadcast(rows), parts.starts)))
        held, sheet = _gather(parts.map(_with_hashes, self.unanswered, hashes, broadcast(wanted), parts.starts))
        table = read_partition(sheet, sample.schema, sample.id, self.labels)
        given = self.labels.labels(sheet).codes if self.labels else None
        return held, replace(table, notes=sample.notes, inputs=sample.inputs, given=given)


def _undrawn(labels: LabelReader | None, sheet: Sheet, drawn: Array, start: int) -> Array:
    unlabelled = np.flatnonzero(labels.labels(sheet).codes < 0) if labels else np.arange(len(sheet.cells))
    return np.setdiff1d(start + unlabelled, drawn, assume_unique=True)


def _at_ranks(values: Array, ranks: Array, start: int) -> Array:
    """Of one partition's `values`, which begin at rank `start`."""
    return np.asarray(values[ranks[(ranks >= start) & (ranks < start + len(values))] - start])


def _hashes(sheet: Sheet, id_name: str | None, target: str | None) -> Array:
    return entity_hashes(sheet.cells, row_entities(sheet, id_name), target)


def _with_hashes(sheet: Sheet, hashes: Array, wanted: Array, start: int) -> tuple[Array, Sheet]:
    rows = np.flatnonzero(np.isin(hashes, wanted))
    return start + rows, take_rows(sheet, rows)


def _gather(tasks: Sequence[Delayed]) -> tuple[Array, Sheet]:
    """From tasks that each give some rows of a partition: their positions in the table, and their cells."""
    found = compute_all(tasks)
    return np.concatenate([rows for rows, _ in found]), concat_sheets([sheet for _, sheet in found])


def codes_of(table: Table) -> Array:
    return table.target.codes if table.target else np.full(table.size, -1, np.int32)


def load_distributed(
    source: Any, target: str | None, seed: int, options: TableOptions, *, need_target: bool = True, encode: bool = True
) -> DistributedTable:
    """What `load_table` does on one machine, as a rule in one pass over the partitions."""
    check_options(target, options)
    progress.report("Reading the parts", 0.0)
    missing = conventions_of(options.get("missing"), options.get("decimal"), options.get("dates")).missing
    reader = None if target is None else LabelReader(target, None, missing)
    partitions = open_partitions(source, target, target, options, partial(_survey, reader, seed))
    surveys, draws = zip(*partitions.surveys, strict=True)
    id_name, target, _ = named_columns(partitions.names, target, need_target, options)
    ids, links, notes = Ids.of(partitions, id_name) if id_name else None, None, list(partitions.notes)
    labels, counts, unanswered = None, pd.Series(dtype=int), partitions.sheets
    drawn = checks = skipped = np.zeros(0, int)
    kept = None
    if target:
        partitions = partitions if target in partitions.names else partitions.with_target(target)
        labels, counts = LabelReader(target, id_name, missing).counted(surveys)
        unanswered = partitions.sheets
        if answers := sources_of(options.get("labels")):
            partitions, note, (drawn, checks, skipped) = _with_answers(partitions, answers, labels, ids)
            labels, counts = labels.counted(compute_all(partitions.map(labels.survey, partitions.sheets)))
            notes.append(note)
            kept = np.r_[checks, skipped]
    if ids and (sources := several(options.get("links"))):
        progress.report("Reading the links", 0.05)
        links, link_notes = distributed_links(sources, options.get("link_weight"), partitions, ids)
        notes += link_notes
    progress.report("Drawing a sample", 0.1)
    rows, sheet = sample_of(partitions, draws, target, counts, kept)
    table_only: Any = {**options, "links": None, "link_weight": None, "labels": None}
    known = labels.known if labels else ()
    sample = load_table(sheet, target, need_target=need_target, known=known, encode=encode, **table_only)
    if sample.target:
        among = replace(sample.target, checks=rows.searchsorted(checks), skipped_checks=rows.searchsorted(skipped))
        sample = replace(sample, target=among)
    notes.append(f"The table has {partitions.size:,} rows in {counted(len(partitions.sizes), 'part')}.")
    if len(rows) < partitions.size:
        sample = with_all_levels(sample, partitions, draws)
        notes[-1] += f" Its columns were typed on a sample of {len(rows):,}."
    beside = [
        Path(one)
        for one in several(options.get("links")) + several(options.get("labels"))
        if isinstance(one, str | Path)
    ]
    sample = replace(
        sample, notes=(*sample.notes, *notes), inputs=(*partitions.paths, *beside, *class_files(options.get("classes")))
    )
    classes = sample.target.classes if sample.target else ()
    by_class = np.bincount(match_classes(counts.index.tolist(), classes), counts, len(classes))
    labels = labels and replace(labels, classes=classes)
    return DistributedTable(partitions, sample, rows, by_class.astype(int), links, labels, drawn, unanswered)


def _survey(
    reader: LabelReader | None, seed: int, sheet: Sheet, at: int, partitions: int
) -> tuple[tuple[bool, pd.Series] | None, Draw]:
    """The count of each text in one partition's target, and its draw for the sample."""
    survey = reader.survey(sheet) if reader else None
    counts = reader.counted([survey])[1] if reader and survey else pd.Series(dtype=int)
    rates = Rates.of(partitions * counts, partitions * len(sheet.cells), len(sheet.cells.columns), OVERSAMPLING)
    return survey, Draw.of(sheet, reader.target if reader else None, rates, (seed, at)).with_values(sheet)


def _with_answers(
    partitions: Partitions, sources: Sequence[Any], reader: LabelReader, ids: Ids | None
) -> tuple[Partitions, str, list[Array]]:
    """The partitions with the answers in their target column, a note, and the drawn, answered and skipped checks.

    The few rows that the answers may be about are gathered with all their copies, and matched as on one machine.
    """
    sheets = tuple(open_answers(source, reader.target, reader.id, _ids_in_header(source, ids)) for source in sources)
    if renamed := [old for one in replays_of(sheets, reader.target) for old in one.renamed if old in reader.known]:
        raise InputError(
            f"The answers rename the class '{renamed[0]}', which a cluster cannot do. Rename it in the table."
        )
    shared, starts = broadcast(reader), partitions.starts
    positions, sheet = _gather(partitions.map(_candidates, shared, partitions.sheets, broadcast(sheets), starts))
    own, finder = reader.labels(sheet), reader.finder(sheet)
    latest = finder.latest(sheets, partitions.size)
    merged = latest.put_in(own, np.arange(len(positions)))
    by_row = broadcast(latest.labels.set_axis(positions[latest.entities]).sort_index())
    answered = replace(partitions, sheets=partitions.map(_answered, shared, partitions.sheets, by_row, starts))
    if len(copies := finder.keys_of_copies(latest.entities)):
        keys = broadcast(copies.set_axis(positions[copies.index]).sort_index())
        answered = replace(answered, sheets=partitions.map(_with_keys, answered.sheets, keys, starts))
    checks = [positions[rows] for rows in (latest.drawn, merged.checks, merged.skipped_checks)]
    return answered, answer_note(own, merged, latest), checks


def _ids_in_header(source: Any, ids: Ids | None) -> Entities:
    if ids is None or isinstance(source, pd.DataFrame) or str(source).endswith(".sqlite"):
        return Entities.unnamed(0)
    sheet = open_sheet(source)
    return ids.among([sheet.title(sheet.cells.columns[0])])


def _candidates(reader: LabelReader, sheet: Sheet, answers: Sequence[Sheet], start: int) -> tuple[Array, Sheet]:
    """With a row of each class, so that the note knows which classes are new."""
    finder = reader.finder(sheet)
    rows = np.union1d(finder.candidates(answers), np.unique(finder.given, return_index=True)[1])
    return start + rows, take_rows(sheet, rows)


def _in_partition(by_row: pd.Series, sheet: Sheet, start: int) -> pd.Series:
    """Of values by the table's rows, those of one partition, by its own rows."""
    own = by_row.loc[start : start + len(sheet.cells) - 1]
    return own.set_axis(own.index - start)


def _with_keys(sheet: Sheet, by_row: pd.Series, start: int) -> Sheet:
    return with_answer_keys(sheet, _in_partition(by_row, sheet, start))


def _answered(reader: LabelReader, sheet: Sheet, by_row: pd.Series, start: int) -> Sheet:
    answers = _in_partition(by_row, sheet, start)
    cells = reader.labels(sheet).answered(answers.index.to_numpy(), answers, np.arange(len(sheet.cells))).cells
    return replace(sheet, cells=sheet.cells.assign(**{reader.target: cells.array}))
