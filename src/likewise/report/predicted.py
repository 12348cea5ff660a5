"""The reasons and the summary of `predict`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from likewise.arrays import Array
from likewise.graphs.attribute import AttributeGraph
from likewise.methods.accuracy import expected_accuracy
from likewise.methods.classifier import take
from likewise.methods.evidence import SIMILAR_ROWS
from likewise.methods.grounds import deciding_vertices, nearest_of_class
from likewise.methods.rules.wording import vertex_words
from likewise.methods.trained import Trained, Verdict
from likewise.report.reasons import DIFFUSE, UNFAMILIAR, joined, worded
from likewise.report.summary import Grid, Summary
from likewise.report.trained import model_warnings
from likewise.table.columns import Column
from likewise.table.table import Table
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


def prediction_summary(table: Table, trained: Trained, verdict: Verdict, given: Array, filled: Array) -> Summary:
    """`given` is each entity's given class or -1, and `filled` marks those that got a predicted one."""
    known, confidence, classes = given >= 0, verdict.confidence[filled], len(trained.classes)
    counts = np.bincount(verdict.codes[filled], minlength=classes)
    means = np.bincount(verdict.codes[filled], confidence, classes) / counts.clip(1)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    lines = [[trained.classes[at], f"{counts[at]:,}", f"{means[at]:.0%}"] for at in order]
    accuracy = expected_accuracy(confidence.sum() / max(len(confidence), 1), sum(trained.counts), len(confidence))
    agreement = float(np.mean(verdict.codes[known] == given[known])) if known.any() else None
    unfilled, remote = int((~known & ~filled).sum()), np.flatnonzero(~known & (verdict.remote >= 0))
    headline = [f"Filled {counted(len(confidence), 'label')} in {shortened(trained.target, 40)}."]
    headline += [f"Expected accuracy: {accuracy}."] * bool(accuracy)
    headline += [f"{counted(unfilled, 'row')} below the minimum confidence stayed unfilled."] * bool(unfilled)
    parts: list[str | Grid] = [Grid(["class", "filled", "mean confidence"], lines)] if lines else []
    if agreement is not None:
        parts.append(
            f"The table gives {counted(int(known.sum()), 'label')}, kept as given; the model agrees with "
            f"{agreement:.1%}. To write the model's own for those rows, empty or rename that column."
        )
    if len(remote):
        columns = [shortened(table.columns[at].name, 30) for at in np.unique(verdict.remote[remote])]
        parts.append(
            f"Far outside the training rows in {listed(columns)}: {counted(len(remote), 'row')}, such as "
            f"{listed(table.names(remote[:3]))}. Their confidence is low. Check the units."
        )
    if blank := int((verdict.blank & ~known).sum()):
        parts.append(f"With no value that the model knows: {counted(blank, 'row')}. They got the commonest class.")
    facts = {
        "rows": len(table.entity),
        "given": int(known.sum()),
        "filled": len(confidence),
        "unfilled": unfilled,
        "accuracy": accuracy and asdict(accuracy),
        "agreement": agreement,
        "classes": dict(zip(trained.classes, counts.tolist(), strict=True)),
        "unfamiliar": len(remote),
        "unreached": blank,
    }
    return Summary(" ".join(headline), [*parts, *model_warnings(trained)], table.notes, facts=facts)
