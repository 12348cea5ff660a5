"""Seeded tables with a known answer."""

import numpy as np
import pandas as pd

KINDS = np.array(["ant", "bee", "cat"])


def animals(rows=300, seed=0, spread=1.0):
    """Three classes that show in two numbers and two categories. The class is the column `kind`."""
    rng = np.random.default_rng(seed)
    code = rng.permutation(np.arange(rows) % 3)

    def mostly(words, share):
        return np.array(words)[np.where(rng.random(rows) < share, code, rng.integers(3, size=rows))]

    return pd.DataFrame(
        {
            "mass": (10 + 4 * code + spread * rng.normal(size=rows)).round(2),
            "legs": (30 - 5 * (code == 1) + 1.5 * spread * rng.normal(size=rows)).round(2),
            "colour": mostly(["red", "yellow", "grey"], 0.8),
            "home": mostly(["hill", "hive", "house"], 0.6),
            "kind": KINDS[code],
        }
    )


def keeping(table, count, target="kind"):
    """The table with only its first `count` labels."""
    return table.assign(**{target: table[target].where(np.arange(len(table)) < count)})


def named(table):
    return table.assign(name=[f"n{row}" for row in range(len(table))])


def links_within_classes(table, each=3, seed=0):
    """Links from each row of a `named` table to a few others of its class."""
    rng = np.random.default_rng(seed)
    groups = [np.repeat(names.to_numpy(), each) for _, names in table.groupby("kind")["name"]]
    return pd.DataFrame({"from": np.concatenate(groups), "to": np.concatenate([rng.permutation(g) for g in groups])})


def noise(rows=300, seed=0):
    """Columns that say nothing about `kind`."""
    table = animals(rows, seed)
    return table.assign(kind=np.random.default_rng(seed + 1).permutation(table["kind"]))


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def accuracy(found, truth):
    return float(np.mean(np.asarray(found, object) == np.asarray(truth, object)))
