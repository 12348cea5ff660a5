"""`pick` on a table in parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from likewise import progress
from likewise.cluster.centrality import most_central
from likewise.cluster.partitions import take_rows
from likewise.cluster.table import load_distributed
from likewise.errors import InputError
from likewise.graphs.centrality import CENTRALITIES
from likewise.jobs.inputs import check_evidence, labels_of, views_of
from likewise.methods.active.pool import Pool, Query
from likewise.methods.active.strategies import select_queries
from likewise.report.pick import Selection
from likewise.table.table import Table, TableOptions, several
from likewise.words import listed

ON_THE_SAMPLE = ("auto", "margin", "random")


def pick_parts(
    source: Any, count: int, target: str | None, strategy: str, graph: str, seed: int, options: TableOptions
) -> tuple[Table, Selection]:
    """A table of the selected rows alone, and the selection."""
    if strategy not in CENTRALITIES:
        _check_on_sample(strategy, options)
    table = load_distributed(source, target, seed, options, need_target=False)
    sample, given = table.sample, int(table.counts.sum())
    if table.links is None:
        check_evidence(sample)
    views, labels, notes = views_of(sample, seed), labels_of(sample), sample.notes
    progress.report("Choosing", 0.3)
    if strategy in CENTRALITIES:
        best, sheet = most_central(table, views, strategy, graph, count)
        positions, choices = best["row"].to_numpy(), [Query(0, strategy, score) for score in best["score"]]
    else:
        choices = select_queries(Pool(views, labels, graph, seed), strategy, count)
        rows = np.array([choice.row for choice in choices], int)
        positions, sheet = table.rows[rows], take_rows(sample.sheet, rows)
        scale = (table.partitions.size - given) / max(sample.size - len(labels.known), 1)
        choices = [replace(one, score=one.score * scale) if one.strategy == "auto" else one for one in choices]
        notes += ("The rows were chosen from that sample.",) if scale > 1 else ()
    chosen = replace(table.reader.table(sheet), notes=notes, inputs=sample.inputs)
    choices = [replace(choice, row=at) for at, choice in enumerate(choices)]
    return chosen, Selection(choices, positions, count, given, table.partitions.size - given)


def _check_on_sample(strategy: str, options: TableOptions) -> None:
    if strategy not in ON_THE_SAMPLE:
        runnable = listed([*ON_THE_SAMPLE, *CENTRALITIES], 10)
        raise InputError(f"--strategy {strategy} does not run on a cluster. Those that do are {runnable}.")
    if several(options.get("links")):
        raise InputError(
            f"On a cluster, --strategy {strategy} works on a sample, which cannot follow --links. "
            "Leave them out, or use --strategy coverage --graph links."
        )
