"""How often the reasons of a large table hold: `python benchmarks/reasons.py DATA`.

A model learns from 500 labels. Each named cell is then emptied in turn, and the row is predicted again.
"""

import numpy as np
import pandas as pd
from common import arguments, generated, public, show, with_labels

import likewise

LABELS = 500


def held(table: pd.DataFrame, truth: np.ndarray) -> dict[str, float]:
    model = likewise.train(with_labels(table, truth, slice(LABELS)), "target")
    found, rows = model.predict(table), np.arange(len(table))
    named = found.table["target_reason"].str.extract(r"shares (\S+)(?:.*\) and (\S+))?")
    figures = {}
    for place, column in zip(("first", "second"), named.T.to_numpy(object), strict=True):
        emptied = model.predict(table.mask(pd.DataFrame({name: column == name for name in table})))
        before, after = (one.proba.to_numpy()[rows, found.prediction.codes] for one in (found, emptied))
        figures[f"rows that name a {place} value"] = 100 * pd.notna(column).mean()
        figures[f"the {place} holds"] = 100 * (after < before)[pd.notna(column)].mean()
    return figures


def main() -> None:
    data = arguments(__doc__).parse_args().data
    tables = {"generated": generated(50_000), **{name: public(data, name) for name in ("letter", "pendigits")}}
    show("In percent", pd.DataFrame({name: held(*table) for name, table in tables.items()}))


if __name__ == "__main__":
    main()
