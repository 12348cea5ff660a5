"""`likewise stream`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from likewise.catalog import STREAM_METHODS
from likewise.cli.options import ColumnFlags, OutputFlags, Seed, Target, choice, option
from likewise.cli.running import progress_bar, show
from likewise.errors import InputError

_ASK = "Mark this share of the unlabelled rows to be labelled. A later line with the same --id is the answer."
_CHUNK = "Learn after every so many rows; 25 unless the state says otherwise."


def stream(
    files: Annotated[list[str], typer.Argument(metavar="FILE...|-", help="CSV or JSON Lines; - is standard input.")],
    target: Target,
    flags: ColumnFlags,
    output: OutputFlags,
    method: Annotated[str | None, choice(STREAM_METHODS, "--method")] = None,
    ask: Annotated[float | None, option("SHARE", _ASK)] = None,
    state: Annotated[Path | None, option("FILE", "Save the model here as it learns, and resume from it.")] = None,
    plot: Annotated[Path | None, option("FILE", "Draw the error over time: .png, .svg or .pdf.")] = None,
    chunk: Annotated[int | None, typer.Option(metavar="ROWS", min=1, max=10_000, help=_CHUNK)] = None,
    save_every: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="How often --state is saved.")] = 5.0,
    seed: Seed = 0,
) -> None:
    """Predict each row as it arrives and then learn from it, as the concept drifts."""
    if ask is not None and not 0 <= ask <= 1:
        raise InputError(f"--ask is a share from 0 to 1, such as 0.1 for a tenth of the rows, not {ask:g}.")
    paths, path = [Path(name).expanduser() for name in files], Path(output.path) if output.path else None
    piped = output.path == "-" or (path is None and (files[0] == "-" or (paths[0].exists() and not paths[0].is_file())))
    if piped and output.json:
        raise InputError("--json and the rows would both use standard output. Write the rows to a file with -o FILE.")

    with _stop_signals() as stop, progress_bar(replace(output, quiet=output.quiet or piped)):
        from likewise.jobs.stream.run import Run, check_side_outputs
        from likewise.jobs.stream.state import open_state
        from likewise.report.stream import stream_summary
        from likewise.table.opening import Hints

        options: dict[str, Any] = dict(flags.keywords())
        hints = Hints(target, **{name: options.pop(name, None) for name in ("sheet", "header", "sep", "encoding")})
        check_side_outputs(paths, path, state, plot, output.force)
        opened = open_state(state, target, method, chunk, **options)
        run = Run(opened, paths, hints, stop, path, output.force, state, save_every, _warn)
        report = run.run(ask, seed)
        if plot:
            from likewise.report.plots import plot_errors

            plot_errors(report.errors, report.target, plot)
    written = run.output if run.has_written else None, state, plot
    show(stream_summary(report), output, [str(one) for one in written if one and one.exists()])


def _warn(message: str) -> None:
    from likewise.report.summary import printable

    print(f"likewise: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """SIGTERM and Ctrl-C ask for a clean stop. A second Ctrl-C does not wait for it."""
    stop = threading.Event()

    def request(number: int, frame: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()

    numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
