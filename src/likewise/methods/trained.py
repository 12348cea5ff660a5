"""All that `train` learns, which is all that a saved model holds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.files.codec import decode, encode
from likewise.graphs.attribute import AttributeGraph
from likewise.methods.learners.abdg import Abdg
from likewise.methods.learners.kaog import Kaog
from likewise.methods.metrics import Accuracy
from likewise.methods.reach import Reach
from likewise.methods.rules.rule import RuleList
from likewise.methods.training import Classifier, blank_rows
from likewise.methods.trust import Trust, evened
from likewise.table.columns import Column
from likewise.table.schema import Schema


@dataclass(frozen=True, eq=False)
class Verdict:
    """For each row: its likeliest class, and the column that lies far outside the labelled rows' range, or -1."""

    probabilities: Array
    codes: Array
    confidence: Array
    blank: Array
    remote: Array

    def take(self, rows: Array | slice) -> "Verdict":
        return Verdict(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Trained:
    """`classes` are in words and `class_values` in the target's own type; `counts` are the labels of each.

    `tried` has each candidate's held-out accuracy, the chosen one first. `names` are those of KAOG's vertices.
    """

    schema: Schema
    target: str
    id: str | None
    classes: Sequence[str]
    class_values: Sequence[Any]
    counts: Sequence[int]
    names: Sequence[str]
    tried: dict[str, float]
    giveaways: Sequence[str]
    accuracy: Accuracy | None
    classifier: Classifier
    trust: Trust
    reach: Reach
    rules: RuleList

    @property
    def kaog(self) -> Kaog | None:
        voter = self.classifier.voters.get("kaog")
        return voter if isinstance(voter, Kaog) else None

    @property
    def graph(self) -> AttributeGraph | None:
        voter = self.classifier.voters.get("abdg")
        return voter.graphs[0] if isinstance(voter, Abdg) else None

    def verdict(self, columns: Sequence[Column]) -> Verdict:
        """On any block of rows. A row's verdict does not depend on the other rows."""
        chances, blank = self.classifier.probabilities(columns), blank_rows(columns)
        familiarity, remote = self.reach.familiarity(columns)
        best = chances.max(axis=1)
        confidence = np.where(blank, best, self.trust.confidence(best, familiarity))
        remote = np.where(familiarity < 1, remote, -1)
        return Verdict(evened(chances, confidence), chances.argmax(axis=1), confidence, blank, remote)

    def to_json(self) -> dict[str, Any]:
        whole = {name: getattr(self, name).to_json() for name in ("classifier", "rules")} | {
            "schema": encode(self.schema)
        }
        plain = {"accuracy": self.accuracy and asdict(self.accuracy), "trust": asdict(self.trust)}
        return vars(self) | whole | plain | {"reach": vars(self.reach)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Trained":
        parts: dict[str, Any] = {
            "schema": decode(Schema, saved["schema"]),
            "classifier": Classifier.from_json(saved["classifier"]),
            "rules": RuleList.from_json(saved["rules"]),
            "accuracy": saved["accuracy"] and Accuracy(**saved["accuracy"]),
            "trust": Trust(**saved["trust"]),
            "reach": Reach(**saved["reach"]),
        }
        trained = cls(**saved | parts)
        # Parts that do not fit together fail here, and not in the middle of a prediction.
        nothing = trained.schema.read(
            pd.DataFrame(columns=[field.name for field in trained.schema.evidence], dtype="str")
        )
        if trained.verdict(nothing).probabilities.shape[1] != len(trained.classes):
            raise ValueError("The classes do not match the classifier.")
        return trained
