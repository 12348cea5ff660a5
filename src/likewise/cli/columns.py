"""`likewise columns`."""

import json
from typing import Annotated

from likewise.cli.options import Files, SummaryFlags, TableFlags, option
from likewise.cli.running import open_files, progress_bar


def columns(
    files: Files,
    flags: TableFlags,
    output: SummaryFlags,
    target: Annotated[str | None, option("COL", "The column that holds the labels.", "--target")] = None,
) -> None:
    """Show how the file is read, and what each column is taken for."""
    with progress_bar(output):
        from likewise.jobs.columns import describe_columns

        summary = describe_columns(open_files(files, target, flags), target, **flags.keywords())
    print(json.dumps(summary.json(), indent=2) if output.json else summary.text())
