"""The classes' names as an expert for a stream of text: the nearest name, mixed with the model's probabilities.

Hedge chooses the mixture, so that names decide until the model has learned better, and poor ones soon count nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from likewise.arrays import Array
from likewise.features.content import name_cosines
from likewise.files.codec import INLINE, stored
from likewise.methods.online.classifier import LABEL_DISCOUNT, updated_loss, weighted_average
from likewise.table.columns import Column
from likewise.table.target import Target

# The names' share in each mixture.
SHARES = np.linspace(0, 1, 6)[:, None, None]
# A softmax of so many times the cosine is about as sure as the nearest name is right.
SHARPNESS = 15.0


@stored(loss=INLINE)
@dataclass(eq=False)
class NameMixture:
    """Each mixture's discounted Brier `loss`. It starts in favour of the names."""

    loss: Array = field(default_factory=lambda: 2 * (1 - SHARES.ravel()))

    def predict_proba(self, by_model: Array, by_names: Array) -> Array:
        return weighted_average(_mixtures(by_model, by_names), self.loss, learning_rate=1)

    def learn(self, by_model: Array, by_names: Array, codes: Array) -> None:
        target = Target.numbered(codes[codes >= 0], by_names.shape[1])
        self.loss = updated_loss(self.loss, _mixtures(by_model, by_names)[:, codes >= 0], target, LABEL_DISCOUNT)


def name_probabilities(columns: Sequence[Column], meanings: Sequence[str]) -> Array | None:
    """Rows × classes. None unless some text has an encoder and some class a meaning."""
    cosines = name_cosines(columns, meanings)
    return None if cosines is None else np.asarray(softmax(np.nan_to_num(SHARPNESS * cosines, nan=-np.inf), axis=1))


def _mixtures(by_model: Array, by_names: Array) -> Array:
    """A model that has learned nothing has no classes, and then spreads its share evenly."""
    classes = by_names.shape[1]
    padded = np.pad(by_model, ((0, 0), (0, classes - by_model.shape[1])))
    padded += (1 - padded.sum(axis=1, keepdims=True)).clip(0) / classes
    return np.asarray((1 - SHARES) * padded + SHARES * by_names)
