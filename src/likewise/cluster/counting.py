"""An attribute graph of all the labelled rows, as the sum of each part's counts."""

import numpy as np

from likewise.cluster.parts import shared, summed
from likewise.cluster.table import PartedTable, codes_of
from likewise.methods.learners.abdg import Abdg
from likewise.table.columns import take
from likewise.table.table import Table


def recounted(voter: Abdg, table: PartedTable) -> Abdg:
    """With the cuts that the `voter` found on the sample."""
    whole: Abdg = summed(table.parts.each(_counted, shared(voter.emptied()), table.tables)).compute()
    return whole


def _counted(empty: Abdg, part: Table) -> Abdg:
    codes = codes_of(part)
    known = np.flatnonzero(codes >= 0)
    return empty.counted(take(part.columns, known), codes[known]) if len(known) else empty
