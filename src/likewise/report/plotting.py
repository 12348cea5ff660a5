"""The one palette, figure set-up and way to save a plot. Figures never touch pyplot or a display."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from likewise.errors import InputError
from likewise.files.atomic import check_output, replacing
from likewise.report.summary import printable
from likewise.words import listed, shortened

# Okabe and Ito's colours, then three of Tol's: all stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#332288", "#999933", "#882255")
GREY = "#8A8F98"
FAINT = "#E4E6EA"
INK = "#22262B"

# Each format, with the metadata that leaves the date out, so that the same plot gives the same bytes.
_FORMATS: dict[str, dict[str, Any]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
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


def colour(at: int) -> str:
    """The colour of the series or class at this position; past the palette, grey."""
    return PALETTE[at] if at < len(PALETTE) else GREY


def caption(text: str, most: int = 30) -> str:
    """A user's text, fit for a plot."""
    return shortened(printable(text), most)


def check_plot_output(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, a plot that cannot be written."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot draw {path}: a plot's name ends in one of {listed(_FORMATS)}.")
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
        figure.savefig(temporary, format=ending[1:], metadata=_FORMATS[ending])


def figure_svg(figure: Figure) -> bytes:
    """The figure as an SVG file, for a page to embed."""
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata=_FORMATS[".svg"])
    return content.getvalue()
