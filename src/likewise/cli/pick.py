"""`likewise pick`."""

from typing import Annotated, Any

import likewise
from likewise.catalog import PICK_STRATEGIES
from likewise.cli.cluster import Cluster, run_on_cluster
from likewise.cli.options import Files, Graph, OutputFlags, Seed, TableFlags, choice, option
from likewise.cli.running import run_job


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
