"""The commands that report on a table: `evaluate`, `columns` and `demo`."""

import json
from typing import Annotated

import likewise
from likewise import progress
from likewise.catalog import LABEL_METHODS, PICK_STRATEGIES
from likewise.cli.options import (
    Files,
    Form,
    Graph,
    OutputFlags,
    Repeated,
    Seed,
    SummaryFlags,
    TableFlags,
    Target,
    option,
)
from likewise.cli.running import check_streams, input_paths, open_files, progress_bar, show

_METHOD = (
    f"A method to compare; the first also scores the strategies. Repeats. All by default: {', '.join(LABEL_METHODS)}."
)
_STRATEGY = f"A strategy to compare. Repeats. One of {', '.join(PICK_STRATEGIES)}."


def evaluate(
    files: Files,
    target: Target,
    flags: TableFlags,
    output: OutputFlags,
    method: Annotated[Repeated, option("NAME", _METHOD, "--method")] = None,
    strategy: Annotated[Repeated, option("NAME", _STRATEGY, "--strategy")] = None,
    budgets: Annotated[list[int] | None, option("N", "A number of labels to try. Repeats.", "--budget")] = None,
    repeats: Annotated[int, option("N", "How often to split the labels anew.", "--repeats")] = 3,
    one_vs_rest: Annotated[str | None, option("CLASS", "Tell this class from all the others.", "--one-vs-rest")] = None,
    graph: Graph = "auto",
    form: Form = "default",
    seed: Seed = 0,
) -> None:
    """Compare methods and picking strategies on your own table; writes scores and an HTML report."""
    with progress_bar(output):
        from likewise.jobs.evaluate import check_outputs, scores_and_report

        sheet = open_files(files, target, flags)
        path = output.path or str(sheet.default_output("evaluate"))
        check_streams(path, output)
        check_outputs(scores_and_report(sheet, path), input_paths(files, flags), output.force)
        result = likewise.evaluate(
            sheet,
            target,
            method=method,
            strategy=strategy,
            budgets=budgets,
            repeats=repeats,
            one_vs_rest=one_vs_rest,
            graph=graph,
            form=form,
            seed=seed,
            **flags.keywords(),
        )
        progress.report("Drawing the report", 0.9)
        notes = result.write(path, force=output.force)
    show(result.summary, output, result.paths(path), notes)


def demo(output: SummaryFlags, seed: Seed = 0) -> None:
    """Label a real table with most of its labels hidden, and score the result."""
    with progress_bar(output):
        from likewise.jobs.demo import run_demo

        summary = run_demo(seed)
    show(summary, output)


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
