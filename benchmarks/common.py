"""What the benchmarks share: public tables, a generated one, and the preparation that other libraries need."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

TABLES = "annealing credit ctg dermatology horse krvskp mushroom pendigits pima segment soybean spambase voting wdbc"
MAX_ROWS = 3000


def arguments(about: str, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    if data:
        parser.add_argument("data", type=Path, help="a folder laid out as docs/benchmarks.md says")
    return parser


def public(data: Path, name: str, most: int | None = None, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's columns and its classes, shuffled and cut to at most so many rows."""
    table = pd.read_parquet(data / "tables" / f"{name}.parquet").sample(frac=1, random_state=seed)[:most]
    table = table.astype({name: "str" for name, dtype in table.dtypes.items() if dtype == "string"})
    return table.drop(columns="target").reset_index(drop=True), table["target"].to_numpy(str)


def generated(rows: int, seed: int = 0, numbers: int = 20, classes: int = 10) -> tuple[pd.DataFrame, np.ndarray]:
    """Three overlapping clumps a class in six dimensions, seen through noisy numbers and ten categories."""
    design, rng = np.random.default_rng(classes), np.random.default_rng(seed)
    clump = rng.integers(3 * classes, size=rows)
    place = design.normal(scale=2.0, size=(3 * classes, 6))[clump] + rng.normal(size=(rows, 6))
    measured = np.arcsinh(place @ design.normal(size=(6, numbers))) + rng.normal(scale=0.3, size=(rows, numbers))
    words = pd.array(["north", "east", "south", "west", "up", "down"], "str")
    chosen = {f"kind{at}": words[(place @ design.normal(size=(6, 6))).argmax(axis=1)] for at in range(10)}
    table = pd.DataFrame(measured.round(3)).add_prefix("size").assign(**chosen)
    return table, np.array([f"c{at}" for at in range(classes)], object)[clump % classes]


def with_labels(table: pd.DataFrame, truth: np.ndarray, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
    labels = np.full(len(truth), None, object)
    labels[rows] = truth[rows]
    return table.assign(target=pd.array(labels, "str"))


def links_within_classes(truth: np.ndarray, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Pairs of rows' numbers, three in four of them within a class if there are ten."""
    by_class, first = np.lexsort((rng.random(len(truth)), truth)), rng.integers(len(truth), size=count)
    second = (first + rng.integers(1, len(truth) // 20, size=count)) % len(truth)
    return pd.DataFrame({"a": by_class[first], "b": by_class[second]})


def encoder():
    """Standard scores and one-hot categories, with the median for an empty number."""
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )


def mislabelled(truth: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A share of the rows get the label of a random row of another class."""
    labels = truth.copy()
    for row in rng.choice(len(truth), round(share * len(truth)), replace=False):
        labels[row] = rng.choice(truth[truth != truth[row]])
    return labels


def scrambled(table: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    """A share of the filled cells get any value in their column's range."""
    changed = {}
    for name, cells in table.items():
        if pd.api.types.is_float_dtype(cells) and cells.nunique() > 6:
            drawn = rng.uniform(cells.min(), cells.max(), len(cells)).round(0 if (cells.dropna() % 1 == 0).all() else 3)
        else:
            drawn = rng.choice(cells.dropna().unique(), len(cells))
        changed[name] = cells.mask((rng.random(len(cells)) < share) & cells.notna(), drawn)
    return pd.DataFrame(changed)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bands = np.minimum(10 * confidence, 9).astype(int)
    return np.abs(np.bincount(bands, confidence - right)).sum() / len(right)


def show(title: str, figures: pd.DataFrame) -> None:
    print(f"\n{title}\n{figures.round(1).to_string()}", flush=True)
