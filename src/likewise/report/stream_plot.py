"""A stream's error over time."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from likewise.arrays import Array
from likewise.methods.online.drift import PREDICTORS, PrequentialErrors
from likewise.report.plotting import FAINT, GREY, PALETTE, caption, new_figure, save_figure

# A point is the error on this fraction of the stream before it, and on no fewer labels than MIN_WINDOW.
WINDOW_FRACTION = 0.02
MIN_WINDOW = 50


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
    axes.set(xlabel="row", ylabel="error")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def plot_errors(errors: PrequentialErrors, target: str, path: Path) -> None:
    rows, curves = error_curves(errors)
    with new_figure(8, 3.8) as figure:
        axes = figure.subplots()
        styles = (PALETTE[0], 1.8, 4), (PALETTE[1], 1.0, 3), (GREY, 1.0, 2)
        for name, error, right, (colour, width, order) in zip(
            PREDICTORS, curves.T, errors.accuracy(), styles, strict=True
        ):
            overall = f": {1 - right:.1%}" if errors.n_scored else ""
            axes.plot(rows, error, color=colour, linewidth=width, zorder=order, label=name + overall)
        if errors.changes:
            tall = axes.get_xaxis_transform()
            axes.vlines(errors.changes, 0, 1, FAINT, transform=tall, linewidth=2, zorder=1, label="concept changed")
        axes.set_title(f"Error in predicting {caption(target)}, before each label was learned")
        label_axes(axes)
        figure.legend(loc="outside lower center", ncols=4)
        save_figure(figure, path)
