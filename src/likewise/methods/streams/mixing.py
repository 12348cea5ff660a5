"""Experts' votes (experts × rows × classes), mixed by their recent loss."""

import numpy as np

from likewise.arrays import Array
from likewise.table.target import Target

# Losses fade by a fifth in 50 rows, and an expert that is 7 worse counts 1/e as much.
FADING = 0.8 ** (1 / 50)
EAGERNESS = 0.15


def mixed(votes: Array, loss: Array, eagerness: float = EAGERNESS) -> Array:
    """Rows × classes: the votes weighed by softmax(-eagerness · loss)."""
    weights = np.exp(eagerness * (loss.min() - loss))
    return np.asarray((weights[:, None, None] / weights.sum() * votes).sum(axis=0))


def brier(votes: Array, labels: Target) -> Array:
    """Each expert's summed Brier loss, from its votes on the labelled rows."""
    errors = votes - labels.one_hot(labels.known)
    return np.asarray(np.einsum("erc,erc->e", errors, errors))


def charged(loss: Array, votes: Array, labels: Target) -> Array:
    """The losses after a chunk."""
    return np.asarray(FADING ** len(labels.codes) * loss + brier(votes, labels))
