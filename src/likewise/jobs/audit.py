"""Labels that are probably wrong, each with a better one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.catalog import AUDIT_METHODS, GRAPHS, check_choice
from likewise.features.content import announce_encoding
from likewise.graphs.views import Views
from likewise.jobs.base import Result, check_evidence, listed_rows, per_row, target_of, views_of
from likewise.methods.ensemble.fitting import fit_predict
from likewise.methods.label_issues import DETECTORS
from likewise.methods.misspelling import misspelt_classes
from likewise.methods.registry import Setting
from likewise.parallel import serial_blas
from likewise.report.audit import audit_summary
from likewise.report.reasons import Reasons
from likewise.report.summary import Summary
from likewise.table.opening import Source
from likewise.table.sheet import Sheet
from likewise.table.table import Table, TableOptions, load_table
from likewise.table.target import Target
from likewise.words import counted, listed, shortened

# Above what any model may claim, so that these come first.
MISSPELT, CONFLICTING = 0.999, 1.0


@dataclass(frozen=True, repr=False, eq=False)
class Audited(Result):
    """What `audit` found. The arrays are by entity, and the series have a line for each input row.

    `plain_reasons` are for the entities that are suspect by their labels' spelling or conflict. `wrong_share` is the
    mean suspicion, which counts some chance as error where classes overlap; `wrong_share_range` allows for that. Both
    are None where the evidence tells nothing about the class.
    """

    target: Target
    views: Views
    graph: str
    probability_wrong: Array
    better: Array
    is_flagged: Array
    plain_reasons: dict[int, str]
    wrong_share: float | None
    wrong_share_range: tuple[float, float] | None

    @cached_property
    def suspicion(self) -> pd.Series:
        """The probability that the label is wrong; 0 where there is none."""
        return per_row(self.source, self.probability_wrong, "suspicion")

    @cached_property
    def flagged(self) -> pd.Series:
        return per_row(self.source, self.is_flagged, "flagged")

    @cached_property
    def suggested(self) -> pd.Series:
        """A better label for a flagged row, else the given one."""
        return per_row(self.source, self.target.values(self.better), self.target.name)

    @cached_property
    def suspects(self) -> Array:
        """The flagged entities, most suspect first."""
        flagged = np.flatnonzero(self.is_flagged)
        return flagged[np.argsort(-self.probability_wrong[flagged], kind="stable")]

    @cached_property
    def reasons(self) -> list[str]:
        """For the suspects: what speaks for the better label once all of their labels are hidden."""
        rows, classes = self.suspects, self.better[self.suspects]
        words = np.full(len(rows), "its neighbours point elsewhere", object)
        rest = self.target.without(rows)
        if len(rows) > len(self.plain_reasons) and rest.n_labelled_classes > 1:
            progress.report("Finding the reasons", 0.7)
            with progress.listening(None):
                stack, prediction = fit_predict(self.views, rest, Setting(graph=self.graph))
                words = Reasons.of(stack, self.source, rest).for_classes(self.source, rest, prediction, rows, classes)
        return [self.plain_reasons.get(row, reason) for row, reason in zip(rows.tolist(), words, strict=True)]

    @cached_property
    def frame(self) -> pd.DataFrame:
        rows = self.suspects
        return listed_rows(
            self.source,
            rows,
            line=np.array([self.source.sheet.line(row) for row in self.source.first_rows[rows]], int),
            suggested=self.target.values(self.better[rows]),
            suspicion=self.probability_wrong[rows].round(3),
            reason=pd.Series(self.reasons, dtype="str"),
        )

    @cached_property
    def summary(self) -> Summary:
        shares = self.wrong_share, self.wrong_share_range
        return audit_summary(self.source, self.suspects, self.better, self.probability_wrong, *shares)


def audit(
    table: Source | Sheet,
    target: str,
    *,
    method: str = "auto",
    graph: str = "auto",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Audited:
    """Find the labels in the `target` column that are probably wrong. Unlabelled rows are not judged.

    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 3.4, 8.0, 8.4, 8.1, 8.2] * 4, "size": list("SSSSLLLL" * 4)})
    >>> table.loc[2, "size"] = "L"
    >>> audit(table, "size").table["likewise_suggested"].to_dict()
    {2: 'S'}
    """
    check_choice("method", method, AUDIT_METHODS)
    check_choice("graph", graph, GRAPHS)
    source = load_table(table, target, conflicts=True, **options)
    announce_encoding(source.columns)
    return audit_table(source, views_of(source, seed), method, graph)


@serial_blas()
def audit_table(source: Table, views: Views, method: str = "auto", graph: str = "auto") -> Audited:
    """`audit` on a table that is already loaded, with views that earlier runs may have built."""
    target = target_of(source, needed=True)
    check_evidence(source)
    if graph == "links" or not source.columns:
        views.graph(graph := "links")
    found = DETECTORS[method](views, target, graph)
    known = target.known
    probability_wrong, flagged, better = np.zeros(source.size), np.zeros(source.size, bool), target.codes.copy()
    probability_wrong[known], flagged[known] = found.suspicion, found.flagged
    better[known[found.flagged]] = found.better[found.flagged]

    plain: dict[int, str] = {}
    for rare, meant in misspelt_classes(views, target, found.logits).items():
        rows = np.flatnonzero(target.codes == rare)
        probability_wrong[rows], better[rows] = MISSPELT, meant
        right = f"'{shortened(target.classes[meant])}', the label of {counted(target.counts[meant], 'row')}"
        plain |= dict.fromkeys(rows.tolist(), f"looks like a misspelling of {right}")
    for conflict in target.conflicts:
        held = np.array([target.classes.index(name) for name in conflict.labels if name in target.classes])
        logits = found.logits[np.searchsorted(known, conflict.entity)]
        probability_wrong[conflict.entity], better[conflict.entity] = CONFLICTING, held[logits[held].argmax()]
        plain[conflict.entity] = f"its rows have different labels: {listed(map(shortened, conflict.labels))}"
    flagged[list(plain)] = True
    share, share_range = None, None
    if found.rate_range:
        share, (low, high) = float(probability_wrong[known].mean()), found.rate_range
        share_range = min(max(low, len(plain) / len(known)), share), max(high, share)
    return Audited(source, target, views, graph, probability_wrong, better, flagged, plain, share, share_range)
