"""The main job: a label, a confidence and a reason for every unlabelled row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Unpack, cast

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.graphs.views import Views
from likewise.jobs.filled import GIVEN, filled_frame, per_row
from likewise.jobs.inputs import check_evidence, check_min_confidence, checked_seed, labels_of, views_of
from likewise.jobs.result import Result
from likewise.methods.base import Setting
from likewise.methods.giveaway import giveaways
from likewise.methods.labelling import Labelling, check_setting, label_rows
from likewise.methods.metrics import Accuracy
from likewise.report.labelled import label_summary
from likewise.report.reasons import EMPTY, UNFAMILIAR, UNREACHED, Wording
from likewise.report.summary import Summary
from likewise.report.tally import EXAMPLES, Tally
from likewise.table.output import write_table
from likewise.table.sheet import Sheet, Source, lies_in_parts
from likewise.table.table import Table, TableOptions, load_table
from likewise.table.target import Target


@dataclass(frozen=True, repr=False, eq=False)
class Labelled(Result):
    """What `label` found. Series and frames have a line for each input row."""

    target: Target
    views: Views
    labelling: Labelling
    min_confidence: float = 0.0

    @cached_property
    def labels(self) -> pd.Series:
        """The given label, else the predicted one; missing below `min_confidence`."""
        return per_row(self.source, self._values, self.target.name)

    @cached_property
    def confidence(self) -> pd.Series:
        return per_row(self.source, self.labelling.confidence, "confidence")

    @cached_property
    def proba(self) -> pd.DataFrame:
        classes = pd.Index(self.target.values(np.arange(len(self.target.classes))))
        return pd.DataFrame(self.labelling.probabilities[self.source.entity], self.source.sheet.cells.index, classes)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """Over all unlabelled rows. None with under ten labels, or with nothing to fill."""
        return self.tally.accuracy

    @cached_property
    def frame(self) -> pd.DataFrame:
        reasons = self.reasons(np.arange(self.source.size))
        return filled_frame(self.source, self.target.name, self._values, self.labelling.confidence, reasons)

    @cached_property
    def summary(self) -> Summary:
        revealing = giveaways(self.source.columns, self.labelling.labels)
        return label_summary(self.source, self.tally, self.labelling.trust, revealing)

    @cached_property
    def tally(self) -> Tally:
        found, given = self.labelling, self.target.codes
        shape = len(self.source.entity), found.labels.n_classes
        tally = Tally.of(
            *shape, given, found.codes, found.confidence, self.min_confidence, found.unfamiliar, ~found.reached
        )
        strange = np.flatnonzero(found.unfamiliar & (given < 0))
        strangest = strange[np.argsort(found.familiarity[strange], kind="stable")[:EXAMPLES]]
        return replace(tally, examples=tuple(self.source.names(strangest)))

    def reasons(self, entities: Array) -> Array:
        """The reason for each of these entities' labels."""
        labelling, given = self.labelling, self.target.codes[entities] >= 0
        reasons = np.array([UNREACHED, EMPTY, GIVEN], object)[np.where(given, 2, self.views.empty[entities])]
        asked = np.flatnonzero(~given & labelling.reached[entities])
        reasons[asked] = self._wording.reasons(entities[asked], labelling.codes[entities[asked]])
        strange = asked[labelling.unfamiliar[entities[asked]]]
        reasons[strange] = f"{UNFAMILIAR}; " + reasons[strange]
        return np.asarray(reasons)

    def _write(self, path: str) -> list[str]:
        return write_table(self.frame, path, self.source.sheet, whole=True)

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of(self.source, self.views, self.labelling)

    @cached_property
    def _sure(self) -> Array:
        return self.labelling.confidence >= self.min_confidence

    @cached_property
    def _values(self) -> pd.Series:
        return self.target.values(np.where(self._sure, self.labelling.codes, -1))


def label(
    table: Source | Sheet,
    target: str,
    *,
    method: str = "auto",
    form: str = "default",
    graph: str = "auto",
    min_confidence: float = 0.0,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Labelled:
    """Fill in the empty cells of the `target` column of a file or a frame.

    A Dask frame is labelled part by part, and the result's series and frames are then Dask's.

    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1], "size": ["S", None, None, "L", None, None]})
    >>> label(table, "size").labels.tolist()
    ['S', 'S', 'S', 'L', 'L', 'L']
    """
    setting = Setting(method, form, graph)
    check_setting(setting)
    check_min_confidence(min_confidence)
    if lies_in_parts(table):
        from likewise.jobs.distributed.label import label_parts

        return cast(Labelled, label_parts(table, target, setting, min_confidence, checked_seed(seed), options))
    source = load_table(table, target, **options)
    return label_table(source, views_of(source, seed), setting, min_confidence)


def label_table(source: Table, views: Views, setting: Setting, min_confidence: float = 0.0) -> Labelled:
    """`label` on a table that is already loaded, with views that earlier runs may have built."""
    assert source.target
    labels = labels_of(source, needed=True)
    check_evidence(source)
    return Labelled(source, source.target, views, label_rows(views, labels, setting), min_confidence)
