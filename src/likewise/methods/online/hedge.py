"""Hedge, the exponentially weighted average of experts (Freund and Schapire, 1997), on a discounted Brier loss.

The experts' probabilities are an array of experts × rows × classes.
"""

import numpy as np

from likewise.arrays import Array
from likewise.table.target import Target

# An expert whose loss is 7 higher counts 1/e as much.
LEARNING_RATE = 0.15
# Losses shrink to this fraction in every FORGETTING_ROWS rows, so that an expert can recover after a drift.
FORGETTING_FACTOR, FORGETTING_ROWS = 0.8, 50
DISCOUNT = FORGETTING_FACTOR ** (1 / FORGETTING_ROWS)


def weighted_average(probabilities: Array, loss: Array, learning_rate: float = LEARNING_RATE) -> Array:
    """Rows × classes: the experts weighted by softmax(-learning_rate · loss)."""
    weights = np.exp(learning_rate * (loss.min() - loss))
    return np.asarray((weights[:, None, None] / weights.sum() * probabilities).sum(axis=0))


def updated_loss(loss: Array, probabilities: Array, target: Target, discount: float = DISCOUNT) -> Array:
    """The loss, discounted for each row of a chunk, plus the Brier loss of `probabilities` for its labelled rows."""
    errors = probabilities - target.one_hot(target.known)
    return np.asarray(discount ** len(target.codes) * loss + np.einsum("erc,erc->e", errors, errors))
