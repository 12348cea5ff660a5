"""`likewise impute` and `likewise clean`."""

from typing import TYPE_CHECKING, Annotated

import likewise
from likewise.catalog import REPAIR_METHODS
from likewise.cli.options import Files, Form, OutputFlags, Repeated, Seed, TableFlags, choice, option
from likewise.cli.running import run_job

if TYPE_CHECKING:
    from likewise.table.sheet import Sheet

UnusedTarget = Annotated[
    str | None, option("COL", "The labels' column: neither changed nor used as evidence.", "--target")
]
Only = Annotated[Repeated, option("COL", "Change this column alone. Repeats.", "--only")]
Method = Annotated[str, choice(REPAIR_METHODS, "--method")]


def impute(
    files: Files,
    flags: TableFlags,
    output: OutputFlags,
    target: UnusedTarget = None,
    only: Only = None,
    method: Method = "auto",
    form: Form = "default",
    seed: Seed = 0,
) -> None:
    """Fill the empty cells, and list each with its confidence and reason in a second file."""
    run_job(
        "impute",
        lambda sheet: likewise.impute(
            sheet, target, only=only, method=method, form=form, seed=seed, **flags.keywords()
        ),
        files,
        target,
        flags,
        output,
        beside=lambda _: ("changes",),
    )


def clean(
    files: Files,
    flags: TableFlags,
    output: OutputFlags,
    target: UnusedTarget = None,
    only: Only = None,
    apply: Annotated[bool, option(None, "Write the repaired table, and the changes beside it.", "--apply")] = False,
    method: Method = "auto",
    form: Form = "default",
    seed: Seed = 0,
) -> None:
    """List the cells that are probably wrong, each with a better value."""

    def beside(sheet: "Sheet") -> tuple[str, ...]:
        from likewise.jobs.repair import files_beside

        return files_beside(sheet, apply)

    run_job(
        "clean",
        lambda sheet: likewise.clean(
            sheet, target, only=only, apply=apply, method=method, form=form, seed=seed, **flags.keywords()
        ),
        files,
        target,
        flags,
        output,
        beside=beside,
    )
