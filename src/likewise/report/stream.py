"""What a run of `stream` has to tell. The figures cover the whole stream, earlier runs included."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from likewise.methods.online.drift import PREDICTORS, PrequentialErrors
from likewise.report.summary import Grid, Summary
from likewise.table.schema import Schema
from likewise.table.target_screening import class_notes
from likewise.words import counted, listed, shortened

# "Lately" is about this many scored rows.
RECENT_ROWS = 500
SHOWN_CHANGES = 10


@dataclass
class RunLog:
    """What one run met. It `skipped` the records that the last had read, and `left_out` late columns of its output."""

    earlier_rows: int = 0
    skipped: int = 0
    malformed: int = 0
    malformed_lines: list[int] = field(default_factory=list)
    codec: str = "utf-8"
    left_out: set[str] = field(default_factory=set)
    stopped: bool = False


@dataclass(frozen=True)
class Contents:
    """How many rows a state's file holds: as they were written, with their ids while they wait, and as numbers."""

    written: int
    waiting: int
    as_numbers: int


@dataclass(frozen=True)
class StreamReport:
    """A run and its stream. `counts` are of rows, answers and the like, and `unreadable` of each column's cells."""

    log: RunLog
    method: str
    target: str
    has_id: bool
    asking: bool
    chunk_rows: int
    schema: Schema
    class_counts: dict[str, int]
    errors: PrequentialErrors
    counts: Counter[str]
    unreadable: Counter[str]
    notes: list[str]
    listed: dict[str, str]
    contents: Contents | None


def stream_summary(run: StreamReport) -> Summary:
    errors = run.errors
    rows = run.counts["rows"] - run.log.earlier_rows
    headline = f"{'Stopped after' if run.log.stopped else 'Read'} {counted(rows, 'row')}"
    headline += f" ({run.counts['rows']:,} since the stream began)." if run.log.earlier_rows else "."
    parts: list[str | Grid] = []
    if errors.n_scored:
        headline += f" {errors.accuracy()[0]:.1%} of {counted(errors.n_scored, 'label')} were predicted right."
        scores = zip(PREDICTORS, errors.accuracy(), errors.accuracy(RECENT_ROWS), strict=True)
        parts.append(Grid(["", "accuracy", "lately"], [[name, f"{a:.1%}", f"{b:.1%}"] for name, a, b in scores]))
        parts.append(_changes(errors))
    if run.contents:
        parts.append(_contents(run.contents))
    return Summary(
        headline,
        parts,
        [*_column_notes(run), *run.notes, *class_notes(run.class_counts, run.listed), *_row_notes(run)],
        _advice(run),
        _facts(run, rows),
    )


def _changes(errors: PrequentialErrors) -> str:
    if not errors.changes:
        return "The error never jumped, so there is no sign that the concept changed."
    shown = listed((f"{row:,}" for row in errors.changes[-SHOWN_CHANGES:]), SHOWN_CHANGES)
    which = f"{errors.n_changes:,} times, most lately " if errors.n_changes > SHOWN_CHANGES else ""
    return f"The concept changed {which}near row{'s' * (len(errors.changes) > 1)} {shown}."


def _contents(held: Contents) -> str:
    """What someone who gets the state's file can learn from it."""
    rows = {
        f"{counted(held.written, 'row')} as written": held.written,
        f"{counted(held.waiting, 'unlabelled row')} as written, with the --id of each": held.waiting,
        f"{counted(held.as_numbers, 'row')} as numbers from which the cells can be worked out": held.as_numbers,
    }
    return (
        f"The state's file holds {''.join(f'{text}; ' for text, count in rows.items() if count)}"
        "the labelled rows' categories and words, counts, and the paths of the inputs. Of the --id and --ignore "
        f"columns it has nothing{' else' * bool(held.waiting)}. Share it only as you would the rows."
    )


def _column_notes(run: StreamReport) -> list[str]:
    fields = run.schema.fields
    used = [f"{shortened(one.name, 30)} ({one.kind})" for one in fields if one.is_evidence]
    unused = [f"{shortened(one.name, 30)} ({one.why or one.kind})" for one in fields if not one.is_evidence]
    unreadable = [f"{count:,} in {shortened(name, 30)}" for name, count in run.unreadable.most_common() if count]
    titled = {"Evidence": used, "Not evidence": unused, "Cells that could not be read, taken as empty": unreadable}
    return [f"{title}: {listed(names, 8)}." for title, names in titled.items() if names]


def _row_notes(run: StreamReport) -> list[str]:
    counts, left_out = run.counts, sorted(run.log.left_out)
    first = min(run.log.malformed_lines[:1], default=0)
    notes = {
        "The text is not UTF-8, and was read as Windows-1252.": run.log.codec == "cp1252",
        f"Went on after the {counted(run.log.skipped, 'line')} that the last run had read.": run.log.skipped,
        f"Passed over {counted(run.log.malformed, 'malformed line')}, from line {first}.": run.log.malformed,
        f"Marked {counted(counts['asked'], 'unlabelled row')} to be labelled.": run.asking,
        f"Took {counted(counts['answers'], 'line')} as answers to earlier rows with the same id.": counts["answers"],
        f"Passed over {counted(counts['unmatched'], 'answer')} to no row that was still waiting.": counts["unmatched"],
        f"{listed(map(shortened, left_out))} came after the output's header, and so could not be written.": left_out,
    }
    return [note for note, holds in notes.items() if holds]


def _advice(run: StreamReport) -> list[str]:
    target = shortened(run.target)
    if not run.counts["rows"]:
        return []
    if not any(run.class_counts.values()):
        if run.counts["predicted"]:
            return [f"No row had a label in '{target}', so the classes' names decided, and the accuracy is unknown."]
        return [f"No row had a label in '{target}', so nothing was predicted. Check --target, or use --ask."]
    if not run.counts["learned"]:
        return [f"The model learns every {run.chunk_rows} rows, and has yet to. For so short a stream, lower --chunk."]
    if not run.schema.evidence:
        return ["No column is evidence, so the class frequencies are all there is to go on. Try --kind COL=KIND."]
    ours, last, commonest = run.errors.accuracy()
    advice = []
    if last > max(ours, commonest):
        advice.append("Labels come in runs, so repeating the last one does better. A lower --chunk narrows the gap.")
    elif run.errors.n_scored and commonest >= ours:
        advice.append("This is no better than the commonest class: so far the columns say little about the class.")
    if run.counts["asked"] and not run.has_id:
        advice.append("Answers find their rows by --id. Without it, send a marked row again with its label.")
    return advice


def _facts(run: StreamReport, rows: int) -> dict[str, Any]:
    errors = run.errors
    ours, last, commonest = errors.accuracy().tolist() if errors.n_scored else [None] * 3
    return {
        "method": run.method,
        "rows": rows,
        "total_rows": run.counts["rows"],
        "scored": errors.n_scored,
        "accuracy": ours,
        "recent_accuracy": float(errors.accuracy(RECENT_ROWS)[0]) if errors.n_scored else None,
        "baselines": {"last_label": last, "commonest_class": commonest},
        "changes": errors.changes,
        "classes": run.class_counts,
        "asked": run.counts["asked"],
        "answers": run.counts["answers"],
        "unmatched_answers": run.counts["unmatched"],
        "malformed": run.log.malformed,
        "malformed_lines": run.log.malformed_lines,
        "stopped": run.log.stopped,
        "columns": {one.name: str(one.kind) for one in run.schema.fields},
        "holds": run.contents and _contents(run.contents),
    }
