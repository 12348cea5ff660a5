"""What a run of `stream` has to tell. The figures cover the whole stream, earlier runs included."""

from typing import Any

from likewise.jobs.stream.run import Run
from likewise.jobs.stream.state import State
from likewise.methods.streams.tally import GUESSERS, Tally
from likewise.report.summary import Grid, Summary
from likewise.words import counted, listed, shortened

# "Lately" is about this many scored rows.
LATELY = 500
SHOWN_CHANGES = 10


def stream_summary(run: Run) -> Summary:
    state, tally = run.state, run.state.tally
    rows = state.counts["rows"] - run.earlier["rows"]
    headline = f"{'Stopped after' if run.inputs.stop.is_set() else 'Read'} {counted(rows, 'row')}"
    headline += f" ({state.counts['rows']:,} since the stream began)." if run.earlier["rows"] else "."
    parts: list[str | Grid] = []
    if tally.scored:
        headline += f" {tally.accuracy()[0]:.1%} of {counted(tally.scored, 'label')} were predicted right."
        scores = zip(GUESSERS, tally.accuracy(), tally.accuracy(LATELY), strict=True)
        parts.append(Grid(["", "accuracy", "lately"], [[name, f"{a:.1%}", f"{b:.1%}"] for name, a, b in scores]))
        parts.append(_changes(tally))
    return Summary(headline, parts, [*_column_notes(state), *_row_notes(run)], _advice(run), _facts(run, rows))


def _changes(tally: Tally) -> str:
    if not tally.changes:
        return "The error never jumped, so there is no sign that the concept changed."
    shown = listed((f"{row:,}" for row in tally.changes[-SHOWN_CHANGES:]), SHOWN_CHANGES)
    which = f"{tally.change_count:,} times, most lately " if tally.change_count > SHOWN_CHANGES else ""
    return f"The concept changed {which}near row{'s' * (len(tally.changes) > 1)} {shown}."


def _column_notes(state: State) -> list[str]:
    fields = state.learner.schema.fields
    used = [f"{shortened(one.name, 30)} ({one.kind})" for one in fields if one.is_evidence]
    unused = [f"{shortened(one.name, 30)} ({one.why or one.kind})" for one in fields if not one.is_evidence]
    strays = [f"{count:,} in {shortened(name, 30)}" for name, count in state.strays.most_common() if count]
    titled = {"Evidence": used, "Not evidence": unused, "Cells that could not be read, taken as empty": strays}
    return [f"{title}: {listed(names, 8)}." for title, names in titled.items() if names]


def _row_notes(run: Run) -> list[str]:
    counts, left_out = run.state.counts, sorted(run.output.left_out) if run.output else []
    first = min(run.malformed_lines[:1], default=0)
    notes = {
        "The text is not UTF-8, and was read as Windows-1252.": run.encoding == "cp1252",
        f"Went on after the {counted(run.skipped, 'line')} that the last run had read.": run.skipped,
        f"Passed over {counted(run.malformed, 'malformed line')}, from line {first}.": run.malformed,
        f"Marked {counted(counts['asked'], 'unlabelled row')} to be labelled.": run.steps.ask is not None,
        f"Took {counted(counts['answers'], 'line')} as answers to earlier rows with the same id.": counts["answers"],
        f"Passed over {counted(counts['unmatched'], 'answer')} to no row that was still waiting.": counts["unmatched"],
        f"{listed(map(shortened, left_out))} came after the output's header, and so could not be written.": left_out,
    }
    return [note for note, holds in notes.items() if holds]


def _advice(run: Run) -> list[str]:
    state, target = run.state, shortened(run.state.roles.target)
    if not state.counts["rows"]:
        return []
    if not state.classes.counts:
        return [f"No row had a label in '{target}', so nothing was predicted. Check --target, or use --ask."]
    if not state.counts["learned"]:
        return [f"The model learns every {state.every} rows, and has yet to. For so short a stream, lower --chunk."]
    if not state.learner.schema.evidence:
        return ["No column is evidence, so the class frequencies are all there is to go on. Try --kind COL=KIND."]
    ours, last, commonest = state.tally.accuracy()
    advice = []
    if last > max(ours, commonest):
        advice.append("Labels come in runs, so repeating the last one does better. A lower --chunk narrows the gap.")
    elif state.tally.scored and commonest >= ours:
        advice.append("This is no better than the commonest class: so far the columns say little about the class.")
    if state.counts["asked"] and not state.roles.id:
        advice.append("Answers find their rows by --id. Without it, send a marked row again with its label.")
    return advice


def _facts(run: Run, rows: int) -> dict[str, Any]:
    state, tally = run.state, run.state.tally
    ours, last, commonest = tally.accuracy().tolist() if tally.scored else [None] * 3
    return {
        "method": state.learner.method,
        "rows": rows,
        "total_rows": state.counts["rows"],
        "scored": tally.scored,
        "accuracy": ours,
        "recent_accuracy": float(tally.accuracy(LATELY)[0]) if tally.scored else None,
        "baselines": {"last_label": last, "commonest_class": commonest},
        "changes": tally.changes,
        "classes": dict(zip(state.classes.names, state.classes.counts, strict=True)),
        "asked": state.counts["asked"],
        "answers": state.counts["answers"],
        "unmatched_answers": state.counts["unmatched"],
        "malformed": run.malformed,
        "malformed_lines": run.malformed_lines,
        "stopped": run.inputs.stop.is_set(),
        "columns": {one.name: str(one.kind) for one in state.learner.schema.fields},
    }
