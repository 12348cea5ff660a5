"""Whether a target holds classes, and what its user should be told about its labels."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from likewise.errors import InputError
from likewise.files.cell_text import text_array
from likewise.table.classes import combination, match_classes, members
from likewise.table.distinct import Distinct, texts_of
from likewise.table.entities import Entities
from likewise.table.kinds.written_numbers import WrittenNumbers
from likewise.table.names import RESULT_SUFFIXES, matching_columns
from likewise.table.screening import names_a_measure
from likewise.table.sheet import Sheet
from likewise.table.target import Target, compact_classes
from likewise.words import counted, listed, shortened

MAX_CLASSES = 1000
# Up to this many different numbers can be grades or codes.
FEW_CLASSES = 20
# More whole numbers than this are classes only if they count up from 0 or 1.
MANY_CODES = 50
# From this many labels on, classes repeat. Fewer may be one example of each.
MANY_LABELS = 200
# Two labels for up to this share of the labelled ids are slips. More mean that the id does not decide the class.
SLIP_SHARE = 0.005


def check_classes(target: Target, declared: bool) -> None:
    """Stops on a column that holds no classes. One that is `declared` a category need only keep to the limit."""
    different, labels = len(target.classes), int(np.count_nonzero(target.codes >= 0))
    examples = listed([shortened(name, 20) for name in target.classes[:: max(different // 3, 1)][:3]])
    held = f"it has {counted(different, 'different value')} in {counted(labels, 'label')}, such as {examples}"
    remedy = "Choose the column that holds the classes"
    if different > MAX_CLASSES:
        raise InputError(f"'{target.name}' is not a class column: {held}, and the limit is {MAX_CLASSES:,}. {remedy}.")
    if declared:
        return
    remedy += f", or pass --kind {target.name}=category if these are classes."
    if _is_measurement(target.name, text_array(target.classes), labels):
        raise InputError(f"'{target.name}' is a measurement, not a class column: {held}. {remedy}")
    if labels >= MANY_LABELS and different > 0.9 * labels:
        raise InputError(f"'{target.name}' is not a class column: {held}. {remedy}")


def _is_measurement(name: str, classes: pa.Array, labels: int) -> bool:
    different = len(classes)
    if different < 5:
        return False
    written = WrittenNumbers(Distinct.of(classes))
    if written.readable.mean() < 0.9 or written.are_codes():
        return False
    values = written.read(written.proven() or ".")
    values = values[np.isfinite(values)]
    seldom_repeated = 2 * different > labels
    if (values % 1).any():
        return bool(different > FEW_CLASSES or (seldom_repeated and (2 * values % 1).any()))
    # Classes that are numbered from 0 or 1 fill much of their range even when few rows are labelled.
    numbered = values.min() >= -1 and values.min() <= 10 and values.max() <= 5 * different
    if names_a_measure(name):
        return bool(different > FEW_CLASSES or (seldom_repeated and not numbered))
    return bool(not numbered and different > (FEW_CLASSES if seldom_repeated else MANY_CODES))


def without_conflicts(target: Target, entities: Entities) -> Target:
    """The target with no label for the rare entity that has two. Where they are not rare, it stops."""
    if len(target.conflicts) > SLIP_SHARE * np.count_nonzero(target.codes >= 0):
        first, others = target.conflicts[0], len(target.conflicts) - 1
        more = f", and {counted(others, 'other id')} more than one" if others else ""
        raise InputError(
            f"'{shortened(entities.ids[first.entity].as_py())}' has {len(first.labels)} labels in '{target.name}': "
            f"{listed(map(shortened, first.labels))}{more}. "
            "Rows with the same id need one label. Mend them (audit lists them all), or leave out --id."
        )
    codes = target.codes.copy()
    codes[[conflict.entity for conflict in target.conflicts]] = -1
    codes, classes = compact_classes(codes, target.classes)
    return replace(target, codes=codes, classes=classes)


def class_notes(counts: Mapping[str, int], on_list: Collection[str]) -> list[str]:
    """From each class's count of labels: those that are not on the user's list, and whether labels are lists."""
    notes = []
    others = [name for name in counts if on_list and name not in on_list]
    if others := [name for name in others if match_classes(members(name), [*on_list]).min() < 0]:
        named = listed(f"{shortened(name, 40)!r} ({counted(counts[name], 'row')})" for name in others)
        notes.append(f"Not on your list of classes, and kept as classes too: {named}. Mend any that is a slip.")
    if example := combination(list(counts)):
        notes.append(
            f"Some labels are lists, such as {shortened(example, 40)!r}. Each combination is a class of its own, "
            "in whichever order it is written."
        )
    return notes


def conflict_note(target: Target, entities: Entities) -> str:
    named = (
        f"{shortened(entities.ids[conflict.entity].as_py(), 30)} ({listed(map(shortened, conflict.labels), 3)})"
        for conflict in target.conflicts
    )
    return f"Taken as unlabelled, for having more than one label: {listed(named, 4)}."


def unread_label_notes(own: Target, sheet: Sheet, entities: Entities) -> list[str]:
    """What the user may have meant for labels, but is not taken so."""
    notes, texts = [], Distinct.of(texts_of(own.cells).filter(own.codes[entities.of_row] < 0))
    words = [
        f"{text!r} ({count:,})"
        for text, count in zip(texts.texts.to_pylist(), texts.counts, strict=True)
        if text.strip("? ")
    ]
    if words:
        notes.append(f"Taken as no label in {own.name}: {listed(words)}. If that is a class, give --missing ''.")
    if filled := matching_columns(own.name + RESULT_SUFFIXES[0], sheet.cells.columns):
        notes.append(f"{filled[0]} holds an earlier run's guesses, and is not read. Corrections belong in {own.name}.")
    return notes
