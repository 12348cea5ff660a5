"""`evaluate`'s report: one HTML page that needs nothing beside it."""

from base64 import b64encode

import numpy as np
from jinja2 import Environment, PackageLoader
from sklearn.metrics import confusion_matrix

from likewise.arrays import Array
from likewise.graphs.centrality import CENTRALITIES, shared_hyperedges
from likewise.graphs.operators import Graph
from likewise.graphs.views import Views
from likewise.methods.layout import Layout
from likewise.report import evaluation_plots as plots
from likewise.report.evaluated import Evaluation, accuracy_grid, findings
from likewise.report.summary import Grid, Summary
from likewise.table.table import Table

_pages = Environment(loader=PackageLoader("likewise.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_pages.filters["address"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def evaluation_page(table: Table, evaluation: Evaluation, summary: Summary) -> str:
    assert table.target
    truth, best = evaluation.truth, evaluation.best_method
    order = np.argsort(-truth.counts, kind="stable")
    names, by_method = [evaluation.classes[at] for at in order], dict(list(evaluation.predictions.groupby("contender")))
    confused = confusion_matrix(by_method[best]["truth"], by_method[best]["predicted"], labels=order)
    layout, contests = Layout.of(evaluation.views), list(evaluation.scores["contest"].unique())
    stressed = {"method": best, "graph": "", "strategy": evaluation.accuracy("strategy").columns[0]}
    centralities = _centralities(evaluation.views)
    return _pages.get_template("evaluation.html").render(
        table=table.sheet.name,
        target=table.target.name,
        findings=findings(evaluation),
        how=summary.parts[0],
        notes=summary.notes,
        best=best,
        labels=f"{evaluation.scores['labels'].max():,}",
        curves={name: plots.learning_curves(evaluation.accuracy(name), stressed[name]) for name in contests},
        grids={name: accuracy_grid(evaluation, name) for name in contests},
        calibration=plots.calibration({name: by_method[name] for name in (best, "naive-bayes") if name in by_method}),
        by_class=_by_class(confused, names),
        confusions=plots.confusions(confused, names),
        counts=plots.class_counts(truth.counts[order], names),
        distributions=centralities and plots.distributions(centralities),
        picture=plots.graph_picture(layout, np.r_[order.argsort(), -1][truth.codes[layout.rows]], names),
        drawn=f"{len(layout.rows):,}",
        linked=evaluation.views.links is not None,
    )


def _by_class(confused: Array, names: list[str]) -> Grid:
    rows = []
    for at, name in enumerate(names):
        right, true, predicted = confused[at, at], confused[at].sum(), confused[:, at].sum()
        mistakes = np.where(np.arange(len(names)) == at, 0, confused[at])
        shares = [f"{right / total:.0%}" if total else "" for total in (true, predicted)]
        rows.append([name, f"{true:,}", *shares, names[mistakes.argmax()] if mistakes.any() else ""])
    return Grid(
        ["class", "held out", "found (recall)", "right when said (precision)", "most often taken for"], rows, 50
    )


def _centralities(views: Views) -> dict[str, dict[str, Array]]:
    graphs: dict[str, Graph] = {"hypergraph": shared_hyperedges(views.incidence)} if views.items.count else {}
    if views.links is not None:
        graphs["links"] = views.links
    return {on: {name: score(graph) for name, score in CENTRALITIES.items()} for on, graph in graphs.items()}
