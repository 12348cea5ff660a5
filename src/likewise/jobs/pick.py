"""`pick`: the rows most worth labelling next; and the centralities that some of its strategies rank by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from likewise import progress
from likewise.arrays import Array
from likewise.catalog import GRAPHS, PICK_STRATEGIES, check_choice
from likewise.errors import InputError
from likewise.graphs.centrality import CENTRALITIES
from likewise.jobs.base import Result, check_evidence, checked_seed, listed_rows, per_row, target_of, views_of
from likewise.methods.active.pool import Pool, centrality_graph
from likewise.report.pick import Selection, pick_reason, pick_summary
from likewise.report.summary import Summary
from likewise.table.names import matching_columns
from likewise.table.opening import Source, is_distributed
from likewise.table.sheet import Sheet
from likewise.table.table import TableOptions, load_table


@dataclass(frozen=True, repr=False, eq=False)
class Picked(Result):
    selection: Selection

    @property
    def rows(self) -> Array:
        """Positions from 0, the most useful first."""
        return self.selection.rows

    @cached_property
    def frame(self) -> pd.DataFrame:
        entities = np.array([query.row for query in self.selection.queries], int)
        frame = listed_rows(self.source, entities, reason=self._reasons)
        if self._answer_column not in frame:
            frame.insert(frame.shape[1] - 2, self._answer_column, pd.Series(None, frame.index, "str"))
        return frame

    @cached_property
    def summary(self) -> Summary:
        return pick_summary(self.source, self._answer_column, self.selection, self._reasons)

    @cached_property
    def _reasons(self) -> list[str]:
        classes = self.source.target.classes if self.source.target else ()
        return [pick_reason(query, classes) for query in self.selection.queries]

    @cached_property
    def _answer_column(self) -> str:
        if self.source.target:
            return self.source.target.name
        name = "label"
        while matching_columns(name, self.source.sheet.cells.columns):
            name = f"new_{name}"
        return name


def pick(
    table: Source | Sheet,
    n: int = 20,
    target: str | None = None,
    strategy: str = "auto",
    *,
    graph: str = "auto",
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Picked:
    """Choose `n` rows to label. It needs no labels, and the `target` column need not exist yet.

    >>> table = pd.DataFrame({"mass": [3.1, 3.3, 3.2, 8.0, 8.4, 8.1], "size": ["S", None, None, None, None, None]})
    >>> pick(table, 1, "size").rows.tolist()
    [5]
    """
    check_choice("strategy", strategy, PICK_STRATEGIES)
    check_choice("graph", graph, GRAPHS)
    if not isinstance(n, int | np.integer) or n < 1:
        raise InputError(f"The number of rows to pick must be a whole number, 1 or more, not {n!r}.")
    if is_distributed(table):
        from likewise.jobs.distributed import pick_distributed

        return Picked(*pick_distributed(table, n, target, strategy, graph, checked_seed(seed), options))
    source = load_table(table, target, need_target=False, **options)
    check_evidence(source)
    progress.report("Finding similar rows", 0.1)
    pool = Pool(views_of(source, seed), target_of(source), graph, seed)
    queries, n_labelled = pool.select(strategy, n), len(pool.target.known)
    rows = np.asarray(source.first_rows[[query.row for query in queries]])
    return Picked(source, Selection(queries, rows, n, n_labelled, source.size - n_labelled))


def centralities(
    table: Source | Sheet, target: str | None = None, *, graph: str = "auto", **options: Unpack[TableOptions]
) -> Any:
    """A frame with a line for each row: its degree, eigenvector, pagerank and coverage. The `target` is left out.

    >>> centralities(pd.DataFrame({"colour": ["red", "red", "red", "blue"]}))["degree"].tolist()
    [2.0, 2.0, 2.0, 0.0]
    """
    check_choice("graph", graph, GRAPHS)
    source = load_table(table, target, **options)
    check_evidence(source)
    joined = centrality_graph(views_of(source, 0), graph)
    scores = {name: per_row(source, centrality(joined), name) for name, centrality in CENTRALITIES.items()}
    return source.sheet.native(pd.DataFrame(scores))
