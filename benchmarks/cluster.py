"""`label` on Parquet parts and two workers of 2 GB: `python benchmarks/cluster.py [--rows N] [--links N]`.

The time runs from the command's start to the last part written, reasons included. `--method` is passed on.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import arguments, generated, links_within_classes, with_labels
from distributed import LocalCluster

PART_ROWS, LABELS = 100_000, 1000


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--links", type=int, default=0, help="how many to generate")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "rows").mkdir()
        truths = []
        for at in range(args.rows // PART_ROWS):
            table, truth = generated(PART_ROWS, at)
            table = table.assign(id=at * PART_ROWS + table.index) if args.links else table
            with_labels(table, truth, slice(0 if at else LABELS)).to_parquet(folder / f"part.{at}.parquet")
            truths.append(pd.Categorical(truth))
        if args.links:
            codes = np.concatenate([truth.codes for truth in truths])
            links = links_within_classes(codes, args.links, np.random.default_rng(0))
            links.to_parquet(Path(scratch) / "links.parquet", row_group_size=10 * PART_ROWS)
        limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
        with LocalCluster(**limits, host="127.0.0.1", dashboard_address=None, local_directory=scratch) as cluster:
            options = ["--target", "target", "--method", args.method, "--cluster", cluster.scheduler_address, "--json"]
            options += ["--id", "id", "--links", "links.parquet"] * bool(args.links)
            workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
            started, peaks = time.perf_counter(), np.zeros(3)
            with psutil.Popen(
                [sys.executable, "-m", "likewise", "label", folder, *options], cwd=scratch, stdout=subprocess.PIPE
            ) as run:
                while run.poll() is None:
                    peaks = np.maximum(peaks, [process.memory_info().rss / 1e9 for process in (run, *workers)])
                    time.sleep(0.1)
                summary, seconds = json.load(run.stdout), time.perf_counter() - started
        parts = sorted((Path(scratch) / "rows.label.parquet").iterdir())
        found = (pd.read_parquet(part, columns=["target_filled"])["target_filled"].to_numpy() for part in parts)
        accuracy = np.mean([np.mean(labels == np.asarray(truth)) for labels, truth in zip(found, truths, strict=True)])
    print(summary["headline"])
    print(f"{seconds:.0f} s; accuracy {accuracy:.1%}; peak GB: command {peaks[0]:.2f}, a worker {peaks[1:].max():.2f}")


if __name__ == "__main__":
    main()
