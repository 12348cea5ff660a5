"""`evaluate`'s report: one HTML page that needs nothing beside it, and its plots, each as an SVG file."""

import io
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from sklearn.metrics import confusion_matrix

from likewise.arrays import Array
from likewise.graphs.centrality import CENTRALITIES, shared_hyperedges
from likewise.graphs.operators import Graph
from likewise.graphs.views import Views
from likewise.methods.active.simulation import COMMONEST
from likewise.methods.layout import Layout
from likewise.methods.metrics import reliability
from likewise.report.evaluate import Evaluation, accuracy_grid, findings
from likewise.report.plots import FAINT, FORMATS, GREY, INK, PALETTE, caption, colour, new_figure
from likewise.report.summary import Grid, Summary
from likewise.table.table import Table

MAX_CLASSES = 15
_BASELINES = (COMMONEST, "random")
_pages = Environment(loader=PackageLoader("likewise.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def evaluation_page(table: Table, evaluation: Evaluation, summary: Summary) -> str:
    assert table.target
    truth, best = evaluation.truth, evaluation.best_method
    order = np.argsort(-truth.counts, kind="stable")
    names, by_method = [evaluation.classes[at] for at in order], dict(list(evaluation.predictions.groupby("contender")))
    confusion = confusion_matrix(by_method[best]["truth"], by_method[best]["predicted"], labels=order)
    layout, contests = Layout.of(evaluation.views), list(evaluation.scores["contest"].unique())
    highlighted = {"method": best, "graph": "", "strategy": evaluation.accuracy("strategy").columns[0]}
    centralities = _centralities(evaluation.views)
    return _pages.get_template("evaluation.html").render(
        table=table.sheet.name,
        target=table.target.name,
        findings=findings(evaluation),
        how=summary.parts[0],
        notes=summary.notes,
        best=best,
        labels=f"{evaluation.scores['labels'].max():,}",
        curves={name: _image(_learning_curves, evaluation.accuracy(name), highlighted[name]) for name in contests},
        grids={name: accuracy_grid(evaluation, name) for name in contests},
        calibration=_image(
            _calibration, {name: by_method[name] for name in (best, "naive-bayes") if name in by_method}
        ),
        by_class=_by_class(confusion, names),
        confusions=_image(_confusions, confusion, names),
        counts=_image(_class_counts, truth.counts[order], names),
        distributions=centralities and _image(_distributions, centralities),
        picture=_image(_graph_picture, layout, np.r_[order.argsort(), -1][truth.codes[layout.rows]], names),
        drawn=f"{len(layout.rows):,}",
        linked=evaluation.views.links is not None,
    )


def _image(draw: Callable[..., None], *arguments: Any) -> str:
    """What `draw` puts on a figure, as the data URL of an SVG file."""
    with new_figure() as figure, io.BytesIO() as svg:
        draw(figure, *arguments)
        figure.savefig(svg, format="svg", metadata=FORMATS[".svg"])
        return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def _by_class(confusion: Array, names: list[str]) -> Grid:
    rows = []
    for at, name in enumerate(names):
        right, true, predicted = confusion[at, at], confusion[at].sum(), confusion[:, at].sum()
        mistakes = np.where(np.arange(len(names)) == at, 0, confusion[at])
        shares = [f"{right / total:.0%}" if total else "" for total in (true, predicted)]
        rows.append([name, f"{true:,}", *shares, names[mistakes.argmax()] if mistakes.any() else ""])
    header = ["class", "held out", "found (recall)", "right when said (precision)", "most often taken for"]
    return Grid(header, rows, 50)


def _centralities(views: Views) -> dict[str, dict[str, Array]]:
    graphs: dict[str, Graph] = {"hypergraph": shared_hyperedges(views.incidence)} if len(views.items) else {}
    if views.links is not None:
        graphs["links"] = views.links
    return {on: {name: score(graph) for name, score in CENTRALITIES.items()} for on, graph in graphs.items()}


def draw_curves(axes: Axes, accuracy: pd.DataFrame, highlighted: str = "", *, log: bool = True) -> None:
    """`accuracy` is (labels, repeat) × contenders. A band spans the repeats of `highlighted` and of "random"."""
    by_budget, colours = accuracy.groupby("labels"), iter(PALETTE * 2)
    means, lows, highs = by_budget.mean(), by_budget.min(), by_budget.max()
    for name in means:
        shade, style = (GREY, "--") if name in _BASELINES else (next(colours), "-")
        width = 2.4 if name == highlighted else 1.2
        axes.plot(means.index, means[name], style, color=shade, marker="o", markersize=3, linewidth=width, label=name)
        if name in (highlighted, "random"):
            axes.fill_between(means.index, lows[name], highs[name], color=shade, alpha=0.13, linewidth=0)
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(means.index, [f"{labels:,}" for labels in means.index])
    axes.set(xlabel="labels given", ylabel="accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")


def _learning_curves(figure: Figure, accuracy: pd.DataFrame, highlighted: str) -> None:
    figure.set_size_inches(8, 3.4)
    draw_curves(figure.subplots(), accuracy, highlighted)
    figure.legend(loc="outside right upper")


def _calibration(figure: Figure, predictions: Mapping[str, pd.DataFrame]) -> None:
    figure.set_size_inches(6, 3.8)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="perfectly honest")
    for name, part in predictions.items():
        right = (part["truth"] == part["predicted"]).to_numpy()
        points = reliability(right, part["confidence"].to_numpy(), int(np.clip(len(part) // 80, 3, 10)))
        axes.plot(*points, marker="o", markersize=4, label=name)
    axes.set(xlabel="stated confidence", ylabel="share that was right", aspect="equal", xlim=(0, 1.02), ylim=(0, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")


def _confusions(figure: Figure, counts: Array, names: Sequence[str]) -> None:
    """`counts` is true × predicted classes, the commonest first."""
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[:MAX_CLASSES, :MAX_CLASSES]
    shown, side = [caption(name, 22) for name in names[:MAX_CLASSES]], 2.4 + 0.3 * len(shares)
    figure.set_size_inches(side + 0.6, side)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(shares), strict=True):
        ink = "white" if shares[row, column] > 0.55 else INK
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=ink, fontsize=8)
    axes.set_xticks(range(len(shown)), shown, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(shown)), shown)
    axes.set(xlabel="predicted", ylabel="true class")


def _class_counts(figure: Figure, counts: Array, names: Sequence[str]) -> None:
    counts, shown = counts[: 2 * MAX_CLASSES], [caption(name) for name in names[: 2 * MAX_CLASSES]]
    figure.set_size_inches(7, 0.8 + 0.22 * len(counts))
    axes = figure.subplots()
    bars = axes.barh(range(len(counts)), counts, color=[colour(at) for at in range(len(counts))], tick_label=shown)
    axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3)
    axes.invert_yaxis()
    axes.set(xlabel="labelled rows")
    axes.margins(x=0.08, y=0.02)


def _distributions(figure: Figure, scores: Mapping[str, Mapping[str, Array]]) -> None:
    """A histogram for each graph and centrality."""
    figure.set_size_inches(9, 2.1 * len(scores))
    grid = figure.subplots(len(scores), 4, squeeze=False)
    for line, (graph, by_name) in zip(grid, scores.items(), strict=True):
        for axes, (name, values) in zip(line, by_name.items(), strict=True):
            axes.hist(values.astype(np.float32).astype(float), bins=25)
            axes.set(title=f"{name}, {graph}")
            axes.locator_params(axis="x", nbins=3)
        line[0].set(ylabel="rows")


def _graph_picture(figure: Figure, layout: Layout, ranks: Array, names: Sequence[str]) -> None:
    """`ranks` are the classes of the layout's rows, as positions in `names`, or -1."""
    figure.set_size_inches(9, 6)
    axes = figure.subplots()
    ends = list(layout.positions[layout.edges[:5000]])
    axes.add_collection(LineCollection(ends, colors=GREY, linewidths=0.4, alpha=0.3, zorder=0))
    groups = [(caption(name), ranks == at, colour(at)) for at, name in enumerate(names[: len(PALETTE)])]
    groups += [("other classes", ranks >= len(PALETTE), GREY), ("no label", ranks < 0, FAINT)]
    for name, chosen, shade in groups:
        if chosen.any():
            x, y = layout.positions[chosen].T
            rim, layer = (GREY, 1) if shade == FAINT else ("white", 2)
            # A name that begins with an underscore would be left out of the legend.
            axes.scatter(x, y, 20, color=shade, edgecolors=rim, linewidths=0.3, label=f" {name}", zorder=layer)
    axes.set_axis_off()
    figure.legend(loc="outside right upper", markerscale=1.6, handletextpad=0)
