"""The semi-supervised K-associated graph as an estimator."""

from typing import Any

from likewise.methods.base import Setting
from likewise.models.transductive import TransductiveEstimator


class KAOGSS(TransductiveEstimator):
    """Labels spread over the K-associated graph of all rows, in which no link joins two different labels.

    >>> X = [[0.0], [0.1], [0.2], [0.3], [5.0], [5.1], [5.2], [5.3]]
    >>> KAOGSS().fit(X, [0, -1, -1, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    def __init__(self, *, form: str = "default", random_state: Any = 0) -> None:
        self.form, self.random_state = form, random_state

    def _setting(self) -> Setting:
        return Setting("kaogss", self.form)
