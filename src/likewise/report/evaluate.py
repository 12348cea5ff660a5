"""The report of `evaluate`: one HTML page that needs nothing beside it.

Plots are drawn at a phone's width and only ever enlarged. They hold no user's text: legends and whatever names a
class are HTML, which wraps.
"""

from collections.abc import Iterable, Mapping
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter
from sklearn.metrics import confusion_matrix

from likewise.arrays import Array
from likewise.graphs.centrality import CENTRALITIES, shared_hyperedges
from likewise.graphs.operators import Graph
from likewise.graphs.views import Views
from likewise.methods.active.simulation import COMMONEST
from likewise.methods.layout import Layout
from likewise.methods.metrics import reliability
from likewise.report.contests import Evaluation, accuracy_grid, meaning
from likewise.report.plots import FAINT, GREY, INK, PALETTE, caption, colour, inline_svg, themed
from likewise.report.summary import Summary
from likewise.table.table import Table
from likewise.words import counted

# In pixels: a plot fits a phone's screen, and so do two histograms side by side.
WIDTH, HALF_WIDTH = 360, 175
# The confusions of more classes would not fit that screen.
CONFUSED_CLASSES = 8
SHOWN_MIX_UPS = 8
# More lines would hide the rows.
MAX_LINES = 5000
# Ticks lie this share of the axis apart, which is room for "10,000".
TICK_GAP = 0.16
_BASELINES = (COMMONEST, "random")
_pages = Environment(
    loader=PackageLoader("likewise.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)
_pages.filters |= {"themed": themed, "thousands": "{:,}".format, "percent": "{:.0%}".format, "counted": counted}
_pages.globals |= {"meaning": meaning, "INK": INK, "FAINT": FAINT, "GREY": GREY, "BLUE": PALETTE[0]}


def evaluation_page(table: Table, evaluation: Evaluation, summary: Summary) -> str:
    assert table.target
    truth, best = evaluation.truth, evaluation.best_method
    order = np.argsort(-truth.counts, kind="stable")
    names = [caption(evaluation.classes[at], 100) for at in order]
    by_method = dict(list(evaluation.predictions.groupby("contender")))
    confusion = confusion_matrix(by_method[best]["truth"], by_method[best]["predicted"], labels=order)
    calibrated = {name: by_method[name] for name in (best, "naive-bayes") if name in by_method}
    shades = _shades(evaluation.accuracy("method").columns)
    return _pages.get_template("evaluation.html").render(
        table=table.sheet.name,
        target=table.target.name,
        findings=summary.facts["findings"],
        how=summary.parts[0],
        notes=summary.notes,
        best=best,
        labels=evaluation.scores["labels"].max(),
        repeats=evaluation.scores["repeat"].nunique(),
        contests={name: _contest(evaluation, name) for name in evaluation.contests},
        calibration=inline_svg(WIDTH, 320, _draw_calibration, calibrated, shades),
        calibrated={name: shades[name] for name in calibrated},
        classes=_by_class(confusion, truth.counts[order], names),
        sampled=len(truth.known) < (table.target.codes >= 0).sum(),
        confusions=_pooled(confusion, CONFUSED_CLASSES).tolist(),
        letters=ascii_uppercase,
        mix_ups=_mix_ups(confusion, names),
        centralities=_centralities(evaluation.views),
        picture=_picture(evaluation.views, np.r_[order.argsort(), -1][truth.codes], names),
        rows=len(table.target.codes),
        linked=evaluation.views.links is not None,
    )


def _contest(evaluation: Evaluation, contest: str) -> dict[str, Any]:
    accuracy = evaluation.accuracy(contest)
    advised = {"method": evaluation.best_method, "graph": "", "strategy": evaluation.best_strategy}[contest]
    return {
        "plot": inline_svg(WIDTH, 290, draw_curves, accuracy, advised),
        "shades": _shades(accuracy.columns),
        "banded": [name for name in accuracy if name in (advised, "random")],
        "grid": accuracy_grid(evaluation, contest),
    }


def _by_class(confusion: Array, counts: Array, names: list[str]) -> list[dict[str, Any]]:
    """`confusion` is true × predicted classes, in the order of `counts` and `names`."""
    mistakes = confusion - np.diag(confusion.diagonal())
    return [
        {
            "name": name,
            "labelled": counts[at],
            "shares": [
                f"{confusion[at, at] / total:.0%}" if total else "-"
                for total in (confusion[at].sum(), confusion[:, at].sum())
            ],
            "taken_for": names[mistakes[at].argmax()] if mistakes[at].any() else "",
        }
        for at, name in enumerate(names)
    ]


def _pooled(confusion: Array, most: int) -> Array:
    """The confusion matrix with all classes after the first `most` as one, whose inner mistakes it cannot show."""
    starts = np.arange(min(len(confusion), most + 1))
    return np.add.reduceat(np.add.reduceat(confusion, starts, axis=0), starts, axis=1)


def _mix_ups(confusion: Array, names: list[str]) -> list[tuple[str, str, int]]:
    """The commonest mistakes: the true class, the predicted one, and how many rows."""
    pairs = [(names[true], names[said], confusion[true, said]) for true, said in np.argwhere(confusion) if true != said]
    return sorted(pairs, key=lambda pair: -pair[2])[:SHOWN_MIX_UPS]


def _centralities(views: Views) -> dict[str, dict[str, str]]:
    """A histogram for each graph and centrality."""
    graphs: dict[str, Graph] = {"hypergraph": shared_hyperedges(views.incidence)} if len(views.items) else {}
    if views.links is not None:
        graphs["links"] = views.links
    return {
        on: {name: inline_svg(HALF_WIDTH, 140, _draw_histogram, score(graph)) for name, score in CENTRALITIES.items()}
        for on, graph in graphs.items()
    }


def _picture(views: Views, ranks: Array, names: list[str]) -> dict[str, Any]:
    """`ranks` are the rows' classes, as positions in `names`, or -1."""
    layout, others = Layout.of(views), len(names) - len(PALETTE)
    ranks, edges = ranks[layout.rows], np.random.default_rng(0).permutation(layout.edges)[:MAX_LINES]
    groups = [(name, colour(at), ranks == at) for at, name in enumerate(names[: len(PALETTE)])]
    groups += [(counted(others, "other class", "other classes"), GREY, ranks >= len(PALETTE))]
    groups = [group for group in (*groups, ("no label", FAINT, ranks < 0)) if group[2].any()]
    dots = {shade: layout.positions[chosen] for _, shade, chosen in groups}
    return {
        "plot": inline_svg(WIDTH, WIDTH, _draw_graph, layout.positions[edges], dots),
        "keys": [(name, shade) for name, shade, _ in groups],
        "rows": len(layout.rows),
        "lines": len(edges),
        "edges": len(layout.edges),
    }


def _shades(contenders: Iterable[str]) -> dict[str, str]:
    colours = iter(PALETTE * 2)
    return {name: GREY if name in _BASELINES else next(colours) for name in contenders}


def _spaced(positions: Array) -> list[int]:
    """Which of these rising positions have room for a tick. The last always has.

    >>> _spaced(np.array([0, 1, 50, 95, 100]))
    [1, 2, 4]
    """
    kept = [len(positions) - 1]
    for at in reversed(range(kept[0])):
        if positions[kept[-1]] - positions[at] >= TICK_GAP * np.ptp(positions):
            kept.append(at)
    return kept[::-1]


def draw_curves(axes: Axes, accuracy: pd.DataFrame, highlighted: str = "", *, log: bool = True) -> None:
    """`accuracy` is (labels, repeat) × contenders. A band spans the repeats of `highlighted` and of "random"."""
    by_budget = accuracy.groupby("labels")
    means, lows, highs = by_budget.mean(), by_budget.min(), by_budget.max()
    budgets = means.index.to_numpy()
    for name, shade in _shades(means.columns).items():
        style, (width, layer) = "--" if shade == GREY else "-", (2.4, 3) if name == highlighted else (1.2, 2)
        axes.plot(budgets, means[name], style, color=shade, marker="o", ms=3, lw=width, zorder=layer, label=name)
        if name in (highlighted, "random"):
            axes.fill_between(budgets, lows[name], highs[name], color=shade, alpha=0.16, linewidth=0)
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    ticks = budgets[_spaced(np.log(budgets) if log else budgets)]
    axes.set_xticks(ticks, [f"{labels:,}" for labels in ticks])
    # Over at least seven points, the ticks fall on whole percents.
    bottom, top = np.clip(axes.get_ylim(), -0.005, 1.005)
    axes.set(xlabel="labels given", ylabel="accuracy", ylim=(max(min(bottom, top - 0.07), -0.005), max(top, 0.07)))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")


def _draw_calibration(axes: Axes, predictions: Mapping[str, pd.DataFrame], shades: Mapping[str, str]) -> None:
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    for name, part in predictions.items():
        right = (part["truth"] == part["predicted"]).to_numpy()
        points = reliability(right, part["confidence"].to_numpy(), int(np.clip(len(part) // 80, 3, 10)))
        axes.plot(*points, color=shades[name], marker="o", markersize=4)
    axes.set(xlabel="stated confidence", ylabel="share that was right", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1))


def _draw_histogram(axes: Axes, values: Array) -> None:
    """Of the values as multiples of their mean, which keeps the ticks short."""
    relative = (values / (values.mean() or 1)).round(6)
    axes.hist(relative, bins=25, range=(0, max(relative.max(), 2)), histtype="stepfilled")
    axes.set(ylabel="rows")
    for axis, ticks, pattern in ((axes.xaxis, 2, "{x:,.0f}\N{MULTIPLICATION SIGN}"), (axes.yaxis, 3, "{x:,.0f}")):
        axis.set_major_locator(MaxNLocator(ticks + 1, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(StrMethodFormatter(pattern))


def _draw_graph(axes: Axes, ends: Array, dots: Mapping[str, Array]) -> None:
    """`ends` is lines × 2 × 2, and `dots` are positions by colour, the topmost first."""
    broken = np.pad(ends, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    axes.plot(*broken.T, color=GREY, linewidth=0.3, alpha=0.35, zorder=0)
    for shade, positions in reversed(list(dots.items())):
        size, rim = 6 if shade in (GREY, FAINT) else 13, 0.3 * (shade == FAINT)
        axes.scatter(positions[:, 0], positions[:, 1], size, color=shade, edgecolors=GREY, linewidths=rim)
    axes.margins(0.02)
    axes.set_axis_off()
