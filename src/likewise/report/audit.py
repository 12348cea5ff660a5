"""The summary of `audit`."""

import math
from collections import Counter
from collections.abc import Sequence

from likewise.arrays import Array
from likewise.report.summary import Grid, Summary
from likewise.report.table import column_kinds, table_notes
from likewise.table.table import Table
from likewise.words import counted, shortened

SHOWN_PAIRS, SHOWN_ROWS = 5, 8


def audit_summary(
    table: Table,
    suspects: Array,
    suggested: Array,
    suspicion: Array,
    rate: float | None,
    rate_range: tuple[float, float] | None,
) -> Summary:
    """`suspects` are entities, most suspect first. Both rates are None where the evidence tells nothing."""
    assert table.target
    classes, codes = table.target.classes, table.target.codes
    labels = int((codes >= 0).sum())
    headline = f"Flagged {len(suspects):,} of the {counted(labels, 'label')} in {shortened(table.target.name, 40)}."
    if rate_range is None:
        headline += " The columns tell nothing, or too little, about the class, so they cannot show which are wrong."
    else:
        headline += " " + _share_in_words(*rate_range, any_flagged=len(suspects) > 0)
    pairs = Counter((classes[codes[at]], classes[suggested[at]]) for at in suspects if codes[at] != suggested[at])
    confused = pairs.most_common(SHOWN_PAIRS)
    shown = suspects[:SHOWN_ROWS]
    rows = [
        [name, classes[codes[at]], classes[suggested[at]], f"{min(suspicion[at], 0.99):.0%}"]
        for name, at in zip(table.names(shown), shown, strict=True)
    ]
    grids: Sequence[Grid] = [
        Grid(["most suspect", "labelled", "suggested", "chance wrong"], rows, widest=36),
        Grid(["most confused: labelled", "suggested", "rows"], [[*pair, f"{n:,}"] for pair, n in confused], widest=40),
    ]
    advice = [
        "Check the flagged rows from the top: a flag is a reason to look, not a verdict.",
        f"Correct {table.target.name} in the output and pass it as --labels FILE, or mend the table itself.",
    ]
    return Summary(
        headline,
        [grid for grid in grids if grid.rows],
        table_notes(table),
        advice if len(suspects) else [],
        {
            "labels": labels,
            "flagged": len(suspects),
            "wrong_share": rate,
            "wrong_share_range": rate_range and dict(zip(("low", "high"), rate_range, strict=True)),
            "informative": rate is not None,
            "confused": [{"labelled": given, "suggested": better, "rows": n} for (given, better), n in confused],
            "columns": column_kinds(table),
        },
    )


def _share_in_words(low: float, high: float, *, any_flagged: bool) -> str:
    """The range, rounded outwards: to whole percents, or to tenths below one."""
    least, most = math.floor(1000 * low) / 10, math.ceil(1000 * high) / 10
    least, most = math.floor(least) if least > 1 else least, math.ceil(most) if most > 1 else most
    if least:
        return f"An estimated {least:g} to {most:g}% of all the labels are wrong."
    words = f"At most about {most:g}% are wrong, and perhaps none"
    return words + (": the columns cannot tell a wrong label here from a true exception." if any_flagged else ".")
