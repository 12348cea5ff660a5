"""How often the stated figures hold, on public tables: `python benchmarks/honesty.py DATA JOB`.

`ranges` chooses 60 labels in several ways. `checks` adds random checks to one-sided labels, and looks after every 40.
"""

import numpy as np
import pandas as pd
from common import MAX_ROWS, TABLES, arguments, calibration_error, public, show, with_labels

import likewise

LABELS, DRAWS = 60, 5
PRECISION, LOOKS = 0.95, (80, 120, 160, 200)
# Smaller tables have too few rows left after the checks to show whether a promise held.
MIN_CHECKED_ROWS = 2000


def at_random(table, truth, rng):
    return np.arange(LABELS)


def from_one_end(table, truth, rng):
    """Among the lowest or highest quarter of some column, where that has two classes."""
    for name in rng.permutation(table.columns[table.nunique() > 1]):
        order = table[name].sort_values(ascending=rng.random() < 0.5, kind="stable").index
        rows = rng.permutation(order[: max(len(table) // 4, LABELS)])[:LABELS]
        if (np.unique(truth[rows], return_counts=True)[1] >= 3).sum() > 1:
            return rows
    raise ValueError("Every column gives the class away.")


def of_half_the_classes(table, truth, rng):
    """As at the top of a file sorted by class, but with no order of the rows to show it."""
    common = pd.Series(truth).value_counts().loc[lambda counts: counts >= 10].index
    if len(common) < 3:
        return None
    return np.flatnonzero(np.isin(truth, rng.choice(common, max(len(common) // 2, 2), replace=False)))[:LABELS]


def mostly_one_class(table, truth, rng):
    """Three quarters are of the second commonest class."""
    favoured = truth == pd.Series(truth).value_counts().index[1]
    return np.r_[np.flatnonzero(favoured)[: LABELS * 3 // 4], np.flatnonzero(~favoured)[: LABELS // 4]]


def figures(found, truth, rest):
    right = (found.labels.to_numpy(str) == truth)[rest]
    return {
        "stated": found.accuracy.value,
        "true": right.mean(),
        "range holds": found.accuracy.low <= right.mean() <= found.accuracy.high,
        "range width": found.accuracy.high - found.accuracy.low,
        "calibration error": calibration_error(found.confidence.to_numpy()[rest], right),
    }


def share_figures(shares, truth):
    """On the classes that have a label, and a twentieth of the rows."""
    true = pd.Series(truth).value_counts(normalize=True).reindex(shares.index).loc[lambda share: share >= 0.05]
    if true.empty:
        return {}
    stated = shares.loc[true.index]
    return {
        "share error": (stated["value"] - true).abs().mean(),
        "share holds": true.between(stated["low"], stated["high"]).mean(),
    }


def ranges(table, truth, rng):
    for choose in (at_random, from_one_end, of_half_the_classes, mostly_one_class):
        if (rows := choose(table, truth, rng)) is not None:
            found = likewise.label(with_labels(table, truth, rows), "target")
            yield choose.__name__, figures(found, truth, ~table.index.isin(rows)) | share_figures(found.shares, truth)
    model = likewise.train(with_labels(table, truth)[:LABELS], "target")
    yield "saved model", figures(model.predict(table[LABELS:]), truth[LABELS:], slice(None))


def checks(table, truth, rng):
    if len(table) < MIN_CHECKED_ROWS:
        return
    partly = with_labels(table, truth, from_one_end(table, truth, rng)).assign(id=table.index)
    drawn = likewise.pick(partly, LOOKS[-1], "target", check=True, id="id", seed=int(rng.integers(1000))).table
    answers, ever_broken = drawn.assign(target=truth[drawn.index]), False
    for count in LOOKS:
        found = likewise.label(partly, "target", id="id", labels=answers[:count], precision=PRECISION)
        rest = partly["target"].isna() & ~table.index.isin(drawn.index[:count])
        filled = rest & found.labels.notna()
        broken = filled.any() and (found.labels[filled] == truth[filled]).mean() < PRECISION
        ever_broken |= broken
        promised = {"filled": filled.sum() / rest.sum(), "broken": broken, "broken at any look": ever_broken}
        yield f"{count:3} checks", promised | share_figures(found.shares, truth)


JOBS = {"ranges": (ranges, DRAWS), "checks": (checks, DRAWS)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("job", choices=JOBS)
    args = parser.parse_args()
    run, draws = JOBS[args.job]
    lines = pd.DataFrame(
        {"table": name, "case": case} | {score: 100 * float(value) for score, value in scores.items()}
        for seed in range(draws)
        for name in TABLES.split()
        for case, scores in run(*public(args.data, name, MAX_ROWS, seed), np.random.default_rng(seed))
    )
    show("By table", lines.groupby(["case", "table"]).mean())
    cases = lines.drop(columns="table").groupby("case", sort=False)
    show("Means", cases.mean().assign(runs=cases.size()))


if __name__ == "__main__":
    main()
