"""The reasons and the summary of `predict`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from likewise.arrays import Array
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.naming import vertex_words
from likewise.methods.evidence import SIMILAR_ROWS
from likewise.methods.grounds import deciding_vertices, nearest_of_class
from likewise.methods.metrics import expected_accuracy
from likewise.methods.trained import Trained, Verdict
from likewise.report.reasons import DIFFUSE, UNFAMILIAR, joined, worded
from likewise.report.summary import Grid, Summary
from likewise.report.tally import Tally
from likewise.report.trained import model_warnings
from likewise.table.columns import Column, take
from likewise.words import counted, listed, shortened

BLANK = "the row has no value that the model knows, so this is just the commonest class"


def prediction_reasons(trained: Trained, columns: Sequence[Column], verdict: Verdict) -> Array:
    """The values that decide each row, or else the labelled row that it resembles."""
    reasons = np.where(verdict.blank, BLANK, "").astype(object)
    if trained.graph and len(rows := np.flatnonzero(reasons == "")):
        reasons[rows] = _by_values(trained, trained.graph, take(columns, rows), verdict.codes[rows])
    if trained.kaog and len(rows := np.flatnonzero(reasons == "")):
        codes, nearest = verdict.codes[rows], min(SIMILAR_ROWS, len(trained.names))

        def resembles(vertex: int, alike: int, code: int) -> str:
            like = (
                f"resembles {shortened(trained.names[vertex], 40)} in training ({shortened(trained.classes[code], 50)})"
            )
            return "" if vertex < 0 else f"{like}, the class of {alike} of its {nearest} most similar labelled rows"

        reasons[rows] = worded(resembles, *nearest_of_class(trained.kaog, take(columns, rows), codes), codes)
    reasons[reasons == ""] = DIFFUSE
    for at in np.unique(verdict.remote[verdict.remote >= 0]):
        far = verdict.remote == at
        reasons[far] = f"{UNFAMILIAR} in {shortened(columns[at].name, 40)}; " + reasons[far]
    return reasons


def _by_values(trained: Trained, graph: AttributeGraph, columns: Sequence[Column], codes: Array) -> Array:
    def shared(vertex: int, code: int) -> str:
        if vertex < 0:
            return ""
        counts = graph.vertex_counts[vertex].round().astype(int)
        holders = f"{counted(counts.sum(), 'labelled row')} ({counts[code]:,} {shortened(trained.classes[code], 50)})"
        return f"{vertex_words(graph.vertices, vertex, trained.schema)} with {holders}"

    first, second = (
        worded(shared, one, codes) for one in deciding_vertices(trained.classifier, graph, columns, codes).T
    )
    return np.where(first == "", "", "shares " + joined(first, second, " and "))


def prediction_summary(trained: Trained, tally: Tally, notes: Sequence[str]) -> Summary:
    counts, filled = tally.filled, tally.all_filled
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    lines = [[trained.classes[at], f"{counts[at]:,}", f"{tally.mean_confidence[at]:.0%}"] for at in order]
    accuracy = expected_accuracy(tally.confidence.sum() / max(filled, 1), sum(trained.counts), filled)
    agreement = tally.agreed / tally.labelled if tally.labelled else None
    headline = [f"Filled {counted(filled, 'label')} in {shortened(trained.target, 40)}."]
    if accuracy:
        headline.append(f"Expected accuracy: {accuracy}.")
    if tally.unfilled:
        headline.append(f"{counted(tally.unfilled, 'row')} below the minimum confidence stayed unfilled.")
    parts: list[str | Grid] = [Grid(["class", "filled", "mean confidence"], lines)] if lines else []
    if agreement is not None:
        parts.append(
            f"The table gives {counted(tally.labelled, 'label')}, kept as given; the model agrees with "
            f"{agreement:.1%}. To write the model's own for those rows, empty or rename that column."
        )
    if tally.unfamiliar:
        parts.append(
            f"Far outside the training rows in {listed(shortened(name, 30) for name in tally.remote)}: "
            f"{counted(tally.unfamiliar, 'row')}, such as {listed(tally.examples)}. "
            "Their confidence is low. Check the units."
        )
    if tally.unreached:
        parts.append(
            f"With no value that the model knows: {counted(tally.unreached, 'row')}. They got the commonest class."
        )
    facts = {
        "rows": tally.rows,
        "given": tally.labelled,
        "filled": filled,
        "unfilled": tally.unfilled,
        "accuracy": accuracy and asdict(accuracy),
        "agreement": agreement,
        "classes": dict(zip(trained.classes, counts.tolist(), strict=True)),
        "unfamiliar": tally.unfamiliar,
        "unreached": tally.unreached,
    }
    return Summary(" ".join(headline), [*parts, *model_warnings(trained)], notes, facts=facts)
