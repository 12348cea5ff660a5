"""`train`: a model for rows that come later."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from likewise import progress
from likewise.errors import InputError
from likewise.jobs.inputs import check_evidence, checked_seed, labels_of
from likewise.jobs.model import Model
from likewise.methods.classifier import calibration_folds
from likewise.methods.giveaway import giveaways
from likewise.methods.learners.kaog import Kaog
from likewise.methods.metrics import expected_accuracy, measured_accuracy
from likewise.methods.reach import Reach
from likewise.methods.rules.from_rows import rules_from_rows
from likewise.methods.trained import Trained
from likewise.methods.training import Classifier, Recipe, train_classifier
from likewise.methods.trust import Trust
from likewise.methods.validation import ENOUGH_HELD_OUT, FOLDS
from likewise.report.intake import intake_notes
from likewise.table.columns import take
from likewise.table.schema import Schema
from likewise.table.sheet import Sheet, Source, lies_in_parts
from likewise.table.table import Table, TableOptions, load_table
from likewise.table.target import Target


def train(
    table: Source | Sheet,
    target: str,
    *,
    method: str = "auto",
    form: str = "default",
    metric: str = "hvdm",
    shape: str = "complete",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Model:
    """Learn the `target` column from the labelled rows of a file or a frame.

    >>> import pandas as pd
    >>> model = train(pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1], "size": list("SSSLLL")}), "size")
    >>> model.predict(pd.DataFrame({"mass": [8.2]})).labels.tolist()
    ['L']
    """
    recipe = Recipe(method, form, metric, shape)
    if options.get("links") is not None:
        raise InputError("A model sees one row at a time, so it cannot use --links. Leave them out, or use `label`.")
    if lies_in_parts(table):
        from likewise.jobs.distributed.train import train_parts

        return train_parts(table, target, recipe, checked_seed(seed), options)
    source = load_table(table, target, **options)
    return Model(learn(source, recipe, checked_seed(seed)), tuple(intake_notes(source)), source.inputs)


def learn(source: Table, recipe: Recipe, seed: int) -> Trained:
    assert source.target
    labels, columns = labels_of(source, needed=True), source.columns
    check_evidence(source)
    progress.report("Learning from the labels", 0.1)
    folds = calibration_folds(labels, seed, FOLDS)
    classifier, trials = train_classifier(columns, labels, recipe, folds)
    progress.report("Drawing rules", 0.7)
    trained = Trained(
        schema=Schema(tuple(replace(one, strays=()) for one in source.schema.evidence), source.schema.conventions),
        target=source.target.name,
        id=source.id,
        classes=source.target.classes,
        class_values=_class_values(source.target),
        counts=labels.counts.tolist(),
        names=_vertex_names(source, classifier),
        tried={"+".join(trial.methods): float(trial.right.mean()) for trial in trials},
        giveaways=giveaways(columns, labels),
        accuracy=measured_accuracy(trials[0].right),
        classifier=classifier,
        trust=Trust.of(folds, trials[0].probabilities),
        reach=Reach.fit(take(columns, labels.known)),
        rules=rules_from_rows(columns, labels, seed),
    )
    unlabelled = np.flatnonzero(labels.codes < 0)
    if len(unlabelled) <= len(labels.known):
        return trained
    # A few labels may have been picked for being hard; the other rows show better what will come.
    some = np.random.default_rng(seed).permutation(unlabelled)[:ENOUGH_HELD_OUT]
    confidence = trained.verdict(take(columns, some)).confidence
    return replace(trained, accuracy=expected_accuracy(confidence.mean(), len(labels.known), len(some)))


def _class_values(target: Target) -> list[Any]:
    """The classes in the target's own type, if a saved model can hold that, and else in words."""
    values = target.values(np.arange(len(target.classes))).tolist()
    return values if all(isinstance(value, str | int | float) for value in values) else list(target.classes)


def _vertex_names(source: Table, classifier: Classifier) -> list[str]:
    voter = classifier.voters.get("kaog")
    if not isinstance(voter, Kaog):
        return []
    vertices, rows = np.unique(voter.vertex_of, return_index=True)
    return source.names(rows[vertices >= 0])
