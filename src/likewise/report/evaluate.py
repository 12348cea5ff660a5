"""What `evaluate` found: in plain words, as tables, and as one HTML page that needs nothing beside it."""

import io
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
from likewise.report.plots import FAINT, FORMATS, GREY, INK, PALETTE, caption, colour, new_figure
from likewise.report.summary import Grid, Summary
from likewise.report.table import column_kinds, table_notes
from likewise.table.table import Table
from likewise.table.target import Target
from likewise.words import counted, shortened

# A lead is clear if it is this many standard errors over the repeats, and at least one point.
STANDARD_ERRORS, MIN_LEAD = 2.5, 0.01
SHOWN_CLASSES = 15
_BASELINES = (COMMONEST, "random")
_pages = Environment(loader=PackageLoader("likewise.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`predictions` are each method's on the held-out rows at the largest budget: truth, predicted and confidence."""

    scores: pd.DataFrame
    predictions: pd.DataFrame
    views: Views
    truth: Target
    classes: tuple[str, ...]

    def accuracy(self, contest: str) -> pd.DataFrame:
        """(Labels, repeat) × contenders, the best on average first."""
        scores = self.scores[self.scores["contest"] == contest]
        wide = scores.pivot(index=["labels", "repeat"], columns="contender", values="accuracy")
        wide = wide[scores["contender"].unique()]
        return wide[wide.mean().sort_values(ascending=False, kind="stable").index]

    def first(self, contest: str) -> str:
        """The contender that was entered first: likewise's own choice, unless the user named others."""
        return str(self.scores.loc[self.scores["contest"] == contest, "contender"].iloc[0])

    @property
    def best_method(self) -> str:
        """The first method, unless another is clearly ahead of it."""
        accuracy = self.accuracy("method").drop(columns=COMMONEST)
        leader, first = str(accuracy.columns[0]), self.first("method")
        return leader if _lead(accuracy, leader, first)[1] else first


def _lead(accuracy: pd.DataFrame, one: str, other: str) -> tuple[float, bool]:
    """The mean lead on the same rows, and whether it is clear."""
    leads = (accuracy[one] - accuracy[other]).groupby("repeat").mean()
    return float(leads.mean()), bool(leads.mean() > max(STANDARD_ERRORS * leads.sem(), MIN_LEAD) and len(leads) > 1)


def _points(share: float) -> str:
    return f"{abs(100 * share):.1f} points"


def _method(evaluation: Evaluation) -> str:
    accuracy, best = evaluation.accuracy("method"), evaluation.best_method
    curve = accuracy.groupby("labels").mean()
    last, labels = curve.iloc[-1], curve.index[-1]
    if last[best] < last[COMMONEST] + 2 * MIN_LEAD and not _lead(accuracy, best, COMMONEST)[1]:
        return (
            f"No method does clearly better than always guessing the commonest class ({last[COMMONEST]:.0%}): "
            "with this many labels, the table tells little about the class."
        )
    bayes = f", and naive Bayes {last['naive-bayes']:.0%}" if "naive-bayes" in last and best != "naive-bayes" else ""
    sentence = (
        f"Label with {best}: from {labels:,} labels it gets {last[best]:.0%} right, "
        f"where guessing the commonest class gets {last[COMMONEST]:.0%}{bayes}."
    )
    if (leader := accuracy.columns[0]) != best:
        sentence += f" {leader} is {_points(_lead(accuracy, leader, best)[0])} ahead on average, which may be chance."
    return sentence


def _graph(evaluation: Evaluation) -> str:
    accuracy = evaluation.accuracy("graph")
    if not {"links", "hypergraph"} <= set(accuracy):
        return ""
    ahead, behind = (name for name in accuracy if name != "neighbours")
    (lead, clear), called = _lead(accuracy, ahead, behind), {"links": "links", "hypergraph": "shared values"}
    if not clear:
        return "Alone, the links and the shared values (the hypergraph) carry labels about equally well."
    return f"Alone, the {called[ahead]} carry labels better than the {called[behind]}, by {_points(lead)} on average."


def _strategy(evaluation: Evaluation) -> str:
    accuracy = evaluation.accuracy("strategy")
    fair = [name for name in accuracy if "answers" not in name and name != "random"]
    if not fair:
        return ""
    best = "auto" if "auto" in fair and not _lead(accuracy, fair[0], "auto")[1] else fair[0]
    lead, clear = _lead(accuracy, best, "random")
    if clear:
        return f"Pick rows with {best}: it is {_points(lead)} ahead of random rows on average."
    side = "ahead" if lead >= 0 else "behind"
    return f"No strategy is clearly better than random rows here: {best} is {_points(lead)} {side} on average."


def _more_labels(evaluation: Evaluation) -> str:
    curve = evaluation.accuracy("method")[evaluation.best_method].groupby("labels").mean()
    if len(curve) < 2:
        return ""
    gain, (before, last) = curve.iloc[-1] - curve.iloc[-2], curve.index[-2:]
    doubling = min(gain / np.log2(last / before), (1 - curve.iloc[-1]) / 2)
    step = f"From {before:,} to {last:,} labels, accuracy {'rose' if gain >= 0 else 'fell'} by {_points(gain)}"
    if doubling < MIN_LEAD:
        return f"{step}, so more labels would buy little."
    return f"{step}. Twice as many again would buy up to about {counted(round(100 * doubling), 'point')}."


def _accuracy_grid(evaluation: Evaluation, contest: str) -> Grid:
    """Mean accuracy in percent ± its standard deviation over the repeats."""
    by_budget = (100 * evaluation.accuracy(contest)).groupby("labels")
    means, deviations = by_budget.mean(), by_budget.std()
    cells = means.map("{:.1f}".format) + deviations.map(lambda one: "" if np.isnan(one) else f" ±{one:4.1f}")
    rows = [[name, *cells[name]] for name in cells]
    return Grid([contest, *(f"{labels:,} labels" for labels in means.index)], rows)


def evaluation_summary(table: Table, evaluation: Evaluation) -> Summary:
    assert table.target
    scores = evaluation.scores
    sentences = [sentence for find in (_method, _graph, _strategy, _more_labels) if (sentence := find(evaluation))]
    how = (
        f"Accuracy in percent on {shortened(table.target.name, 40)}: the mean and standard deviation of "
        f"{counted(scores['repeat'].nunique(), 'repeat')}, each scoring all contenders on the same "
        f"{scores['held_out'].max():,} held-out rows. Methods and graphs get the same random labels; graphs are "
        f"compared by propagation, and strategies by {evaluation.first('method')}."
    )
    notes, used = table_notes(table), len(evaluation.truth.known)
    if used < (given := int((table.target.codes >= 0).sum())):
        notes.append(f"A random {used:,} of the {given:,} labelled rows stand for the table.")
    contests = list(scores["contest"].unique())
    return Summary(
        " ".join(sentences),
        [how, *(_accuracy_grid(evaluation, contest) for contest in contests)],
        notes,
        ["Open the report for the learning curves, the calibration, the confusions and a picture of the graph."],
        {
            "findings": sentences,
            "best_method": evaluation.best_method,
            "accuracy": {name: evaluation.accuracy(name).groupby("labels").mean().to_dict() for name in contests},
            "columns": column_kinds(table),
        },
    )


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
        findings=summary.facts["findings"],
        how=summary.parts[0],
        notes=summary.notes,
        best=best,
        labels=f"{evaluation.scores['labels'].max():,}",
        curves={name: _image(_learning_curves, evaluation.accuracy(name), highlighted[name]) for name in contests},
        grids={name: _accuracy_grid(evaluation, name) for name in contests},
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
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[:SHOWN_CLASSES, :SHOWN_CLASSES]
    shown, side = [caption(name, 22) for name in names[:SHOWN_CLASSES]], 2.4 + 0.3 * len(shares)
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
    counts, shown = counts[: 2 * SHOWN_CLASSES], [caption(name) for name in names[: 2 * SHOWN_CLASSES]]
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
