"""`likewise audit`."""

from typing import Annotated

import likewise
from likewise.catalog import AUDIT_METHODS
from likewise.cli.options import Files, Graph, OutputFlags, Seed, TableFlags, Target, choice
from likewise.cli.running import run_job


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
