"""The commands' time and peak memory, from file to file: `python benchmarks/speed.py [CASE ...] [--rows N] [--peer]`.

Each case writes a generated table as CSV, and starts the command on it with an empty cache of vectors. With --peer,
which needs the extra `bench`, a script that reads the file, calls the other library and writes a file runs instead.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, generated, links_within_classes, scrambled, with_labels

TABLE, OUT, TRUTH = "table.csv", "out.csv", "truth.parquet"
# Each case gives its table, what the output should hold, and the command's further options.


def label(rows, labels=1000, change=lambda table, truth, rng: (table, []), **shape):
    (table, truth), labels = generated(rows, **shape), int(labels * rows if labels < 1 else min(labels, rows // 5))
    table, options = change(with_labels(table, truth, slice(labels)), truth, np.random.default_rng(1))
    return table, pd.DataFrame({"target": truth}), ["--target", "target", *options]


def by_method(method):
    return partial(label, labels=0.5, change=lambda table, truth, rng: (table, ["--method", method]))


def with_large_category(table, truth, rng):
    return table.assign(shop=rng.integers(len(table) // 5, size=len(table))), ["--kind", "shop=category"]


def with_text(length, table, truth, rng):
    """Common English words, of which a few in a hundred go with the class."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words, shifted = np.array(sorted(ENGLISH_STOP_WORDS), object), rng.random((len(table), length)) < 0.1
    drawn = (rng.zipf(1.2, shifted.shape) + 25 * pd.factorize(truth)[0][:, None] * shifted) % len(words)
    return table.assign(story=[" ".join(story) for story in words[drawn]]), []


def with_links(table, truth, rng):
    links_within_classes(truth, 25 * len(table), rng).to_csv("links.csv", index=False)
    return table.assign(id=np.arange(len(table))), ["--id", "id", "--links", "links.csv"]


def audit(rows, **shape):
    table, truth = generated(rows, **shape)
    shown = np.where(np.arange(rows) % 10, truth, np.roll(truth, 1))
    return with_labels(table, shown), pd.DataFrame({"wrong": shown != truth}), ["--target", "target"]


def impute(rows, **shape):
    table = generated(rows, **shape)[0]
    return table.mask(np.random.default_rng(1).random(table.shape) < 0.1), table, []


def clean(rows):
    table = generated(rows)[0]
    return scrambled(table, 0.05, np.random.default_rng(1)), table, ["--apply"]


def stream(rows):
    table, truth = generated(rows, numbers=4)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) // 40, "D")
    table = with_labels(table.iloc[:, :8].assign(day=day.strftime("%d/%m/%Y")), truth)
    return table, pd.DataFrame({"target": truth}), ["--target", "target"]


def quality(command):
    """Accuracy; the F1 of the flagged labels; or the share of the numbers' squared error that is gone."""
    truth, table, out = pd.read_parquet(TRUTH), *(pd.read_csv(name, low_memory=False) for name in (TABLE, OUT))
    if command == "label":
        return (out["target_filled"] == truth["target"])[table["target"].isna()].mean()
    if command == "stream":
        return (out["likewise_predicted"] == truth["target"]).mean()
    if command == "audit":
        return 2 * truth["wrong"][out["likewise_line"] - 2].sum() / (len(out) + truth["wrong"].sum())
    if command == "pick":
        return np.nan
    true = truth.select_dtypes("number")
    before, after = (((one[true.columns].fillna(table.median(numeric_only=True)) - true) ** 2) for one in (table, out))
    return 1 - after.sum().sum() / before.sum().sum()


# Each with its command, its usual rows, and any peer among the scripts of peers.py.
CASES = {
    "label": (label, "label", 100_000, "extra-trees"),
    "kaog": (by_method("kaog"), "label", 100_000, "nearest-neighbours"),
    "abdg": (by_method("abdg"), "label", 200_000, "random-forest"),
    "pick": (partial(label, labels=100), "pick", 100_000, None),
    "audit": (audit, "audit", 50_000, "cleanlab"),
    "impute": (impute, "impute", 20_000, "IterativeImputer"),
    "clean": (clean, "clean", 20_000, None),
    "stream": (stream, "stream", 50_000, "river"),
    "many-labels": (partial(label, labels=0.5), "label", 100_000, None),
    "many-columns": (partial(label, numbers=4990), "label", 10_000, None),
    "many-classes": (partial(label, labels=0.6, classes=1000), "label", 5000, None),
    "audit-many-classes": (partial(audit, classes=1000), "audit", 5000, None),
    "impute-wide": (partial(impute, numbers=2990), "impute", 100, None),
    "large-category": (partial(label, change=with_large_category), "label", 500_000, None),
    "short-text": (partial(label, change=partial(with_text, 12)), "label", 100_000, None),
    "long-text": (partial(label, change=partial(with_text, 500)), "label", 20_000, None),
    "many-links": (partial(label, change=with_links), "label", 200_000, None),
}


def written(name: str, rows: int) -> list[str]:
    table, truth, options = CASES[name][0](rows)
    table.to_csv(TABLE, index=False)
    truth.to_parquet(TRUTH)
    return options


def apart(work, *given):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(work, *given).result()


def measure(name: str, rows: int, peer: bool) -> None:
    (_, command, _, script), options = CASES[name], apart(written, name, rows)
    words = ["-m", "likewise", command, TABLE, *options, "-o", OUT, "--force", "--quiet"]
    words = [Path(__file__).with_name("peers.py"), script, TABLE, OUT] if peer else words
    for run in ("first run", "second run") if name.endswith("text") else ("",):
        started = time.perf_counter()
        with subprocess.Popen([sys.executable, *words], env={**os.environ, "LIKEWISE_CACHE": "cache"}) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{name} failed.")
        figures = f"{time.perf_counter() - started:6.1f} s {usage.ru_maxrss / 2**20:5.2f} GB"
        print(f"{name:18} {rows:>10,} rows {figures}  quality {apart(quality, command):.1%} {run}", flush=True)


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rows", type=int)
    parser.add_argument("--peer", action="store_true")
    args = parser.parse_args()
    for name in args.cases or CASES:
        if CASES[name][3] or not args.peer:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                measure(name, args.rows or CASES[name][2], args.peer)


if __name__ == "__main__":
    main()
