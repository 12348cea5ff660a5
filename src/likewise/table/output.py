"""The one path by which a table is written."""

import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from likewise.files.atomic import check_output, replacing
from likewise.table.sheet import Sheet


def check_table_output(path: str | Path, inputs: Iterable[Path], force: bool) -> None:
    if str(path) != "-":
        check_output(Path(path), inputs, force)


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    like: Sheet | None = None,
    *,
    whole: bool = False,
    marks: pd.DataFrame | None = None,
) -> list[str]:
    if str(path) == "-":
        frame.to_csv(sys.stdout, index=False)
        return []
    with replacing(Path(path)) as temporary:
        if temporary.suffix == ".parquet":
            frame.to_parquet(temporary)
        else:
            frame.to_csv(temporary, index=False)
    return []
