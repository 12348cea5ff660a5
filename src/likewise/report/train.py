"""The summary of `train`."""

from collections.abc import Sequence
from dataclasses import asdict

from likewise.methods.metrics import MIN_LABELS
from likewise.models.trained import TrainedModel
from likewise.report.label import leakage_warnings, model_warnings
from likewise.report.summary import Summary
from likewise.words import counted, shortened


def train_summary(trained: TrainedModel, notes: Sequence[str]) -> Summary:
    labels, others = (
        sum(trained.counts),
        f" and {counted(trained.unlabelled, 'unlabelled row')}" * bool(trained.unlabelled),
    )
    learned = (
        f"Trained {trained.method} on {counted(labels, 'label')}{others}, "
        f"for the {len(trained.classes):,} classes of {shortened(trained.target, 40)}."
    )
    expected = f"Expected accuracy: {trained.accuracy}."
    if not trained.accuracy:
        expected = f"With fewer than {MIN_LABELS} labels, the accuracy cannot be estimated."
    return Summary(
        f"{learned} {expected}",
        [*model_warnings(trained.stack, trained.classes), *leakage_warnings(trained.leaking), _contents(trained)],
        notes,
        ["Label later rows with `likewise predict MODEL FILE`, and read the rules with `likewise rules MODEL`."],
        {
            "method": trained.method,
            "given": labels,
            "unlabelled": trained.unlabelled,
            "accuracy": trained.accuracy and asdict(trained.accuracy),
            "tried": {trained.method: trained.held_out_accuracy},
            "classes": dict(zip(trained.classes, trained.counts, strict=True)),
            "informative": trained.stack.discount.informative,
            "giveaways": trained.leaking,
            "columns": {field.name: str(field.kind) for field in trained.schema.fields},
            "holds": _contents(trained),
        },
    )


def _contents(trained: TrainedModel) -> str:
    """What someone who gets the file can learn from it."""
    if trained.method == "abdg":
        held = "The model's file holds the labelled rows' categories and words, and counts, but no rows."
    else:
        rows = "labelled and unlabelled rows" if trained.unlabelled else "labelled rows"
        held = (
            f"The model's file holds the labelled rows' categories and words, and the {rows} as numbers from which "
            "their cells can be worked out. Share it only as you would the table; --method abdg keeps only counts."
        )
    if not all(name.startswith("row ") for name in trained.example_names):  # as in format 1
        return f"{held} It has the labelled rows' ids, too."
    hashed = any(field.is_hashed(level) for field in trained.schema.fields for level in range(len(field.levels)))
    return (
        f"{held} It has no ids or ignored columns"
        + ", and the unlabelled rows' other values only as hashes" * hashed
        + "."
    )
