"""`likewise train`, `likewise predict` and `likewise rules`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import likewise
from likewise.catalog import METRICS, SHAPES, TRAIN_METHODS
from likewise.cli.options import (
    Files,
    Form,
    MinConfidence,
    OutputFlags,
    ReadingFlags,
    Seed,
    SummaryFlags,
    TableFlags,
    Target,
    choice,
    option,
)
from likewise.cli.running import (
    Cluster,
    check_destination,
    default_output,
    input_paths,
    on_cluster,
    open_files,
    progress_bar,
    run_job,
    run_on_cluster,
    show,
)
from likewise.errors import InputError

ModelFile = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file that train wrote; for rules, also a stream's state.")
]


def train(
    files: Files,
    target: Target,
    flags: TableFlags,
    output: SummaryFlags,
    path: Annotated[str | None, option("MODEL", "Where to save the model.", "--output", "-o")] = None,
    force: Annotated[bool, option(None, "Replace an existing model.", "--force")] = False,
    method: Annotated[str, choice(TRAIN_METHODS, "--method")] = "auto",
    form: Form = "default",
    metric: Annotated[str, choice(METRICS, "--metric")] = "hvdm",
    shape: Annotated[str, choice(SHAPES, "--shape")] = "complete",
    seed: Seed = 0,
    cluster: Cluster = None,
) -> None:
    """Save a model that labels rows which come later."""
    from likewise.files.output import check_output

    if path == "-":
        raise InputError("A model is not text, so it cannot go to standard output. Give -o the name of a file.")
    if cluster:
        path = path or default_output(files, "train.likewise")
    with progress_bar(output), on_cluster(cluster, files) if cluster else nullcontext() as parts:
        if path:
            check_output(Path(path), input_paths(files, flags), force)
        sheet = parts or open_files(files, target, flags)
        path = path or str(sheet.default_output("train").with_suffix(".likewise"))
        check_output(Path(path), input_paths(files, flags), force)
        model = likewise.train(
            sheet, target, method=method, form=form, metric=metric, shape=shape, seed=seed, **flags.keywords()
        )
        model.save(path, force=force)
    show(model.summary, output, [path])


def predict(
    model: ModelFile,
    files: Files,
    flags: ReadingFlags,
    output: OutputFlags,
    id: Annotated[str | None, option("COL", "The column that names each row, if not the model's.", "--id")] = None,
    min_confidence: MinConfidence = 0.0,
    cluster: Cluster = None,
) -> None:
    """Label a table with a saved model, each row with a confidence and a reason."""
    loaded, options = likewise.load(model), flags.keywords()
    options["id"] = id

    def job(table: Any) -> Any:
        return loaded.predict(table, min_confidence=min_confidence, **options)

    if cluster:
        run_on_cluster("predict", job, files, flags, output, cluster)
        return
    if output.path:
        check_destination(output.path, [model], flags, output)
    run_job("predict", job, files, loaded.trained.schema.evidence[0].name, flags, output)


def rules(
    model: ModelFile,
    output: OutputFlags,
    plot: Annotated[str | None, option("FILE", "Draw the model's graph: .png, .svg or .pdf.", "--plot")] = None,
) -> None:
    """Print a saved model's rules, with their coverage and precision."""
    from likewise.jobs.saved_rules import saved_rules
    from likewise.report.summary import printable

    if output.path:
        check_destination(output.path, [model], ReadingFlags(), output)
    found = saved_rules(model)
    if plot:
        found.plot(plot, force=output.force)
    notes = found.write(output.path, force=output.force) if output.path else []
    written = [path for path in (output.path, plot) if path]
    if output.path or output.json:
        show(found.summary, output, written, notes)
    else:
        print(found.summary.text())
        if plot and not output.quiet:
            print(f"\nWrote {printable(plot)}", file=sys.stderr)
