"""The sizes beyond which a table is refused, before it can take long."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from likewise.errors import InputError
from likewise.words import shortened

MAX_COLUMNS = 20_000
MAX_CELL_BYTES = 1_000_000
# Enough rows to tell titles and names from data.
HEAD_ROWS = 200
# A stream's line is cut off here, so that input with no line ends cannot fill the memory.
MAX_LINE_CHARACTERS = 1 << 23
# While a file is read, its bytes, its text and its cells are held at once.
COPIES = 3
# Beyond its text a cell costs an offset, a typed value and a place in the evidence.
CELL_OVERHEAD = 24


def machine_memory() -> int:
    """What this process may use: the machine's memory, or less in a container or under `ulimit`."""
    limits = [psutil.virtual_memory().total, *_container_limits()]
    if sys.platform == "linux":  # other systems do not enforce these
        limits += [psutil.Process().rlimit(which)[0] for which in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return int(min(limit for limit in limits if limit > 0))


@cache
def _container_limits(root: Path = Path("/")) -> list[int]:
    """Those of the process's control group and of the groups above it, in cgroups v2 and v1."""
    limits, mount = [], root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[-1].lstrip("/"))
            for above in (group, *group.parents):
                for path in (mount / above / "memory.max", mount / "memory" / above / "memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):
                        limits.append(int(path.read_text()))
    return limits


def check_width(columns: int, name: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out, or keep related numbers as one list in a Parquet column."
        )


def check_memory(size: int, cells: int, name: str) -> None:
    """Refuse a table of `size` bytes and so many cells if this machine cannot hold it."""
    needed, present = COPIES * size + CELL_OVERHEAD * cells, machine_memory()
    if needed > present:
        raise InputError(
            f"{name} needs at least {needed / 1e9:,.2f} GB of memory, and there are {present / 1e9:,.2f} GB. "
            "Use fewer rows or columns, or for label, pick, train and predict, a folder of parts and --cluster."
        )


def check_cell_sizes(texts: pa.Array, column: str, first_row: int, name: str) -> None:
    """Refuse a column with an overlong cell. `first_row` is the number that the user knows its first row by."""
    if texts.nbytes <= MAX_CELL_BYTES:
        return
    sizes = np.asarray(pc.binary_length(texts).fill_null(0))
    if sizes.max() > MAX_CELL_BYTES:
        raise overlong_cell(f"Row {first_row + sizes.argmax()} of {name}, in column '{shortened(column)}',")


def overlong_cell(where: str) -> InputError:
    return InputError(
        f"{where} has a cell of more than {MAX_CELL_BYTES / 1e6:g} MB, which is the limit. "
        "Shorten it, or look for a stray quote that runs several rows together."
    )
