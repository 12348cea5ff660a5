"""An attribute graph of all the labelled rows, as the sum of each part's counts."""

import numpy as np

from likewise.cluster.partitions import broadcast, tree_sum
from likewise.cluster.table import DistributedTable, codes_of
from likewise.methods.learners.abdg import Abdg
from likewise.table.columns import take
from likewise.table.table import Table


def recounted(voter: Abdg, table: DistributedTable) -> Abdg:
    """With the cuts that the `voter` found on the sample."""
    whole: Abdg = tree_sum(table.partitions.map(_counted, broadcast(voter.emptied()), table.tables)).compute()
    return whole


def _counted(empty: Abdg, part: Table) -> Abdg:
    codes = codes_of(part)
    known = np.flatnonzero(codes >= 0)
    return empty.counted(take(part.columns, known), codes[known]) if len(known) else empty
