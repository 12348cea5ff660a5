"""`label`: a label, a confidence and a reason for every unlabelled row."""

from typing import Unpack, cast

import numpy as np

from likewise.features.content import announce_encoding
from likewise.graphs.views import Views
from likewise.jobs.base import check_evidence, checked_seed, target_of, views_of
from likewise.jobs.filling import Filling
from likewise.jobs.labelled import Labelled
from likewise.methods.checks import Checks
from likewise.methods.ensemble.fitting import fit_predict
from likewise.methods.registry import Setting
from likewise.table.opening import Source, is_distributed
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table


def label(
    table: Source | Sheet,
    target: str,
    *,
    method: str = "auto",
    form: str = "default",
    graph: str = "auto",
    min_confidence: float = 0.0,
    precision: float | None = None,
    probabilities: bool = False,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Labelled:
    """Fill in the empty cells of the `target` column of a file or a frame.

    With a `precision`, only those rows are filled of which the random checks show that this share is right.
    `probabilities` adds a column for each class to the table. With text, the names of the `classes` can stand in for
    labels.

    A Dask frame is labelled partition by partition, and the result's series and frames are then Dask's.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1], "size": ["S", None, None, "L", None, None]})
    >>> label(table, "size").labels.tolist()
    ['S', 'S', 'S', 'L', 'L', 'L']
    """
    setting = Setting(method, form, graph)
    setting.check()
    filling = Filling(min_confidence, precision, probabilities)
    filling.check()
    if is_distributed(table):
        from likewise.jobs.distributed import label_distributed

        return cast(Labelled, label_distributed(table, target, setting, filling, checked_seed(seed), options))
    source = load_table(table, target, **options)
    announce_encoding(source.columns)
    return label_table(source, views_of(source, seed), setting, filling)


def label_table(source: Table, views: Views, setting: Setting, filling: Filling) -> Labelled:
    """`label` on a table that is already loaded, with views that earlier runs may have built."""
    target = target_of(source, needed=True, or_names=setting.reads_names)
    check_evidence(source)
    class_values = target.values(np.arange(target.n_classes))
    stack, prediction = fit_predict(views, target, setting)
    checks = Checks.of(stack, views, target, filling.precision, prediction.confidence.take)
    return Labelled(source, target, class_values, stack, prediction, filling.promised(checks), checks=checks)
