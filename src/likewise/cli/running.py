"""The steps that commands share: check the output, open the table, draw progress, write, and show the summary."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from likewise import progress
from likewise.cli.options import OutputFlags, ReadingFlags, SummaryFlags, option
from likewise.errors import InputError

if TYPE_CHECKING:
    from likewise.jobs.result import Result
    from likewise.report.summary import Summary
    from likewise.table.sheet import Sheet


def run_job(
    command: str,
    job: Callable[["Sheet"], "Result"],
    files: Sequence[str],
    target: str | None,
    flags: ReadingFlags,
    output: OutputFlags,
    beside: Callable[["Sheet"], Sequence[str]] = lambda _: (),
) -> None:
    """Run a job that writes a table, and perhaps other files `beside` it."""
    with progress_bar(output):
        if output.path:
            check_destination(output.path, files, flags, output)
        sheet = open_files(files, target, flags)
        path = output.path or str(sheet.default_output(command))
        paths = [path, *(sheet.output_beside(path, word) for word in beside(sheet))]
        for name in paths:
            check_destination(name, files, flags, output)
        result = job(sheet)
        progress.report("Writing", 0.9)
        notes = result.write(path, force=output.force)
    show(result.summary, output, paths, notes)


def open_files(files: Sequence[str], target: str | None, flags: ReadingFlags) -> "Sheet":
    progress.report("Reading", 0.0)
    from likewise.table.opening import open_sheet

    header = flags.keywords().get("header")
    return open_sheet(files, wanted=target, sheet=flags.sheet, header=header, sep=flags.sep, encoding=flags.encoding)


def input_paths(files: Sequence[str], flags: ReadingFlags) -> list[Path]:
    """Every file that the command reads."""
    beside = [*(getattr(flags, "links", None) or ()), *(getattr(flags, "labels", None) or ())]
    return [Path(name) for name in (*files, *beside) if name != "-"]


def check_destination(path: str, files: Sequence[str], flags: ReadingFlags, output: OutputFlags) -> None:
    from likewise.table.writing import check_table_output

    check_streams(path, output)
    check_table_output(path, input_paths(files, flags), output.force)


def check_streams(path: str, output: OutputFlags) -> None:
    if path == "-" and output.json:
        raise InputError("--json and -o - would both use standard output. Write the table to a file with -o FILE.")


@contextmanager
def progress_bar(output: SummaryFlags) -> Iterator[None]:
    """Draw the jobs' progress on standard error, if a person is watching it."""
    if output.quiet or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=1)
        with progress.listening(lambda activity, done: bar.update(task, description=activity, completed=done)):
            yield


def show(summary: "Summary", output: SummaryFlags, written: Sequence[str] = (), notes: Sequence[str] = ()) -> None:
    """Print the summary, with the files that were written and the notes on writing them."""
    from likewise.report.summary import printable
    from likewise.words import listed

    summary = replace(summary, notes=[*summary.notes, *notes])
    files = [path for path in written if path != "-"]
    if output.json:
        print(json.dumps({**summary.json(), "written": files}, indent=2))
    elif not output.quiet:
        print(summary.text() + (printable(f"\n\nWrote {listed(files)}") if files else ""), file=sys.stderr)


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
