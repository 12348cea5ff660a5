"""The commands about labels: `label`, `pick`, `serve` and `audit`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import likewise
from likewise.catalog import AUDIT_METHODS, LABEL_METHODS, PICK_STRATEGIES
from likewise.cli.options import (
    Files,
    Form,
    Graph,
    MinConfidence,
    OutputFlags,
    Seed,
    SummaryFlags,
    TableFlags,
    Target,
    choice,
    option,
)
from likewise.cli.running import Cluster, open_files, progress_bar, run_job, run_on_cluster
from likewise.errors import InputError
from likewise.words import counted, listed


def label(
    files: Files,
    target: Target,
    flags: TableFlags,
    output: OutputFlags,
    method: Annotated[str, choice(LABEL_METHODS, "--method")] = "auto",
    form: Form = "default",
    graph: Graph = "auto",
    min_confidence: MinConfidence = 0.0,
    seed: Seed = 0,
    cluster: Cluster = None,
) -> None:
    """Fill in the missing labels, each with a confidence and a reason."""
    chosen: dict[str, Any] = {"method": method, "form": form, "graph": graph, "min_confidence": min_confidence}

    def job(table: Any) -> Any:
        return likewise.label(table, target, seed=seed, **chosen, **flags.keywords())

    if cluster:
        run_on_cluster("label", job, files, flags, output, cluster)
    else:
        run_job("label", job, files, target, flags, output)


def pick(
    files: Files,
    flags: TableFlags,
    output: OutputFlags,
    count: Annotated[int, option("N", "How many rows to choose.", "-n")] = 20,
    target: Annotated[str | None, option("COL", "The column for the labels; it need not exist.", "--target")] = None,
    strategy: Annotated[str, choice(PICK_STRATEGIES, "--strategy")] = "auto",
    graph: Graph = "auto",
    seed: Seed = 0,
    cluster: Cluster = None,
) -> None:
    """Choose the rows most worth labelling next; works with no labels at all."""

    def job(table: Any) -> Any:
        return likewise.pick(table, count, target, strategy, graph=graph, seed=seed, **flags.keywords())

    if cluster:
        run_on_cluster("pick", job, files, flags, output, cluster)
    else:
        run_job("pick", job, files, target, flags, output)


def serve(
    files: Files,
    target: Annotated[str, option("COL", "The column for the labels; it need not exist.", "--target")],
    flags: TableFlags,
    output: SummaryFlags,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is any free port.")] = 0,
    no_browser: Annotated[bool, option(None, "Only print the address.", "--no-browser")] = False,
    answers: Annotated[
        str | None, option("FILE", "Where answers are kept; NAME.answers.sqlite beside the table.", "--answers")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Label rows in your browser: likewise asks, you answer, and it fills in the rest."""
    if files[0] == "-" and not answers:
        raise InputError("Answers are kept beside the table, and standard input has no place. Add --answers FILE.")
    with progress_bar(output):
        from likewise.jobs.serve.session import Session
        from likewise.report.summary import printable
        from likewise.web.server import listen, run_server

        listener, sheet = listen(port), open_files(files, target, flags)
        beside = answers or sheet.paths[0].absolute().with_name(sheet.default_output("answers").stem + ".sqlite")
        session = Session(sheet, target, Path(beside), seed, flags.keywords())

    def say(text: str) -> None:
        if not output.quiet and not output.json:
            print(printable(text), file=sys.stderr)

    def announce(address: str) -> None:
        say(f"Answers are kept in {beside} ({len(session.history.answers()):,} so far). The table is never written.")
        if lost := session.history.unmatched:
            names = listed(event.name for event in lost)
            say(f"Kept, but matching no row of the table now: {counted(len(lost), 'answer')}, for {names}.")
        say("Open this address, and keep it to yourself. Ctrl-C stops the server.")
        print(json.dumps({"address": address, "answers": str(beside)}) if output.json else address, flush=True)

    run_server(session, listener, announce, browser=not no_browser)
    say(f"Stopped. To use the answers in any command, add --labels {beside}")


def audit(
    files: Files,
    target: Target,
    flags: TableFlags,
    output: OutputFlags,
    method: Annotated[str, choice(AUDIT_METHODS, "--method")] = "auto",
    graph: Graph = "auto",
    seed: Seed = 0,
) -> None:
    """List the labels that are probably wrong, each with a better one."""
    run_job(
        "audit",
        lambda sheet: likewise.audit(sheet, target, method=method, graph=graph, seed=seed, **flags.keywords()),
        files,
        target,
        flags,
        output,
    )
