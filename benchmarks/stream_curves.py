"""Error over time on Circle, Sine and Electricity: `python benchmarks/stream_curves.py DATA [-o PICTURE]`.

DATA holds streams/elec.parquet. Each chunk of 50 rows is predicted, and then learned with all its labels or with a
tenth of them, drawn at random. Every prediction is scored.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from likewise.methods.online.drift import PrequentialErrors
from likewise.models import KAOGINC, StreamClassifier
from likewise.report.plots import PALETTE, error_curves, label_axes, new_figure, save_figure

CHUNK = 50
DRAWN_ROWS = 20_000
MODELS = {"StreamClassifier": StreamClassifier, "KAOGINC": KAOGINC}
SHARES = {"all labels": 1.0, "a tenth of the labels": 0.1}


def drawn_streams() -> dict[str, pd.DataFrame]:
    """Four concepts each: a circle that moves and grows, and a sine curve whose sides swap."""
    x, y = np.random.default_rng(0).random((2, DRAWN_ROWS))
    concept = np.repeat(np.arange(4), DRAWN_ROWS // 4)
    targets = {
        "Circle": (x - (concept + 1) / 5) ** 2 + (y - 0.5) ** 2 < ((concept + 3) / 20) ** 2,
        "Sine": (y < np.sin(x)) == (concept % 2 == 0),
    }
    return {name: pd.DataFrame({"x": x, "y": y, "target": target}) for name, target in targets.items()}


def scored(model: StreamClassifier | KAOGINC, stream: pd.DataFrame, share: float) -> PrequentialErrors:
    rows, truth, errors = stream.drop(columns="target"), pd.factorize(stream["target"])[0], PrequentialErrors()
    shown = np.where(np.random.default_rng(1).random(len(truth)) < share, truth, None)
    model.partial_fit(rows[:CHUNK], truth[:CHUNK])
    for start in range(CHUNK, len(truth), CHUNK):
        chunk = slice(start, start + CHUNK)
        for row, predicted in enumerate(model.predict(rows[chunk]).tolist(), start):
            errors.add(row + 1, [predicted] * 3, truth[row])
        model.partial_fit(rows[chunk], shown[chunk])
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", dest="picture", type=Path, default=Path("docs/pictures/stream-curves.png"))
    args = parser.parse_args()
    streams = drawn_streams() | {"Electricity": pd.read_parquet(args.data / "streams" / "elec.parquet")}
    with new_figure(9, 7.5) as figure:
        grid = figure.subplots(len(streams), len(SHARES), sharey="row")
        for line, (name, stream) in zip(grid, streams.items(), strict=True):
            for axes, (labels, share) in zip(line, SHARES.items(), strict=True):
                for colour, (model_name, model) in zip(PALETTE, MODELS.items(), strict=False):
                    errors = scored(model(), stream, share)
                    rows, curves = error_curves(errors)
                    caption = f"{model_name}: {1 - errors.accuracy()[0]:.1%}"
                    axes.plot(rows, curves[:, 0], color=colour, linewidth=1.2, label=caption)
                    print(f"{name}, {labels}, {caption}", flush=True)
                axes.set_title(f"{name}, {labels}", pad=18)
                axes.legend(loc="lower left", bbox_to_anchor=(0, 0.98), ncols=2, borderpad=0)
                axes.locator_params(axis="x", nbins=5)
        for axes in grid.flat:
            label_axes(axes)
        save_figure(figure, args.picture)


if __name__ == "__main__":
    main()
