"""Every centrality of every row of a table."""

from typing import Any, Unpack

import pandas as pd

from likewise.catalog import GRAPHS, check_choice
from likewise.graphs.centrality import CENTRALITIES
from likewise.jobs.filled import per_row
from likewise.jobs.inputs import check_evidence, labels_of, views_of
from likewise.methods.active.pool import Pool
from likewise.table.sheet import Sheet, Source
from likewise.table.table import TableOptions, load_table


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
    joined = Pool(views_of(source, 0), labels_of(source), graph).central_graph
    scores = {name: per_row(source, centrality(joined), name) for name, centrality in CENTRALITIES.items()}
    return source.sheet.native(pd.DataFrame(scores))
