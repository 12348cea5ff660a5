"""Sentences on what the random checks measure and promise."""

import numpy as np

from likewise.methods.assessment import Assessment
from likewise.methods.checks import Checks
from likewise.methods.metrics import Accuracy
from likewise.methods.promise import Promise
from likewise.table.target import MIN_LABELS
from likewise.words import counted


def check_remarks(found: Assessment, in_page: bool) -> list[str]:
    checks, remarks = found.checks, []
    if checks and found.unlabelled.rows and len(checks.codes):
        remarks.append(_measurement(checks, found.measured, found.accuracy != found.measured))
    if checks and found.unlabelled.rows and checks.promise and not in_page:
        remarks.append(_promise(checks.promise, found.unlabelled.rows))
    return remarks


def _measurement(checks: Checks, measured: Accuracy | None, with_figure: bool) -> str:
    answered = counted(len(checks.codes), "check")
    counts = f"Blind to the answers, the model had {checks.right.sum():,} of {answered} right"
    if not measured:
        return f"{counts}. It takes {MIN_LABELS} to measure the accuracy."
    skipped = f" The low end takes {counted(checks.skipped, 'skipped check')} for wrong." * bool(checks.skipped)
    return counts + f", so the measured accuracy is {measured}" * with_figure + f".{skipped}"


def _promise(promise: Promise, rows: int) -> str:
    wanted, more = f"{100 * promise.precision:g}%", promise.more_needed
    skipped = f" ({promise.skipped:,} skipped, and taken for wrong)" * bool(promise.skipped)
    checks = counted(promise.checks, "check") + skipped
    if np.isfinite(promise.threshold):
        return f"By {checks}, at least {wanted} of the filled labels are right, with 90% confidence."
    nothing = f"No row was filled: a promise that {wanted} are right"
    if more is None:
        better = "Answering the skipped ones" if promise.skipped else "Labelling the rows that `likewise pick` chooses"
        return f"{nothing} is out of reach after {checks}. {better} may help, or a lower --precision."
    if more >= rows:
        return f"{nothing} needs more checks than there are rows left. Try a lower --precision."
    how = (
        " First answer any that are left in your files of checks. For more, give those files as --labels to "
        f"`likewise pick --check -n {more}`."
    )
    if not promise.checks:
        return f"{nothing} needs at least {counted(more, 'random check')}.{how}"
    return f"{nothing} needs about {counted(more, 'more check')}, after {checks}.{how}"
