"""`label` on a table in parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from likewise.arrays import Array
from likewise.cluster.labelling import check_on_cluster, label_in_parts
from likewise.cluster.partitions import broadcast
from likewise.cluster.table import load_distributed
from likewise.graphs.views import Views
from likewise.jobs.distributed.filled import DistributedResult
from likewise.jobs.inputs import check_evidence, labels_of, views_of
from likewise.jobs.label import Labelled
from likewise.methods.base import Setting
from likewise.methods.evidence import Witness
from likewise.methods.giveaway import giveaways
from likewise.methods.labelling import Labelling
from likewise.methods.metrics import Accuracy
from likewise.methods.trust import Trust
from likewise.report.labelled import label_summary
from likewise.report.reasons import Wording
from likewise.report.summary import Summary
from likewise.table.table import Table, TableOptions


@dataclass(frozen=True, repr=False, eq=False)
class LabelledParts(DistributedResult):
    sample: Table
    trust: Trust

    @property
    def accuracy(self) -> Accuracy | None:
        return self.tally.accuracy

    @cached_property
    def summary(self) -> Summary:
        return label_summary(
            self.sample, self.tally, self.trust, giveaways(self.sample.columns, labels_of(self.sample))
        )


@dataclass(frozen=True, repr=False, eq=False)
class LabelledPart(Labelled):
    """One part, whose reasons point to the labelled rows of the table's `sample`."""

    sample: Table | None = None

    @cached_property
    def _wording(self) -> Wording:
        assert self.sample
        sample, found = self.sample, self.labelling
        witness = Witness(Views(sample.columns, sample.size), found.views, labels_of(sample), found.scorer, self.views)
        return Wording(sample, self.target.classes, witness)


@dataclass(frozen=True, eq=False)
class PartLabeller:
    """All that a worker needs to label a part."""

    sample: Table
    of_part: Callable[..., Labelling]
    min_confidence: float

    def label(self, part: Table, *blocks: Array | None) -> LabelledPart:
        assert self.sample.target
        views, labels = Views(part.columns, part.size), labels_of(part)
        # The classes take their type from the sample, since a part may have no label at all.
        target = replace(self.sample.target, codes=labels.codes)
        return LabelledPart(part, target, views, self.of_part(views, labels, *blocks), self.min_confidence, self.sample)


def label_parts(
    source: Any, target: str, setting: Setting, min_confidence: float, seed: int, options: TableOptions
) -> LabelledParts:
    check_on_cluster(setting)
    table = load_distributed(source, target, seed, options)
    sample, partitions = table.sample, table.partitions
    labels = labels_of(sample, needed=True)
    if table.links is None or setting.method not in ("auto", "propagation"):
        check_evidence(sample)
    found = label_in_parts(table, views_of(sample, seed), labels, setting)
    if len(labels.known) < table.counts.sum():
        note = f"Reasons count the {len(labels.known):,} labelled rows of that sample."
        sample = replace(sample, notes=(*sample.notes, note))
    labeller = broadcast(PartLabeller(sample, found.of_part, min_confidence))
    results = partitions.map(PartLabeller.label, labeller, table.tables, *found.arrays)
    return LabelledParts(partitions, results, sample.inputs, sample, found.trust)
