"""The `likewise` program: its commands, and its exit status."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

import likewise
from likewise.cli import evaluate, label, model, repair, stream
from likewise.cli.options import with_flags
from likewise.errors import InputError

# In the order that the help lists them.
COMMANDS: list[Callable[..., None]] = [
    label.label,
    label.pick,
    label.serve,
    label.audit,
    repair.impute,
    repair.clean,
    model.train,
    model.predict,
    model.rules,
    stream.stream,
    evaluate.evaluate,
    evaluate.columns,
    evaluate.demo,
]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _command in COMMANDS:
    app.command()(with_flags(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"likewise {likewise.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Fill in labels, find wrong ones and repair cells in tables with few labels and some dirt."""


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0, with 2 for what the user can mend, and with 1 otherwise."""
    try:
        app(arguments, prog_name="likewise")
    except InputError as error:
        _stop(str(error), 2)
    except MemoryError:
        _stop("This machine ran out of memory. Leave out columns with --ignore, or use --cluster.", 2)
    except SystemExit as leaving:
        if leaving.code == 130:  # how Typer reports Ctrl-C
            _stop("Interrupted. No file was left half written.", 1)
        raise


def _stop(message: str, status: int) -> None:
    from likewise.report.summary import printable

    print(f"likewise: {printable(message)}", file=sys.stderr)
    sys.exit(status)
