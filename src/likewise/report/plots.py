"""Plots: the one palette, style and way to save, and pictures of models and streams. None touches pyplot."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from scipy.special import rel_entr
from sklearn.utils.extmath import randomized_svd

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.files.output import check_output, replacing
from likewise.graphs.attribute import AttributeGraph
from likewise.graphs.knn import without_own
from likewise.graphs.naming import vertex_names
from likewise.graphs.operators import normalise_rows
from likewise.methods.learners.kaog import Kaog
from likewise.methods.online.drift import PREDICTORS, PrequentialErrors
from likewise.report.summary import printable
from likewise.table.schema import Schema
from likewise.trained import MIN_PLOTTED_ROWS
from likewise.words import counted, listed, shortened

# Okabe and Ito's colours, then three of Tol's: all stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#332288", "#999933", "#882255")
GREY = "#8A8F98"
FAINT = "#E4E6EA"
INK = "#22262B"
# What stands in for the colours that would be lost, or glare, on a dark page.
_ON_DARK = {INK: "#E4E6EA", FAINT: "#3A3F47", PALETTE[0]: "#2F86E0", PALETTE[6]: "#B3A6FF", PALETTE[8]: "#E8476F"}

# Each format, with the metadata that leaves the date out, so that the same plot gives the same bytes.
FORMATS: dict[str, dict[str, Any]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_STYLE = {
    "text.parse_math": False,  # a user's "$5 to $10" is text
    "text.color": INK,
    "font.size": 9,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.hashsalt": "likewise",
}
# Text stays text, and a point is a pixel where the plot is shown at its own width.
_PAGE_STYLE = {"svg.fonttype": "none", "font.size": 12, "xtick.color": INK, "ytick.color": INK}
SHOWN_COLUMNS, SHOWN_VERTICES, SHOWN_ROWS, SHOWN_COMPONENTS = 6, 9, 1500, 14
# A vertex is a bar of this half width, where columns lie 1 apart.
HALF_BAR = 0.24
# A point of a stream's curve is the error on this fraction of the stream, and on no fewer labels than this.
WINDOW_FRACTION, MIN_WINDOW = 0.02, 50


def colour(at: int) -> str:
    """The colour of the series or class at this position; past the palette, grey."""
    return PALETTE[at] if at < len(PALETTE) else GREY


def caption(text: str, most: int = 30) -> str:
    """A user's text, fit for a plot."""
    return shortened(printable(text), most)


def check_plot_output(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, a plot that cannot be written."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw {path}: a plot's name ends in one of {listed(FORMATS)}.")
    check_output(path, inputs, force)


@contextmanager
def new_figure(width: float = 8.0, height: float = 4.5) -> Iterator[Figure]:
    """A figure of this size in inches. Draw and save it inside the block, where the style holds."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """Write the figure in the format that `path` ends in, whole or not at all."""
    ending = path.suffix.lower()
    with replacing(path) as temporary:
        figure.savefig(temporary, format=ending[1:], metadata=FORMATS[ending])


def themed(shade: str) -> str:
    """A colour as CSS, for a light and a dark page.

    >>> themed(INK), themed(GREY)
    ('light-dark(#22262B, #E4E6EA)', '#8A8F98')
    """
    return f"light-dark({shade}, {dark})" if (dark := _ON_DARK.get(shade.upper())) else shade


def inline_svg(width: int, height: int, draw: Callable[..., None], *arguments: Any) -> str:
    """What `draw` puts on axes of this size in pixels, as an <svg> element that follows the page's theme."""
    with new_figure(width / 72, height / 72) as figure, style.context(_PAGE_STYLE), io.StringIO() as file:
        draw(figure.subplots(), *arguments)
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file, format="svg", transparent=True, metadata=no_metadata)
        svg = file.getvalue()
    return re.sub(r"(?<=: )#[0-9a-f]{6}", lambda found: themed(found[0]), svg[svg.index("<svg") :])


def draw_model(
    path: Path, graph: AttributeGraph | None, kaog: Kaog | None, schema: Schema, classes: Sequence[str]
) -> None:
    """The commonest classes have a colour each, and the others share grey."""
    sizes = graph.class_counts if graph else kaog.priors if kaog else np.zeros(len(classes))
    order = np.argsort(-sizes, kind="stable")
    colours = to_rgba_array([colour(rank) for rank in order.argsort()])
    layout: list[Any] = [["graph", "graph"]] * bool(graph) + [["rows", "components"]] * bool(kaog)
    with new_figure(11, 0.5 + 5 * len(layout)) as figure:
        axes = figure.subplot_mosaic(layout, width_ratios=[3, 2])
        if graph:
            _draw_attribute_graph(axes["graph"], graph, schema, colours)
        if kaog:
            _draw_rows(axes["rows"], kaog, colours)
            _draw_components(axes["components"], kaog, colours)
        keys = [Patch(color=colours[at], label=caption(classes[at], 24)) for at in order[: len(PALETTE)]]
        keys += [Patch(color=GREY, label="other classes")] * (len(order) > len(PALETTE))
        figure.legend(keys, [str(key.get_label()) for key in keys], loc="outside lower center", ncols=5)
        save_figure(figure, path)


def _draw_attribute_graph(axes: Axes, graph: AttributeGraph, schema: Schema, colours: Array) -> None:
    """The most informative columns side by side, each with its commonest vertices or most informative words."""
    shown = np.argsort(-graph.information(MIN_PLOTTED_ROWS), kind="stable")[:SHOWN_COLUMNS].tolist()
    vertices, heights = {}, {}
    for x, at in enumerate(shown):
        counts, names = graph.attribute_counts(at), vertex_names(graph.vertices.attributes[at], schema)
        rows = counts.sum(axis=1)
        relevance = rows
        if graph.vertices.attributes[at].several:
            expected = np.outer(rows, normalise_rows(counts.sum(axis=0)))
            relevance = np.where(rows > 0, rel_entr(counts, expected).sum(axis=1), -1)
        n_shown = min(SHOWN_VERTICES, np.count_nonzero(rows))
        vertices[at] = kept = np.sort(np.argsort(-relevance, kind="stable")[:n_shown])
        heights[at] = (np.arange(len(kept)) + 0.5) / max(len(kept), 1)
        for vertex, y in zip(kept, heights[at], strict=True):
            widths = 2 * HALF_BAR * normalise_rows(counts[vertex])
            held = widths > 0
            axes.barh(y, widths[held], 0.035, (x - HALF_BAR + widths.cumsum() - widths)[held], color=colours[held])
            axes.text(x, y + 0.022, caption(names[vertex], 26), ha="center", va="bottom", size=7.5)
    for x, (one, other) in enumerate(pairwise(shown)):
        if one in graph.joined and other in graph.joined:
            counts = graph.pair_counts(one, other)[np.ix_(vertices[one], vertices[other])]
            left, right = np.nonzero(counts.any(axis=2))
            counts = counts[left, right]
            pairs = zip(heights[one][left], heights[other][right], strict=True)
            ends = [[(x + HALF_BAR, start), (x + 1 - HALF_BAR, stop)] for start, stop in pairs]
            tints = np.column_stack([colours[counts.argmax(axis=1), :3], 0.8 * normalise_rows(counts).max(axis=1) ** 3])
            widths = 0.3 + 16 * (counts.sum(axis=1) / graph.class_counts.sum()) ** 0.75
            axes.add_collection(LineCollection(ends, colors=tints, linewidths=widths, zorder=0))
    axes.set_xticks(range(len(shown)), [caption(graph.vertices.attributes[at].name, 24) for at in shown])
    axes.set(xlim=(-0.5, len(shown) - 0.5), ylim=(0, 1.03), yticks=[])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.set_title(
        f"Attribute graph: the {len(shown)} most telling of {len(graph.vertices.sizes):,} columns\n"
        "A bar shows a vertex's classes. An edge is as thick as its rows are many, and as dark as they agree."
    )


def _draw_rows(axes: Axes, kaog: Kaog, colours: Array) -> None:
    """Rows on their two principal axes, each with its links."""
    rows, graph = kaog.index.rows, kaog.graph
    shown = np.random.default_rng(0).permutation(len(rows))[:SHOWN_ROWS]
    centre = rows.coordinates[shown].mean(axis=0)
    directions = randomized_svd(rows.coordinates[shown] - centre, 2, random_state=0)[2]
    positions = np.pad((rows.coordinates - centre) @ directions.T, ((0, 0), (0, 2 - len(directions))))
    near = without_own(kaog.index.search(rows.take(shown), int(graph.k.max()) + 1), shown).rows
    linked = (np.arange(near.shape[1]) < graph.k[shown, None]) & (graph.component[near] == graph.component[shown, None])
    sources = shown[np.nonzero(linked)[0]]
    ends = list(np.stack([positions[sources], positions[near[linked]]], axis=1))
    axes.add_collection(LineCollection(ends, colors=colours[kaog.codes[sources]], linewidths=0.5, alpha=0.35))
    edges = colours[kaog.codes[shown]]
    faces = np.column_stack([edges[:, :3], graph.purity[shown]])
    (x, y), size = positions[shown].T, 18 if len(shown) < 500 else 7
    axes.scatter(x, y, size, facecolors=faces, edgecolors=edges.tolist(), linewidths=0.6)
    axes.set(xticks=[], yticks=[], xlabel="first principal axis", ylabel="second principal axis")
    some = f"{len(shown):,} of " * (len(shown) < len(rows))
    axes.set_title(
        f"K-associated optimal graph: {some}{len(rows):,} rows\nThe paler a row, the less pure its component."
    )


def _draw_components(axes: Axes, kaog: Kaog, colours: Array) -> None:
    _, first, sizes = np.unique(kaog.graph.component, return_index=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:SHOWN_COMPONENTS]
    rows, lines = first[largest], np.arange(len(largest))
    purity = kaog.graph.purity[rows]
    axes.barh(lines, 1, color=FAINT)
    axes.bar_label(axes.barh(lines, purity, color=colours[kaog.codes[rows]]), fmt="%.2f", padding=3)
    names = [f"{counted(size, 'row')}, K = {k}" for size, k in zip(sizes[largest], kaog.graph.k[rows], strict=True)]
    axes.set_yticks(lines, names)
    axes.set(xlim=(0, 1.15), xticks=[0, 0.5, 1], ylim=(SHOWN_COMPONENTS - 0.4, -0.6), xlabel="purity")
    axes.set_title(f"The {len(rows)} largest of {counted(len(sizes), 'component')}")


def error_curves(errors: PrequentialErrors) -> tuple[Array, Array]:
    """Row numbers, and rows × predictors: the error on the labels just before each."""
    used = np.flatnonzero(errors.counts[:, 0])
    running = np.vstack([np.zeros(errors.counts.shape[1]), errors.counts[used].cumsum(axis=0)])
    window = max(WINDOW_FRACTION * errors.n_scored, MIN_WINDOW)
    starts = (np.searchsorted(running[:, 0], running[1:, 0] - window, side="right") - 1).clip(0)
    within = running[1:] - running[starts]
    steady = within[:, 0] >= min(MIN_WINDOW, errors.n_scored) / 2
    return ((used + 1) * errors.bin_width)[steady], (within[:, 1:] / within[:, :1])[steady]


def label_axes(axes: Axes) -> None:
    axes.set(xlabel="row", ylabel="error", xlim=(0, None), ylim=(0, None))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def plot_errors(errors: PrequentialErrors, target: str, path: Path) -> None:
    rows, curves = error_curves(errors)
    with new_figure(8, 3.8) as figure:
        axes = figure.subplots()
        for at, (shade, width) in enumerate([(PALETTE[0], 1.8), (PALETTE[1], 1.0), (GREY, 1.0)]):
            overall = f": {1 - errors.accuracy()[at]:.1%}" if errors.n_scored else ""
            axes.plot(rows, curves[:, at], color=shade, linewidth=width, zorder=4 - at, label=PREDICTORS[at] + overall)
        if errors.changes:
            tall = axes.get_xaxis_transform()
            axes.vlines(errors.changes, 0, 1, FAINT, transform=tall, linewidth=2, zorder=1, label="concept changed")
        axes.set_title(f"Error in predicting {caption(target)}, before each label was learned")
        label_axes(axes)
        figure.legend(loc="outside lower center", ncols=4)
        save_figure(figure, path)
