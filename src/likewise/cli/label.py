"""`likewise label` and `likewise demo`."""

from typing import Annotated, Any

import likewise
from likewise.catalog import LABEL_METHODS
from likewise.cli.cluster import Cluster, run_on_cluster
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
)
from likewise.cli.running import progress_bar, run_job, show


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


def demo(output: SummaryFlags, seed: Seed = 0) -> None:
    """Label a real table with most of its labels hidden, and score the result."""
    with progress_bar(output):
        from likewise.jobs.demo import run_demo

        summary = run_demo(seed)
    show(summary, output)
