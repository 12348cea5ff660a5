"""The summary of `train`."""

from collections.abc import Sequence
from dataclasses import asdict

from likewise.methods.metrics import FEWEST_LABELS
from likewise.methods.trained import Trained
from likewise.report.summary import Grid, Summary
from likewise.words import counted, listed, shortened


def training_summary(trained: Trained, notes: Sequence[str]) -> Summary:
    method, labels = next(iter(trained.tried)), sum(trained.counts)
    learned = (
        f"Trained {method} on {counted(labels, 'label')} in {shortened(trained.target, 40)}, "
        f"of {len(trained.classes):,} classes."
    )
    expected = f"Expected accuracy: {trained.accuracy}."
    if not trained.accuracy:
        expected = f"With fewer than {FEWEST_LABELS} labels, the accuracy cannot be estimated."
    lines = [[name, f"{share:.1%}", "chosen" * (name == method)] for name, share in trained.tried.items()]
    compared = [Grid(["method", "right on held-out rows", ""], lines)] if trained.accuracy and len(lines) > 1 else []
    return Summary(
        f"{learned} {expected}",
        [*compared, *model_warnings(trained), *_cautions(trained)],
        notes,
        ["Label later rows with `likewise predict MODEL FILE`, and read the rules with `likewise rules MODEL`."],
        {
            "method": method,
            "given": labels,
            "accuracy": trained.accuracy and asdict(trained.accuracy),
            "tried": trained.tried,
            "classes": dict(zip(trained.classes, trained.counts, strict=True)),
            "informative": trained.trust.informative,
            "giveaways": list(trained.giveaways),
            "columns": {field.name: str(field.kind) for field in trained.schema.fields},
        },
    )


def model_warnings(trained: Trained) -> list[str]:
    """What holds for every prediction of this model."""
    if trained.trust.informative:
        return []
    commonest = shortened(trained.classes[list(trained.counts).index(max(trained.counts))], 40)
    return [
        f"On held-out rows the model does no better than always guessing the commonest class, {commonest} "
        f"({trained.trust.commonest:.0%}). Treat its labels as guesses."
    ]


def _cautions(trained: Trained) -> list[str]:
    cautions = []
    if trained.giveaways:
        cautions.append(
            f"The class is given away by {listed(map(shortened, trained.giveaways))}. If that is a copy of the answer "
            "which later rows will lack, leave it out with --ignore."
        )
    if trained.kaog:
        cautions.append(
            "The model holds the labelled rows, so share it only as you would the table. --method abdg keeps counts."
        )
    return cautions
