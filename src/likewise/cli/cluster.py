"""The commands' way onto a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from likewise import progress
from likewise.cli.options import OutputFlags, ReadingFlags, option
from likewise.cli.running import check_destination, input_paths, progress_bar, show

Cluster = Annotated[
    str | None,
    option("ADDRESS|local", "Run on a Dask cluster; FILE may then be a folder of Parquet or CSV parts.", "--cluster"),
]


@contextmanager
def on_cluster(address: str, files: Sequence[str]) -> Iterator[Any]:
    """The files as a table in parts, while the cluster is there to read them."""
    from likewise.cluster.connection import connected

    progress.report("Reaching the cluster", 0.0)
    with connected(address):
        from likewise.cluster.partitions import Files

        yield Files(files)


def default_output(files: Sequence[str], ending: str) -> str:
    return f"{Path(files[0]).resolve().name.split('.')[0] or 'table'}.{ending}"


def run_on_cluster(
    command: str,
    job: Callable[[Any], Any],
    files: Sequence[str],
    flags: ReadingFlags,
    output: OutputFlags,
    address: str,
) -> None:
    """What `run_job` does on one machine. The few rows of `pick` go to a file, and a whole table to a folder."""
    path = output.path or default_output(files, "pick.csv" if command == "pick" else f"{command}.parquet")
    with progress_bar(output), on_cluster(address, files) as table:
        from likewise.cluster.writing import check_folder_output

        if command == "pick":
            check_destination(path, files, flags, output)
        else:
            check_folder_output(Path(path), input_paths(files, flags), output.force)
        result = job(table)
        progress.report("Labelling and writing the parts" if command != "pick" else "Writing", 0.5)
        notes = result.write(path, force=output.force)
        summary = result.summary
    show(summary, output, [path], notes)
