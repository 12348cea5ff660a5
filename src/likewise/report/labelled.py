"""The summary of `label`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from likewise.methods.metrics import FEWEST_LABELS
from likewise.methods.trust import Trust
from likewise.report.intake import column_kinds, intake_notes
from likewise.report.summary import Grid, Summary
from likewise.report.tally import SURE, Tally
from likewise.table.table import Table
from likewise.words import counted, listed, shortened


def label_summary(table: Table, tally: Tally, trust: Trust, giveaways: Sequence[str]) -> Summary:
    """The `table` gives the names of its columns and classes, so a sample of it will do."""
    assert table.target
    classes, given, filled, means = table.target.classes, tally.given, tally.filled, tally.mean_confidence
    lines = [
        [classes[at], f"{given[at]:,}", f"{filled[at]:,}", f"{means[at]:.0%}" if filled[at] else ""]
        for at in np.argsort(-(filled + given), kind="stable")
    ]
    return Summary(
        _headline(shortened(table.target.name, 40), table.id, tally),
        [Grid(["class", "given", "filled", "mean confidence"], lines), *_warnings(classes, tally, trust, giveaways)],
        intake_notes(table),
        _advice(table.target.name, tally),
        {
            "rows": tally.rows,
            "entities": tally.entities,
            "given": tally.labelled,
            "filled": tally.all_filled,
            "unfilled": tally.unfilled,
            "accuracy": tally.accuracy and asdict(tally.accuracy),
            "classes": {name: {"given": int(given[at]), "filled": int(filled[at])} for at, name in enumerate(classes)},
            "informative": trust.informative,
            "unfamiliar": tally.unfamiliar,
            "unreached": tally.unreached,
            "giveaways": list(giveaways),
            "columns": column_kinds(table),
        },
    )


def _headline(target: str, id_name: str | None, tally: Tally) -> str:
    if tally.labelled == tally.entities:
        return f"Every row already has a label in {target}, so there was nothing to fill."
    sentences = f"Filled {counted(tally.all_filled, 'label')} in {target}, from {tally.labelled:,} given."
    if tally.entities < tally.rows:
        sentences += f" The {tally.rows:,} rows hold {tally.entities:,} values of {id_name}, each with one label."
    if tally.unfilled:
        sentences += f" {counted(tally.unfilled, 'row')} below the minimum confidence stayed unfilled."
    if not tally.accuracy:
        return f"{sentences} With fewer than {FEWEST_LABELS} labels, the accuracy cannot be estimated."
    if tally.unfilled and tally.all_filled:
        kept = tally.confidence.sum() / tally.all_filled
        return f"{sentences} Expected accuracy: about {kept:.0%} of those filled, and {tally.accuracy} had all been."
    return f"{sentences} Expected accuracy: {tally.accuracy}."


def _warnings(classes: Sequence[str], tally: Tally, trust: Trust, giveaways: Sequence[str]) -> list[str]:
    warnings = []
    if not trust.informative:
        warnings.append(
            "On your labels, the columns do no better than always guessing the commonest class, "
            f"{shortened(classes[int(tally.given.argmax())], 40)} ({trust.commonest:.0%}). "
            "Treat the filled labels as guesses."
        )
    if giveaways:
        warnings.append(
            f"{listed(map(shortened, giveaways))} {'each ' * (len(giveaways) > 1)}"
            f"{'give' if len(giveaways) > 1 else 'gives'} the class away: alone it predicts nearly all your labels. "
            "If it is only a copy of the answer, leave it out with --ignore."
        )
    if tally.unfamiliar:
        warnings.append(
            f"Unlike any labelled row: {counted(tally.unfamiliar, 'row')}, such as {listed(tally.examples)}. "
            "Their confidence is low, since they may belong to a class that has no label yet."
        )
    if tally.unreached:
        warnings.append(
            f"Empty, or sharing nothing with any labelled row: {counted(tally.unreached, 'row')}. "
            "They got the commonest class, with its share as their confidence."
        )
    return warnings


def _advice(target: str, tally: Tally) -> list[str]:
    if tally.labelled == tally.entities:
        return ["To look for wrong labels, run `likewise audit`."]
    advice = []
    if tally.doubtful:
        advice.append(
            f"Confidence is under {SURE:.0%} for {tally.doubtful:,} of the filled labels. "
            f"Sort by {target}_confidence, type corrections into {target}, and run again on that file."
        )
    return [*advice, "For better results, label the rows that `likewise pick` chooses, or use `likewise serve`."]
