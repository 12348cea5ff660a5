"""The methods of `label` on a cluster: fitted on the sample and the parts' sums, then applied to each part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise import progress
from likewise.arrays import Array
from likewise.cluster.counting import recounted
from likewise.cluster.graphs import DistributedHypergraph
from likewise.cluster.partitions import DaskArray
from likewise.cluster.spreading import Spreading
from likewise.cluster.table import DistributedTable
from likewise.errors import InputError
from likewise.graphs.hypergraph import rarity_weights
from likewise.graphs.operators import Graph, Joined, degrees
from likewise.graphs.views import Views
from likewise.methods.base import Scorer, Setting, log_shares
from likewise.methods.blend import fit_blend
from likewise.methods.graph_labellers import by_voter
from likewise.methods.labellers import LABELLERS, NO_LINKS
from likewise.methods.labelling import Judge, Labelling, Tempering, folds_for
from likewise.methods.learners import abdg
from likewise.methods.learners.propagation import propagate
from likewise.methods.trust import Trust
from likewise.methods.validation import Sample
from likewise.table.columns import Column
from likewise.table.target import Target
from likewise.words import listed

METHODS = ("auto", "propagation", "abdg", "kaog", "naive-bayes")


@dataclass(frozen=True, eq=False)
class DistributedLabelling:
    """`of_part(views, labels, *blocks)` labels one part, given its block of each of `arrays`."""

    of_part: Callable[..., Labelling]
    arrays: Sequence[DaskArray]
    trust: Trust


def check_on_cluster(setting: Setting) -> None:
    """Refuses what needs the neighbours of every row, or many rounds."""
    if setting.method not in METHODS:
        raise InputError(f"--method {setting.method} does not run on a cluster. Those that do are {listed(METHODS)}.")
    if setting.method == "propagation" and setting.graph == "neighbours":
        raise InputError("--graph neighbours does not run on a cluster with propagation. Use hypergraph or links.")
    if setting.method == "propagation" and setting.form == "published":
        raise InputError("--form published does not run on a cluster with propagation. Leave it out.")


def label_in_parts(table: DistributedTable, views: Views, labels: Target, setting: Setting) -> DistributedLabelling:
    """`views` and `labels` are those of the table's sample."""
    if setting.graph == "links" and table.links is None:
        raise InputError(NO_LINKS)
    progress.report("Learning from the labels", 0.25)
    sample = Sample.of(views, labels)
    judge, folds = Judge.of(sample, table.shares), folds_for(sample, setting.method)
    spreading = Spreading(table, table.rows[sample.rows], folds)
    if setting.method == "propagation":
        return _by_propagation(spreading, judge, views, setting.graph)
    if setting.method == "auto":
        linked = spreading.link_members(sample.views) if setting.graph in ("auto", "links") else {}
        blend = fit_blend(sample.views, folds, linked, setting.graph)
        return DistributedLabelling(partial(judge.by_blend, blend), blend.by_links(linked), blend.trust)
    tempering = Tempering.by_refitting(views, sample.in_table(folds, labels), setting)
    if setting.method == "abdg":
        voter = recounted(abdg.Abdg.fit(views.columns, labels, setting.form), table)
        by_cells = by_voter(views, voter, abdg.USUAL_WEIGHTS[setting.form]).other
    else:
        by_cells = LABELLERS[setting.method](views, labels, setting).other
    assert by_cells

    def of_part(part: Views, given: Target) -> Labelling:
        scorer = Scorer(lambda rows: by_cells(part.take(rows), len(rows)), by_cells)
        return judge.by_scorer(scorer, tempering, part, given, part.linked)

    return DistributedLabelling(of_part, (), tempering.trust)


def _by_propagation(spreading: Spreading, judge: Judge, views: Views, name: str) -> DistributedLabelling:
    table = spreading.table
    links = table.links if name != "hypergraph" else None
    hypergraph = None
    if name != "links" and views.items.count:
        hypergraph = DistributedHypergraph.of(table.partitions, table.tables, views.items, rarity_weights)
    graph: Graph | None = Joined(hypergraph, links) if hypergraph and links else hypergraph or links
    if graph is None:
        raise InputError("No two rows share a value or a link to propagate along. Use --method auto.")
    held, mass = spreading.masses(partial(propagate, graph))
    tempering = Tempering.of(log_shares(np.vstack(held)), spreading.folds)
    gathered = hypergraph.gather(mass).compute() if hypergraph else None
    usual, items = log_shares(mass.mean(axis=0, keepdims=True).compute()), views.items

    def by_cells(columns: Sequence[Column], size: int) -> Array:
        return log_shares(items.incidence(columns, size) @ gathered)

    def of_part(part: Views, given: Target, own: Array, by_links: Array | None, degree: Array | None) -> Labelling:
        gain = None if by_links is None else np.nan_to_num(log_shares(by_links) - usual).__getitem__
        scorer = Scorer(lambda rows: log_shares(own[rows]), None if gathered is None else by_cells, gain)
        return judge.by_scorer(scorer, tempering, part, given, part.linked if degree is None else degree[:, 0] > 0)

    return DistributedLabelling(of_part, (mass, links and links @ mass, links and degrees(links)), tempering.trust)
