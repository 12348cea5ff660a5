"""`train`: a model for rows that come later, and its file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack, cast

import pandas as pd

from likewise.catalog import TRAIN_METHODS, check_choice
from likewise.errors import InputError
from likewise.features.content import announce_encoding, text_encoder
from likewise.files.archive import damaged, load_archive, save_archive
from likewise.files.codec import decode, encode
from likewise.files.output import check_output, outputs
from likewise.graphs.views import Views
from likewise.jobs.base import Summarised, check_evidence, checked_seed, target_of, views_of
from likewise.jobs.filling import Filling
from likewise.jobs.labelled import Predicted
from likewise.jobs.rules import Rules
from likewise.methods.metrics import Accuracy
from likewise.methods.registry import Setting
from likewise.methods.validation import Sample
from likewise.report.summary import Summary
from likewise.report.table import table_notes
from likewise.report.train import train_summary
from likewise.table.encoding import NO_MODEL
from likewise.table.opening import Source, is_distributed
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions, load_table
from likewise.trained import TrainedModel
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
        self,
        table: Source | Sheet,
        *,
        min_confidence: float = 0.0,
        probabilities: bool = False,
        **options: Unpack[TableOptions],
    ) -> Predicted:
        """Label a file or a frame that has the model's columns, in any order and among any others."""
        filling = Filling(min_confidence, probabilities=probabilities)
        filling.check()
        if is_distributed(table):
            from likewise.jobs.distributed import predict_distributed

            return cast(Predicted, predict_distributed(self.trained, table, filling, options, self.inputs))
        return Predicted.of(self.trained, table, filling, options, self.inputs)

    def rules(self) -> Rules:
        """A short ordered list of rules, with their coverage and their precision on held-out rows."""
        return Rules.of(self.trained, self.inputs)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """An existing file is replaced only with `force`, and an input never."""
        path = Path(path).expanduser()
        check_output(path, self.inputs, force)
        with outputs(self.inputs, force):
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
    """Learn the `target` column of a file or a frame. `metric` is for kaog, and `shape` for abdg.

    >>> import pandas as pd
    >>> model = train(pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1], "size": list("SSSLLL")}), "size")
    >>> model.predict(pd.DataFrame({"mass": [8.2]})).labels.tolist()
    ['L']
    """
    check_choice("method", method, TRAIN_METHODS)
    learners = Setting(method, form).learners(columns=True, links=False, parameters={"metric": metric, "shape": shape})
    if options.get("links") is not None:
        raise InputError("A model sees one row at a time, so it cannot use --links. Leave them out, or use `label`.")
    if method != "auto":  # these read a text's words alone
        options["text_model"] = NO_MODEL
    if is_distributed(table):
        from likewise.jobs.distributed import train_distributed

        trained, source = train_distributed(table, target, method, learners, checked_seed(seed), options)
    else:
        source = load_table(table, target, **options)
        labels = target_of(source, needed=True, or_names=method == "auto")
        check_evidence(source)
        views = views_of(source, seed)
        if method == "auto" and text_encoder(source.columns):
            announce_encoding(Sample.of(views, labels).views.columns)
        trained = TrainedModel.fit(source, views, method, learners)
    return Model(trained, tuple(table_notes(source)), source.inputs)
