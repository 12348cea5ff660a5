"""A stack from the classes' names, for labels that are too few to weigh learners or to calibrate by."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from likewise import progress
from likewise.features.content import text_encoder
from likewise.graphs.views import Views
from likewise.methods.base import Transduction
from likewise.methods.ensemble.calibration import Temperature
from likewise.methods.ensemble.stacking import Stack
from likewise.methods.learners.prototypes import LogPrototypeModel, PrototypeModel, Prototypes
from likewise.methods.validation import Folds, OutOfFold, Sample
from likewise.table.columns import strings_of
from likewise.table.target import Target

NAME = "names"
# Nothing shows how well the names fit the rows, so this share of each row's probability is spread evenly.
DOUBT = 0.2
# The whole stack, which a few labels mostly mislead, must get so many more of them right than the names do.
CLEAR_LEAD = 2

Fitted: TypeAlias = tuple[Stack, Transduction | None]


def goes_by_names(views: Views, target: Target) -> bool:
    """Every class without a label must have a name in words, and some text an encoder."""
    named = all(meaning or count for meaning, count in zip(target.meanings, target.counts, strict=True))
    return target.needs_names and named and text_encoder(views.columns) is not None


def names_or_stack(learners: Collection[str], sample: Sample, has_links: bool, fit: Callable[[], Fitted]) -> Fitted:
    """What `fit` gives, unless the names must do. Where there is more than text, the few labels choose."""
    views, target = sample.views, sample.target
    if not ("prototypes" in learners and goes_by_names(views, target)):
        return fit()
    if target.n_labelled_classes > 1 and (has_links or not all(map(strings_of, views.columns))):
        fitted, folds = fit(), Folds.of(target, views.seed)
        by_names, by_all = Prototypes().fit(views, target, folds), fitted[0].out_of_fold
        assert by_names and by_all
        if by_all.right.sum() >= np.sum(by_names.out_of_fold.argmax(axis=1) == folds.held_out.codes) + CLEAR_LEAD:
            return fitted
    return _zero_shot_stack(sample), None


def _zero_shot_stack(sample: Sample) -> Stack:
    """Its priors are the shares that it predicts."""
    views, target = sample.views, sample.target
    fit = Prototypes().fit(views, target, Folds(target, (target.known[:0],)))
    assert fit and isinstance(fit.model, PrototypeModel)
    uniform = np.full(target.n_classes, 1 / target.n_classes, np.float32)
    stack = Stack(
        {NAME: LogPrototypeModel(fit.model)},
        {NAME: np.ones(1, np.float32)},
        0 * uniform,
        uniform,
        views.space,
        Temperature(floor=DOUBT),
        out_of_fold=OutOfFold(target.known[:0], target.codes[:0], np.zeros((0, target.n_classes), np.float32)),
    )
    with progress.listening(None):
        return replace(stack, priors=stack.predict(views).probabilities.mean(axis=0))


def is_zero_shot(stack: Stack) -> bool:
    return NAME in stack.models
