"""Where a stream's rows go, and in what form."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from likewise.errors import InputError
from likewise.files.appending import Appender, Written
from likewise.files.atomic import check_output
from likewise.files.cell_text import cell_text, decimal_mark
from likewise.files.formats import Format, ending, output_format, unpacked
from likewise.files.text import STANDARD_STREAM, TextForm
from likewise.jobs.stream.steps import Row
from likewise.table.feed import Feed


@dataclass(frozen=True)
class Destination:
    """`path` is None for the default: standard output for a pipe, and else NAME.stream.EXT."""

    path: Path | None
    inputs: Sequence[Path]
    force: bool

    def chosen(self, feed: Feed) -> Path:
        if self.path is not None:
            return self.path
        if feed.live:
            return Path(STANDARD_STREAM)
        kind = Format.JSON_LINES if feed.names is None else Format.TSV if feed.sep == "\t" else Format.CSV
        return Path(f"{unpacked(self.inputs[0]).stem}.stream{kind.value}")

    def continues(self, path: Path, written: Written, rereading: bool) -> bool:
        """Whether the last run's output is to be added to. If not, it must be one that may be written afresh."""
        if str(path) == STANDARD_STREAM:
            return False
        if output_format(path) in (Format.WORKBOOK, Format.PARQUET):
            raise InputError(f"A {ending(path)} file cannot grow row by row. Give -o a .csv, .tsv or .jsonl name.")
        continues = (rereading or not self.force) and written.begins(path)
        check_output(path, self.inputs, self.force or continues)
        return continues

    def opened(self, feed: Feed, first: Row, names: list[str], written: Written, rereading: bool) -> Appender:
        """`first` is the first row to be written, and `names` its columns."""
        path = self.chosen(feed)
        if self.continues(path, written, rereading):
            if written.sep and feed.names is not None and not set(names) <= set(written.names):
                raise InputError(f"{path} has other columns than these rows. Choose another name with -o.")
            if not rereading:  # what a killed run wrote after its last save cannot be made again, so it stays
                written.extend(path)
            return Appender(path, written, TextForm())
        kind = output_format(path) if str(path) != STANDARD_STREAM else None
        if kind is Format.JSON_LINES or (kind is None and feed.names is None):
            return Appender(path, Written(sep=None), TextForm())
        sep = "\t" if kind is Format.TSV else "," if ending(path) == ".csv" and feed.sep in "\t " else feed.sep
        decimal = decimal_mark(pd.DataFrame([[cell_text(value) for value in first.values()][:-3]]), feed.sep)
        form = Written(0, 0, names, sep, "." if sep == "," else decimal, feed.form.encoding, feed.form.newline)
        return Appender(path, form, feed.form)


def check_side_outputs(
    inputs: Sequence[Path], rows: Path | None, state: Path | None, plot: Path | None, force: bool
) -> None:
    """Refuse, before any row is read, a state or a plot that cannot be written."""
    named = [path.resolve() for path in (rows, state, plot) if path]
    if len(set(named)) < len(named):
        raise InputError("-o, --state and --plot each need a file of their own. Give them different names.")
    if state:
        check_output(state, inputs, force=True)
    if plot:
        from likewise.report.plotting import check_plot_output

        check_plot_output(plot, inputs, force)
