"""Time and peak memory on a generated table: `python benchmarks/speed.py [CASE ...] [--rows N] [--peer]`.

Each case runs in a process of its own, after a warm-up on a small table. The memory includes the table and its making.
A label's reason is not asked for. With --peer, which needs the extra `bench`, the other library runs instead.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import peers
from common import arguments, encoder, generated, scrambled, with_labels
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import likewise
from likewise import models

# Each case makes its table, and gives the work to be timed. That gives a quality from 0 to 1.


def label(rows, peer, labels=1000, change=lambda table, truth, rng: (table, {}), **shape):
    (table, truth), labels = generated(rows, **shape), min(labels, rows // 2)
    if peer:
        return lambda: np.mean((peers.spreading(table, truth[:labels])[0] == truth)[labels:])
    table, options = change(with_labels(table, truth, slice(labels)), truth, np.random.default_rng(1))
    return lambda: np.mean((likewise.label(table, "target", **options).labels == truth)[labels:])


def with_large_category(table, truth, rng):
    return table.assign(shop=rng.integers(len(table) // 5, size=len(table))), {"kinds": {"shop": "category"}}


def with_long_text(table, truth, rng):
    words = np.array([f"w{at}x" for at in range(30_000)], object)
    drawn = (
        rng.zipf(1.2, (len(table), 500)) + 50 * pd.factorize(truth)[0][:, None] * (rng.random(500) < 0.02)
    ) % 30_000
    return table.assign(story=[" ".join(story) for story in words[drawn]]), {}


def with_links(table, truth, rng):
    by_class, first = np.lexsort((rng.random(len(truth)), truth)), rng.integers(len(table), size=25 * len(table))
    second = (first + rng.integers(1, len(table) // 20, size=len(first))) % len(table)
    links = pd.DataFrame({"a": by_class[first], "b": by_class[second]})
    return table.assign(id=np.arange(len(table))), {"id": "id", "links": links}


def classify(ours, theirs, rows, peer):
    (table, truth), half = generated(rows), rows // 2
    model = make_pipeline(encoder(), theirs) if peer else ours
    return lambda: model.fit(table[:half], truth[:half]).score(table[half:], truth[half:])


def pick(rows, peer):
    table = with_labels(*generated(rows), slice(100))
    return lambda: len(likewise.pick(table, 20, "target").rows)


def audit(rows, peer):
    table, truth = generated(rows)
    shown = np.where(np.arange(rows) % 10, truth, np.roll(truth, 1))

    def work():
        suspicion = (
            peers.cleanlab(table, shown)[0] if peer else likewise.audit(with_labels(table, shown), "target").suspicion
        )
        return (shown != truth)[np.argsort(-np.asarray(suspicion))[: (shown != truth).sum()]].mean()

    return work


def spared(found, table, damaged):
    """The share of the numbers' squared error that is gone."""
    numbers = table.select_dtypes("number")
    before, after = (((one[numbers.columns] - numbers) ** 2).sum().sum() for one in (damaged, found))
    return 1 - after / before


def impute(rows, peer):
    table = generated(rows)[0]
    gapped = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)
    fill, plain = (
        partial(peers.imputed, "IterativeImputer") if peer else lambda one: likewise.impute(one).table,
        peers.by_median(gapped),
    )
    return lambda: spared(fill(gapped), table, plain)


def clean(rows, peer):
    table = generated(rows)[0]
    dirty = scrambled(table, 0.05, np.random.default_rng(1))
    return lambda: spared(likewise.clean(dirty).repaired, table, dirty)


def stream(rows, peer):
    table, truth = generated(rows)
    model = peers.RiverForest() if peer else models.StreamClassifier()
    return lambda: np.mean(peers.prequential(model, table.select_dtypes("number"), truth) == truth[50:])


# Each with its usual rows, and whether it has a peer.
CASES = {
    "label": (label, 100_000, True),
    "kaog": (partial(classify, models.KAOGClassifier(), KNeighborsClassifier(n_jobs=-1)), 100_000, True),
    "abdg": (partial(classify, models.AbDGClassifier(), RandomForestClassifier(n_jobs=-1)), 200_000, True),
    "pick": (pick, 100_000, False),
    "audit": (audit, 50_000, True),
    "impute": (impute, 20_000, True),
    "clean": (clean, 20_000, False),
    "stream": (stream, 10_000, True),
    "many-labels": (partial(label, labels=50_000), 100_000, False),
    "many-columns": (partial(label, numbers=4990), 10_000, False),
    "many-classes": (partial(label, labels=5000, classes=500), 50_000, False),
    "large-category": (partial(label, change=with_large_category), 500_000, False),
    "long-text": (partial(label, change=with_long_text), 20_000, False),
    "many-links": (partial(label, change=with_links), 200_000, False),
}


def measured(name: str, rows: int, peer: bool) -> str:
    case = CASES[name][0]
    case(600, peer)()
    work = case(rows, peer)
    started = time.perf_counter()
    quality = work()
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{name:15} {rows:>10,} rows {seconds:7.1f} s {peak:5.2f} GB  " + f"quality {quality:.1%}" * (name != "pick")


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rows", type=int)
    parser.add_argument("--peer", action="store_true")
    args = parser.parse_args()
    for name in args.cases or CASES:
        _, rows, has_peer = CASES[name]
        if has_peer or not args.peer:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                print(fresh.submit(measured, name, args.rows or rows, args.peer).result(), flush=True)


if __name__ == "__main__":
    main()
