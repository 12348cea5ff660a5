"""The memory of `likewise stream` as a pipe runs on: `python benchmarks/stream_memory.py [--rows N] [--method NAME]`.

The stream is drawn here, and does its best to make memory grow. Every row has a new id, four in five are never
answered, a category and the concept never stop changing, and the state is saved throughout.
Exits with 1 if the peak at the end is more than 10% above the peak after a tenth of the rows.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from threading import Thread
from typing import IO

import numpy as np
import psutil

BATCH = 1000
ALLOWED_GROWTH = 0.10


def feed(pipe: IO[bytes], rows: int) -> None:
    rng = np.random.default_rng(0)
    pipe.write(b"id,x,y,campaign,label\n")
    for start in range(0, rows, BATCH):
        at, (x, y) = np.arange(start, min(start + BATCH, rows)), rng.random((2, min(BATCH, rows - start)))
        labels = np.where((y < np.sin(x)) ^ (at // 20_000 % 2 == 1), "in", "out")
        labels[rng.random(len(at)) < 0.8] = ""
        lines = (f"r{n},{a:.4f},{b:.4f},c{n // 10},{label}\n" for n, a, b, label in zip(at, x, y, labels, strict=True))
        pipe.write("".join(lines).encode())
    pipe.flush()


def peaks(rows: int, options: list[str]) -> dict[int, float]:
    """The highest resident memory so far, in MB, after each tenth of the rows."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "likewise", "stream", "-", "--target", "label", "--id", "id", "--ask", "0.1"]
        command += ["--state", str(Path(folder) / "state"), "--quiet", *options]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdin and child.stdout
            Thread(target=feed, args=(child.stdin, rows), daemon=True).start()
            process, peak, found = psutil.Process(child.pid), 0, {}
            for row, _ in enumerate(child.stdout):
                if row % 200 == 0:
                    peak = max(peak, process.memory_info().rss)
                if row and row % (rows // 10) == 0:
                    found[row] = peak / 1e6
                    print(f"{row:>12,} rows {found[row]:8.1f} MB", flush=True)
                if row == rows:
                    break
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--chunk", default="50")
    args = parser.parse_args()
    first, *_, last = peaks(args.rows, ["--method", args.method, "--chunk", args.chunk]).values()
    print(f"growth {last / first - 1:.1%}")
    sys.exit(last > first * (1 + ALLOWED_GROWTH))


if __name__ == "__main__":
    main()
