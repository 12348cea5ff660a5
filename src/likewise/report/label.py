"""The summaries of `label` and `predict`, from counts that add up over a table's partitions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np

from likewise.arrays import Array
from likewise.methods.ensemble.stacking import Prediction, Stack
from likewise.methods.leakage import leaking_columns
from likewise.methods.metrics import MIN_LABELS, Accuracy, expected_accuracy
from likewise.models.trained import TrainedModel
from likewise.report.summary import Grid, Summary
from likewise.report.table import column_kinds, table_notes
from likewise.table.table import Table
from likewise.words import counted, listed, shortened

# The summary says how many filled labels have less confidence than this.
HIGH_CONFIDENCE = 0.9
EXAMPLES = 3


@dataclass(frozen=True)
class LabelCounts:
    """Of entities, but for `rows`. `given`, `filled` and the summed `confidence` of the filled are by class.

    `expected_right` sums the confidence of all the unlabelled, and `agreed` counts the given labels that the model
    repeats. `examples` name novel rows, and `out_of_range` the columns in which some lie far out.
    """

    rows: int
    entities: int
    labelled: int
    given: Array
    filled: Array
    confidence: Array
    expected_right: float
    doubtful: int
    novel: int
    unreached: int
    agreed: int
    examples: tuple[str, ...]
    out_of_range: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, given: Array, prediction: Prediction, min_confidence: float) -> Self:
        """`given` is each entity's class, or -1."""
        codes, confidence, classes = prediction.codes, prediction.confidence, prediction.probabilities.shape[1]
        unlabelled = given < 0
        filled, novel = unlabelled & (confidence >= min_confidence), np.flatnonzero(unlabelled & prediction.novel)
        return cls(
            len(table.entity),
            len(given),
            int((~unlabelled).sum()),
            np.bincount(given[~unlabelled], minlength=classes)[:classes],
            np.bincount(codes[filled], minlength=classes),
            np.bincount(codes[filled], confidence[filled], classes),
            float(confidence[unlabelled].sum(dtype=float)),
            int((confidence[filled] < HIGH_CONFIDENCE).sum()),
            len(novel),
            int((unlabelled & ~prediction.reached).sum()),
            int((codes == given).sum()),
            tuple(table.names(novel[np.argsort(prediction.familiarity[novel], kind="stable")[:EXAMPLES]])),
            tuple(table.columns[at].name for at in np.unique(prediction.out_of_range[novel]) if at >= 0),
        )

    def __add__(self, other: Self) -> Self:
        sums = type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))
        return replace(sums, examples=sums.examples[:EXAMPLES], out_of_range=tuple(dict.fromkeys(sums.out_of_range)))

    @property
    def all_filled(self) -> int:
        return int(self.filled.sum())

    @property
    def unlabelled(self) -> int:
        return self.entities - self.labelled

    @property
    def unfilled(self) -> int:
        return self.unlabelled - self.all_filled

    @property
    def mean_confidence(self) -> Array:
        return np.asarray(self.confidence / self.filled.clip(1))

    def facts(self) -> dict[str, Any]:
        """The keys that `label --json` and `predict --json` share."""
        filled = {"rows": self.rows, "given": self.labelled, "filled": self.all_filled, "unfilled": self.unfilled}
        return filled | {"unfamiliar": self.novel, "unreached": self.unreached}


def label_accuracy(counts: LabelCounts) -> Accuracy | None:
    """Over all the unlabelled rows."""
    return expected_accuracy(counts.expected_right / max(counts.unlabelled, 1), counts.labelled, counts.unlabelled)


def predict_accuracy(trained: TrainedModel, counts: LabelCounts) -> Accuracy | None:
    """Over the filled rows."""
    filled = counts.all_filled
    return expected_accuracy(counts.confidence.sum() / max(filled, 1), sum(trained.counts), filled)


def label_summary(table: Table, stack: Stack, counts: LabelCounts) -> Summary:
    """The `table` gives the columns and the classes, so a sample of it will do."""
    assert table.target
    classes, given, filled, means = table.target.classes, counts.given, counts.filled, counts.mean_confidence
    accuracy, leaking = label_accuracy(counts), leaking_columns(table.columns, table.target)
    lines = [
        [classes[at], f"{given[at]:,}", f"{filled[at]:,}", f"{means[at]:.0%}" if filled[at] else ""]
        for at in np.argsort(-(filled + given), kind="stable")
    ]
    warnings = [*model_warnings(stack, classes), *leakage_warnings(leaking), *_row_warnings(counts)]
    return Summary(
        _label_headline(shortened(table.target.name, 40), table.id, counts, accuracy),
        [Grid(["class", "given", "filled", "mean confidence"], lines), *warnings],
        table_notes(table),
        _advice(table.target.name, counts),
        {
            **counts.facts(),
            "entities": counts.entities,
            "accuracy": accuracy and asdict(accuracy),
            "classes": {name: {"given": int(given[at]), "filled": int(filled[at])} for at, name in enumerate(classes)},
            "informative": stack.discount.informative,
            "giveaways": leaking,
            "columns": column_kinds(table),
        },
    )


def predict_summary(trained: TrainedModel, counts: LabelCounts, notes: Sequence[str]) -> Summary:
    order = np.argsort(-counts.filled, kind="stable")[: np.count_nonzero(counts.filled)]
    lines = [[trained.classes[at], f"{counts.filled[at]:,}", f"{counts.mean_confidence[at]:.0%}"] for at in order]
    accuracy, agreement = (
        predict_accuracy(trained, counts),
        counts.agreed / counts.labelled if counts.labelled else None,
    )
    headline = f"Filled {counted(counts.all_filled, 'label')} in {shortened(trained.target, 40)}."
    headline += (f" Expected accuracy: {accuracy}." if accuracy else "") + _unfilled(counts)
    parts: list[str | Grid] = [Grid(["class", "filled", "mean confidence"], lines)] if lines else []
    if agreement is not None:
        parts.append(
            f"The table gives {counted(counts.labelled, 'label')}, kept as given; the model agrees with "
            f"{agreement:.1%}. To write the model's own for those rows, empty or rename that column."
        )
    facts = {
        **counts.facts(),
        "accuracy": accuracy and asdict(accuracy),
        "agreement": agreement,
        "classes": dict(zip(trained.classes, counts.filled.tolist(), strict=True)),
    }
    parts += [*_row_warnings(counts), *model_warnings(trained.stack, trained.classes)]
    return Summary(headline, parts, notes, facts=facts)


def _label_headline(target: str, id_name: str | None, counts: LabelCounts, accuracy: Accuracy | None) -> str:
    if not counts.unlabelled:
        return f"Every row already has a label in {target}, so there was nothing to fill."
    sentences = f"Filled {counted(counts.all_filled, 'label')} in {target}, from {counts.labelled:,} given."
    if counts.entities < counts.rows:
        sentences += f" The {counts.rows:,} rows hold {counts.entities:,} values of {id_name}, each with one label."
    sentences += _unfilled(counts)
    if not accuracy:
        return f"{sentences} With fewer than {MIN_LABELS} labels, the accuracy cannot be estimated."
    if counts.unfilled and counts.all_filled:
        kept = counts.confidence.sum() / counts.all_filled
        return f"{sentences} Expected accuracy: about {kept:.0%} of those filled, and {accuracy} had all been."
    return f"{sentences} Expected accuracy: {accuracy}."


def _unfilled(counts: LabelCounts) -> str:
    return f" {counted(counts.unfilled, 'row')} below the minimum confidence stayed unfilled." * bool(counts.unfilled)


def model_warnings(stack: Stack, classes: Sequence[str]) -> list[str]:
    """What holds for every prediction of this stack."""
    warning = (
        "On your labels, the columns do no better than always guessing the commonest class, "
        f"{shortened(classes[int(stack.priors.argmax())], 40)} ({stack.priors.max():.0%}). "
        "Treat the filled labels as guesses."
    )
    return [] if stack.discount.informative else [warning]


def leakage_warnings(columns: Sequence[str]) -> list[str]:
    warning = (
        f"{listed(map(shortened, columns))} {'each give' if len(columns) > 1 else 'gives'} the class away: alone it "
        "predicts nearly all your labels. If it is only a copy of the answer, leave it out with --ignore."
    )
    return [warning] if columns else []


def _row_warnings(counts: LabelCounts) -> list[str]:
    warnings = []
    if counts.novel:
        cause = "Their confidence is low, since they may belong to a class that has no label yet."
        if counts.out_of_range:
            columns = listed(shortened(name, 30) for name in counts.out_of_range)
            cause = f"Their confidence is low. Some lie far outside the training rows in {columns}. Check the units."
        warnings.append(
            f"Unlike any labelled row: {counted(counts.novel, 'row')}, such as {listed(counts.examples)}. {cause}"
        )
    if counts.unreached:
        warnings.append(
            f"Empty, or sharing nothing with any labelled row: {counted(counts.unreached, 'row')}. "
            "They got the commonest class, with its share as their confidence."
        )
    return warnings


def _advice(target: str, counts: LabelCounts) -> list[str]:
    if not counts.unlabelled:
        return ["To look for wrong labels, run `likewise audit`."]
    advice = []
    if counts.doubtful:
        advice.append(
            f"Confidence is under {HIGH_CONFIDENCE:.0%} for {counts.doubtful:,} of the filled labels. "
            f"Sort by {target}_confidence, type corrections into {target}, and run again on that file."
        )
    return [*advice, "For better results, label the rows that `likewise pick` chooses, or use `likewise serve`."]
