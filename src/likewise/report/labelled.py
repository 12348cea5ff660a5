"""The summary of `label`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from likewise.arrays import Array
from likewise.methods.accuracy import FEWEST_LABELS, Accuracy
from likewise.methods.labelling import Labelling
from likewise.report.intake import column_kinds, intake_notes
from likewise.report.summary import Grid, Summary
from likewise.table.table import Table
from likewise.words import counted, listed, shortened

# Rows at or above this confidence are called sure; the summary says how many there are.
SURE = 0.9


def label_summary(
    table: Table, labelling: Labelling, filled: Array, accuracy: Accuracy | None, giveaways: Sequence[str]
) -> Summary:
    """`filled` marks the entities that got a predicted label."""
    assert table.target
    labels, classes = labelling.labels, table.target.classes
    unlabelled = labels.codes < 0
    unfamiliar, unreached = unlabelled & labelling.unfamiliar, unlabelled & ~labelling.reached
    counts = np.bincount(labelling.codes[filled], minlength=labels.classes)
    means = np.bincount(labelling.codes[filled], labelling.confidence[filled], labels.classes) / counts.clip(1)
    lines = [
        [classes[at], f"{labels.counts[at]:,}", f"{counts[at]:,}", f"{means[at]:.0%}" if counts[at] else ""]
        for at in np.argsort(-(counts + labels.counts), kind="stable")
    ]
    warnings = _warnings(table, labelling, np.flatnonzero(unfamiliar), int(unreached.sum()), giveaways)
    return Summary(
        _headline(table, labelling, filled, accuracy),
        [Grid(["class", "given", "filled", "mean confidence"], lines), *warnings],
        intake_notes(table),
        _advice(table.target.name, labelling, filled),
        {
            "rows": len(table.entity),
            "entities": table.size,
            "given": len(labels.known),
            "filled": int(filled.sum()),
            "unfilled": int((unlabelled & ~filled).sum()),
            "accuracy": accuracy and asdict(accuracy),
            "classes": {
                name: {"given": int(given), "filled": int(count)}
                for name, given, count in zip(classes, labels.counts, counts, strict=True)
            },
            "informative": labelling.trust.informative,
            "unfamiliar": int(unfamiliar.sum()),
            "unreached": int(unreached.sum()),
            "giveaways": list(giveaways),
            "columns": column_kinds(table),
        },
    )


def _headline(table: Table, labelling: Labelling, filled: Array, accuracy: Accuracy | None) -> str:
    assert table.target
    given, target = len(labelling.labels.known), shortened(table.target.name, 40)
    if given == table.size:
        return f"Every row already has a label in {target}, so there was nothing to fill."
    folded = f" The {len(table.entity):,} rows hold {table.size:,} values of {table.id}, each with one label."
    sentences = f"Filled {counted(int(filled.sum()), 'label')} in {target}, from {given:,} given."
    sentences += folded if table.size < len(table.entity) else ""
    left = table.size - given - int(filled.sum())
    if left:
        sentences += f" {counted(left, 'row')} below the minimum confidence stayed unfilled."
    if not accuracy:
        return f"{sentences} With fewer than {FEWEST_LABELS} labels, the accuracy cannot be estimated."
    if left and filled.any():
        kept = labelling.confidence[filled].mean()
        return f"{sentences} Expected accuracy: about {kept:.0%} of those filled, and {accuracy} had all been."
    return f"{sentences} Expected accuracy: {accuracy}."


def _warnings(
    table: Table, labelling: Labelling, unfamiliar: Array, unreached: int, giveaways: Sequence[str]
) -> list[str]:
    assert table.target
    warnings = []
    if not labelling.trust.informative:
        commonest = shortened(table.target.classes[labelling.labels.counts.argmax()], 40)
        warnings.append(
            f"On your labels, the columns do no better than always guessing the commonest class, {commonest} "
            f"({labelling.trust.commonest:.0%}). Treat the filled labels as guesses."
        )
    if giveaways:
        warnings.append(
            f"{listed(map(shortened, giveaways))} {'each ' * (len(giveaways) > 1)}"
            f"{'give' if len(giveaways) > 1 else 'gives'} the class away: alone it predicts nearly all your labels. "
            "If it is only a copy of the answer, leave it out with --ignore."
        )
    if len(unfamiliar):
        examples = listed(table.names(unfamiliar[np.argsort(labelling.familiarity[unfamiliar], kind="stable")[:3]]))
        warnings.append(
            f"Unlike any labelled row: {counted(len(unfamiliar), 'row')}, such as {examples}. "
            "Their confidence is low, since they may belong to a class that has no label yet."
        )
    if unreached:
        warnings.append(
            f"Empty, or sharing nothing with any labelled row: {counted(unreached, 'row')}. "
            "They got the commonest class, with its share as their confidence."
        )
    return warnings


def _advice(target: str, labelling: Labelling, filled: Array) -> list[str]:
    if len(labelling.labels.known) == len(filled):
        return ["To look for wrong labels, run `likewise audit`."]
    doubtful = int((labelling.confidence[filled] < SURE).sum())
    advice = []
    if doubtful:
        advice.append(
            f"Confidence is under {SURE:.0%} for {doubtful:,} of the filled labels. Sort by {target}_confidence, "
            f"type corrections into {target}, and run again on that file."
        )
    return [*advice, "For better results, label the rows that `likewise pick` chooses, or use `likewise serve`."]
