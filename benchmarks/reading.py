"""How long likewise takes to read and type a large CSV file, beside pandas.read_csv.

    python benchmarks/reading.py [--rows 1000000] [--repeats 3]

The table is made up: 30 columns of measurements, counts, categories and dates, with some empty cells and a target.
Times are the best of the repeats. pandas may read on several cores, so the CPU time is given beside the clock's.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from likewise.table.opening import open_sheet
from likewise.table.table import load_table
from likewise.table.writing import write_table


def made_up(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)

    def drawn(values: list[str]) -> pd.Series:
        return pd.Series(values, dtype="str").take(random.integers(len(values), size=rows)).reset_index(drop=True)

    columns = {f"size{n}": random.normal(50, 10, rows).round(2) for n in range(14)}
    for values in list(columns.values())[:4]:
        values[random.random(rows) < 0.05] = np.nan
    columns |= {f"count{n}": random.poisson(10**n, rows) for n in range(5)}
    columns |= {f"colour{n}": drawn(["red", "green", "blue, dark", "café", ""]) for n in range(6)}
    columns |= {f"town{n}": drawn([f"Town {town}" for town in range(500)]) for n in range(3)}
    columns["day"] = drawn(list(pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")))
    columns["target"] = drawn(["yes", "no", *[""] * 18])
    return pd.DataFrame(columns)


def seconds(work: Callable[[], object], repeats: int) -> np.ndarray:
    times = []
    for _ in range(repeats):
        clock, processor = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - clock, time.process_time() - processor))
    return np.min(times, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        write_table(made_up(options.rows), path)
        print(f"{options.rows:,} rows, 30 columns, {path.stat().st_size / 1e6:.0f} MB")
        pandas = seconds(lambda: pd.read_csv(path), options.repeats)
        cells = seconds(lambda: open_sheet(path), options.repeats)
        typed = seconds(lambda: load_table(path, "target"), options.repeats)
    for name, times in {"pandas.read_csv": pandas, "likewise, cells": cells, "likewise, typed columns": typed}.items():
        print(f"{name:24} clock {times[0]:5.2f} s, CPU {times[1]:5.2f} s, {times[1] / pandas[1]:.1f} times pandas' CPU")


if __name__ == "__main__":
    main()
