"""Sentences on what the random checks measure and promise."""

import numpy as np

from likewise.methods.assessment import Assessment
from likewise.methods.checks import Checks
from likewise.methods.metrics import MIN_LABELS, Accuracy
from likewise.methods.promise import Promise
from likewise.words import counted


def check_remarks(found: Assessment, in_page: bool) -> list[str]:
    checks, remarks = found.checks, []
    if checks and found.unlabelled.rows and len(checks.codes) + checks.skipped:
        remarks.append(_measurement(checks, found.measured))
    if checks and found.unlabelled.rows and checks.promise:
        remarks.append(_promise(checks.promise, in_page))
    return remarks


def _measurement(checks: Checks, measured: Accuracy | None) -> str:
    answered = counted(len(checks.codes), "check")
    counts = f"Blind to the answers, the model had {checks.right.sum():,} of {answered} right"
    if not measured:
        return f"{counts}. It takes {MIN_LABELS} to measure the accuracy."
    skipped = f" The low end takes {counted(checks.skipped, 'skipped check')} for wrong." * bool(checks.skipped)
    return f"{counts}, so the measured accuracy is {measured}.{skipped}"


def _promise(promise: Promise, in_page: bool) -> str:
    wanted, more = f"{100 * promise.precision:g}%", promise.more_needed
    checks = counted(promise.checks, "check") + f" ({promise.skipped:,} skipped, and taken for wrong)" * bool(
        promise.skipped
    )
    if np.isfinite(promise.threshold):
        return f"By {checks}, at least {wanted} of the filled labels are right, with 90% confidence."
    nothing = f"No row was filled: a promise that {wanted} are right"
    if more is None:
        better = "More labels" if in_page else "Labelling the rows that `likewise pick` chooses"
        return f"{nothing} is out of reach: too many of {checks} were wrong. {better} may help, or a lower --precision."
    how = "" if in_page else f" Answer those of `likewise pick --check -n {more}`, and pass all your files as --labels."
    if not promise.checks:
        return f"{nothing} needs at least {counted(more, 'random check')}.{how}"
    return f"{nothing} needs about {counted(more, 'more check')}, after {checks}.{how}"
