"""`train`: a model for rows that come later."""

from typing import Unpack

from likewise.catalog import TRAIN_METHODS, check_choice
from likewise.errors import InputError
from likewise.jobs.base import check_evidence, checked_seed, target_of, views_of
from likewise.jobs.model import Model
from likewise.methods.registry import Setting
from likewise.models.trained import TrainedModel
from likewise.report.table import table_notes
from likewise.table.opening import Source, is_distributed
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions, load_table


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
    if is_distributed(table):
        from likewise.jobs.distributed import train_distributed

        trained, source = train_distributed(table, target, method, learners, checked_seed(seed), options)
    else:
        source = load_table(table, target, **options)
        target_of(source, needed=True)
        check_evidence(source)
        trained = TrainedModel.fit(source, views_of(source, seed), method, learners)
    return Model(trained, tuple(table_notes(source)), source.inputs)
