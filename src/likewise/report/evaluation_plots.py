"""The pictures of `evaluate`'s report, each as an SVG file."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import NullLocator, PercentFormatter

from likewise.arrays import Array
from likewise.methods.layout import Layout
from likewise.methods.metrics import reliability
from likewise.methods.trials import COMMONEST
from likewise.report.plotting import FAINT, GREY, INK, PALETTE, caption, colour, figure_svg, new_figure

MOST_CLASSES = 15
_BASELINES = (COMMONEST, "random")


def draw_curves(axes: Axes, accuracy: pd.DataFrame, stressed: str = "", *, log: bool = True) -> None:
    """`accuracy` is (labels, repeat) × contenders. A band spans the repeats of the `stressed` one and of a baseline."""
    by_budget, colours = accuracy.groupby("labels"), iter(PALETTE * 2)
    means, lows, highs = by_budget.mean(), by_budget.min(), by_budget.max()
    for name in means:
        shade, style = (GREY, "--") if name in _BASELINES else (next(colours), "-")
        width = 2.4 if name == stressed else 1.2
        axes.plot(means.index, means[name], style, color=shade, marker="o", markersize=3, linewidth=width, label=name)
        if name in (stressed, "random"):
            axes.fill_between(means.index, lows[name], highs[name], color=shade, alpha=0.13, linewidth=0)
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(means.index, [f"{labels:,}" for labels in means.index])
    axes.set(xlabel="labels given", ylabel="accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")


def learning_curves(accuracy: pd.DataFrame, stressed: str) -> bytes:
    with new_figure(8, 3.4) as figure:
        draw_curves(figure.subplots(), accuracy, stressed)
        figure.legend(loc="outside right upper")
        return figure_svg(figure)


def calibration(predictions: Mapping[str, pd.DataFrame]) -> bytes:
    with new_figure(6, 3.8) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="perfectly honest")
        for name, part in predictions.items():
            right = (part["truth"] == part["predicted"]).to_numpy()
            points = reliability(right, part["confidence"].to_numpy(), int(np.clip(len(part) // 80, 3, 10)))
            axes.plot(*points, marker="o", markersize=4, label=name)
        axes.set(
            xlabel="stated confidence", ylabel="share that was right", aspect="equal", xlim=(0, 1.02), ylim=(0, 1.02)
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside right upper")
        return figure_svg(figure)


def confusions(counts: Array, names: Sequence[str]) -> bytes:
    """`counts` is true × predicted classes, the commonest first."""
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[:MOST_CLASSES, :MOST_CLASSES]
    shown, side = [caption(name, 22) for name in names[:MOST_CLASSES]], 2.4 + 0.3 * len(shares)
    with new_figure(side + 0.6, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in zip(*np.nonzero(shares), strict=True):
            ink = "white" if shares[row, column] > 0.55 else INK
            axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=ink, fontsize=8)
        axes.set_xticks(range(len(shown)), shown, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(shown)), shown)
        axes.set(xlabel="predicted", ylabel="true class")
        return figure_svg(figure)


def class_counts(counts: Array, names: Sequence[str]) -> bytes:
    counts, shown = counts[: 2 * MOST_CLASSES], [caption(name) for name in names[: 2 * MOST_CLASSES]]
    with new_figure(7, 0.8 + 0.22 * len(counts)) as figure:
        axes = figure.subplots()
        bars = axes.barh(range(len(counts)), counts, color=[colour(at) for at in range(len(counts))], tick_label=shown)
        axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3)
        axes.invert_yaxis()
        axes.set(xlabel="labelled rows")
        axes.margins(x=0.08, y=0.02)
        return figure_svg(figure)


def distributions(scores: Mapping[str, Mapping[str, Array]]) -> bytes:
    """A histogram for each graph and centrality."""
    with new_figure(9, 2.1 * len(scores)) as figure:
        grid = figure.subplots(len(scores), 4, squeeze=False)
        for line, (graph, by_name) in zip(grid, scores.items(), strict=True):
            for axes, (name, values) in zip(line, by_name.items(), strict=True):
                axes.hist(values.astype(np.float32).astype(float), bins=25)
                axes.set(title=f"{name}, {graph}")
                axes.locator_params(axis="x", nbins=3)
            line[0].set(ylabel="rows")
        return figure_svg(figure)


def graph_picture(layout: Layout, ranks: Array, names: Sequence[str]) -> bytes:
    """`ranks` are the classes of the layout's rows, as positions in `names`, or -1."""
    with new_figure(9, 6) as figure:
        axes = figure.subplots()
        ends = list(layout.positions[layout.edges[:5000]])
        axes.add_collection(LineCollection(ends, colors=GREY, linewidths=0.4, alpha=0.3, zorder=0))
        groups = [(caption(name), ranks == at, colour(at)) for at, name in enumerate(names[: len(PALETTE)])]
        for name, chosen, shade in [
            *groups,
            ("other classes", ranks >= len(PALETTE), GREY),
            ("no label", ranks < 0, FAINT),
        ]:
            if chosen.any():
                x, y = layout.positions[chosen].T
                rim, layer = (GREY, 1) if shade == FAINT else ("white", 2)
                # A name that begins with an underscore would be left out of the legend.
                axes.scatter(x, y, 20, color=shade, edgecolors=rim, linewidths=0.3, label=f" {name}", zorder=layer)
        axes.set_axis_off()
        figure.legend(loc="outside right upper", markerscale=1.6, handletextpad=0)
        return figure_svg(figure)
