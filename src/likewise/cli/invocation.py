"""The steps that commands share: reach the cluster, check the output, open the table, write, and show the summary."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import likewise
from likewise import progress
from likewise.errors import InputError
from likewise.report.summary import Summary, printable
from likewise.words import listed

DASK_SETTINGS = {
    "dataframe.convert-string": False,
    # A fitted model travels in the task graph, where the scheduler can hand it out again if a worker dies.
    "distributed.admin.large-graph-warning-threshold": "4GB",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask has glibc hand every freed array back to the system, and a worker then spends a third of its time on pages.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32_000_000,
    "distributed.comm.timeouts.connect": "10s",
}


@dataclass(frozen=True)
class Invocation:
    """A command as the user gave it. `options` are the job's keywords."""

    command: str
    options: dict[str, Any]
    files: Sequence[str] = ()
    model: str = ""
    output: str | None = None
    force: bool = False
    json: bool = False
    quiet: bool = False
    cluster: str | None = None

    def run(
        self,
        job: Any = None,
        beside: Callable[[Any], Sequence[str]] = lambda _: (),
        wanted: str = "",
        word: str = "",
        target: str = "",
    ) -> None:
        """Run a job, by default the command's namesake, which writes a table and perhaps other files `beside` it.

        The default output is named after the command, or after another `word`. The job adds the results for a `target`.
        """
        check = self.check_folder if self.cluster and self.command != "pick" else self.check_table
        with self.progress_bar(), self.outputs(), self.connection():
            if self.output:
                check(self.output)
            table = self.open(wanted)
            path = self.output or str(table.default_output(word or self.command))
            paths = [path, *(table.output_beside(path, word) for word in beside(table))]
            for name in paths:
                check(name)
            if target and not self.cluster:
                from likewise.jobs.labelled import check_earlier_results

                check_earlier_results(table.cells, target)
            result = (job or getattr(likewise, self.command))(table, **self.options)
            progress.report("Writing", 0.9)
            notes = result.write(path, force=self.force)
            summary = result.summary
        self.show(summary, paths, notes)

    def open(self, wanted: str = "") -> Any:
        """The files as a sheet, or for the cluster to read. The target, or a `wanted` column, shows the header."""
        progress.report("Reading", 0.0)
        if self.cluster:
            from likewise.cluster.files import Files

            return Files(self.files)
        from likewise.table.opening import OPENING_OPTIONS, open_sheet

        hints = {name: self.options.get(name) for name in OPENING_OPTIONS}
        return open_sheet(self.files, wanted=wanted or self.options.get("target"), **hints)

    @property
    def inputs(self) -> list[Path]:
        """Every file that the command reads; - is standard input."""
        side_tables = *self.options.get("links", ()), *self.options.get("labels", ()), self.options.get("changes", "")
        classes = self.options.get("classes")
        names = *self.files, self.model, *side_tables, classes if isinstance(classes, str) else ""
        return [Path(name).expanduser() for name in names if name]

    def outputs(self) -> AbstractContextManager[object]:
        """The transaction of the command's outputs, from the first check to the last write."""
        from likewise.files.output import outputs

        return outputs(self.inputs, self.force)

    def check_table(self, path: str) -> None:
        from likewise.table.writing import check_table_output

        if path == "-" and self.json:
            raise InputError("--json and -o - would both use standard output. Write the table to a file with -o FILE.")
        check_table_output(path, self.inputs, self.force)

    def check_folder(self, path: str) -> None:
        from likewise.cluster.files import check_folder_output

        check_folder_output(Path(path), self.inputs, self.force)

    def connection(self) -> AbstractContextManager[None]:
        return connected(self.cluster) if self.cluster else nullcontext()

    @contextmanager
    def progress_bar(self) -> Iterator[None]:
        """Draw the jobs' progress on standard error, if a person is watching it and no table is printed there."""
        if self.quiet:
            with progress.unannounced():
                yield
            return
        if not sys.stderr.isatty() or (self.output == "-" and sys.stdout.isatty()):
            yield
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Starting", total=1)
            with progress.listening(lambda activity, done: bar.update(task, description=activity, completed=done)):
                yield

    def say(self, text: str) -> None:
        if not self.quiet and not self.json:
            print(printable(text), file=sys.stderr)

    def show(self, summary: Summary, written: Sequence[str] = (), notes: Sequence[str] = ()) -> None:
        """Print the summary, with the files that were written and the notes on writing them."""
        summary, files = replace(summary, notes=[*summary.notes, *notes]), [path for path in written if path != "-"]
        if self.json:
            print(json.dumps({**summary.json(), "written": files}, indent=2))
        self.say(summary.text() + (f"\n\nWrote {listed(files)}" if files else ""))


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Meanwhile Dask's work goes to the scheduler at `address`, or to one worker a core on this machine."""
    progress.report("Reaching the cluster", 0.0)
    try:
        import dask
        import distributed
    except ImportError as error:
        raise InputError("--cluster needs Dask. Install likewise with its extra: likewise[cluster].") from error

    with dask.config.set(DASK_SETTINGS), ExitStack() as stack:
        scheduler = address
        if address == "local":
            # Workers run whatever they are sent, so they listen on loopback alone, behind keys made for this run.
            cluster = distributed.LocalCluster(
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
                local_directory=stack.enter_context(TemporaryDirectory(prefix="likewise-", ignore_cleanup_errors=True)),
            )
            scheduler = stack.enter_context(cluster)
        try:
            stack.enter_context(distributed.Client(scheduler))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed, "
                "such as tcp://HOST:8786, or --cluster local."
            ) from error
        try:
            yield
        except distributed.KilledWorker as error:
            raise InputError(
                "Workers kept dying on the same part, most likely for lack of memory. "
                "Give them more, or cut the table into smaller parts."
            ) from error
