"""A trained model, and its file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack, cast

import pandas as pd

from likewise.errors import InputError
from likewise.files.archive import damaged, load_archive, save_archive
from likewise.files.codec import decode, encode
from likewise.files.output import check_output
from likewise.graphs.views import Views
from likewise.jobs.base import Summarised, check_min_confidence
from likewise.jobs.labelled import Predicted
from likewise.jobs.rules import Rules
from likewise.methods.metrics import Accuracy
from likewise.models.trained import TrainedModel
from likewise.report.summary import Summary
from likewise.report.train import train_summary
from likewise.table.opening import Source, is_distributed
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions
from likewise.words import shortened

KIND = "model"


@dataclass(frozen=True, repr=False, eq=False)
class Model(Summarised):
    """What `train` returns and `load` reads. `notes` say how its table was taken, and `inputs` are its files."""

    trained: TrainedModel
    notes: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()

    @property
    def accuracy(self) -> Accuracy | None:
        """What to expect on later rows. None with under ten labels."""
        return self.trained.accuracy

    @property
    def method(self) -> str:
        return self.trained.method

    @property
    def summary(self) -> Summary:
        return train_summary(self.trained, self.notes)

    def predict(
        self, table: Source | Sheet, *, min_confidence: float = 0.0, **options: Unpack[TableOptions]
    ) -> Predicted:
        """Label a file or a frame that has the model's columns, in any order and among any others."""
        check_min_confidence(min_confidence)
        if is_distributed(table):
            from likewise.jobs.distributed import predict_distributed

            return cast(Predicted, predict_distributed(self.trained, table, min_confidence, options, self.inputs))
        return Predicted.of(self.trained, table, min_confidence, options, self.inputs)

    def rules(self) -> Rules:
        """A short ordered list of rules, with their coverage and their precision on held-out rows."""
        return Rules.of(self.trained, self.inputs)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """An existing file is replaced only with `force`, and an input never."""
        path = Path(path).expanduser()
        check_output(path, self.inputs, force)
        save_archive(path, KIND, encode(self.trained))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `likewise train` or `Model.save` wrote. Nothing in the file is run."""
    path = Path(path).expanduser()
    return model_of(path, *load_archive(path))


def model_of(path: Path, kind: str, content: dict[str, Any]) -> Model:
    if kind != KIND:
        raise InputError(f"{path} is not a model but a saved {shortened(str(kind))}. Make one with `likewise train`.")
    try:
        trained: TrainedModel = decode(TrainedModel, content)
        # Parts that do not fit together fail here, and not in the middle of a prediction.
        empty_row = pd.DataFrame(None, [0], [field.name for field in trained.schema.evidence], "str")
        if trained.stack.predict(Views(trained.schema.read(empty_row), 1)).probabilities.size != len(trained.classes):
            raise ValueError("The classes do not match the stack.")
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise damaged(path) from error
    return Model(trained, inputs=(path,))
