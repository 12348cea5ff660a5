"""A classifier after imputing and after cleansing, as in Bertini's talk: `python benchmarks/talk_repair.py DATA`.

The whole table is damaged. In each of five folds it is repaired with the held-out rows' labels hidden, so that no form
can write them into the cells. Five nearest neighbours then learn from the other rows. Figures are means of two draws.
"""

import numpy as np
import pandas as pd
from common import arguments, encoder, public, scrambled, show, with_labels
from peers import by_median
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import likewise

TABLES = ("wine", "iris", "credit")
WAYS = {"auto": {}, "abdg": {"method": "abdg"}, "abdg published": {"method": "abdg", "form": "published"}}


def emptied(table: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    return table.mask(rng.random(table.shape) < share)


def imputed(table: pd.DataFrame, **options) -> pd.DataFrame:
    return likewise.impute(table, "target", **options).table


def cleaned(table: pd.DataFrame, **options) -> pd.DataFrame:
    return likewise.clean(table, "target", **options).repaired


EXPERIMENTS = {
    "Imputing; plain is the median or the commonest value": (emptied, imputed, (0.05, 0.1, 0.2, 0.3)),
    "Cleansing; plain is the table left dirty": (scrambled, cleaned, (0.1, 0.2, 0.3, 0.4, 0.5)),
}


def accuracy(damaged: pd.DataFrame, truth: np.ndarray, repair, options: dict | None) -> float:
    right, table = 0, damaged if options is None else None
    for train, test in KFold(5).split(damaged):
        if table is None or (options and "form" in options):  # only the published form reads labels
            table = repair(with_labels(damaged, truth, train), **options).drop(columns="target")
        rows = by_median(table)
        model = make_pipeline(encoder(), KNeighborsClassifier()).fit(rows.iloc[train], truth[train])
        right += np.sum(model.predict(rows.iloc[test]) == truth[test])
    return 100 * right / len(truth)


def main() -> None:
    data = arguments(__doc__).parse_args().data
    for title, (damage, repair, shares) in EXPERIMENTS.items():
        lines = []
        for name in TABLES:
            for seed in range(2):
                table, truth = public(data, name, seed=seed)
                for share in shares:
                    damaged = damage(table, share, np.random.default_rng(seed))
                    for way, options in {"plain": None, **WAYS}.items():
                        lines.append((name, way, round(100 * share), accuracy(damaged, truth, repair, options)))
        figures = pd.DataFrame(lines, columns=["table", "way", "percent of cells", "accuracy"])
        show(title, figures.pivot_table("accuracy", ["table", "way"], "percent of cells", sort=False))


if __name__ == "__main__":
    main()
