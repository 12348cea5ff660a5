"""Sentences on how a table was taken, which every summary carries."""

from collections import defaultdict

from likewise.table.columns import Kind
from likewise.table.kinds import KINDS
from likewise.table.table import Table
from likewise.words import counted, listed, shortened


def table_notes(table: Table) -> list[str]:
    """Which columns are evidence and of what kind, which are not and why, and the reader's own notes."""
    by_kind: dict[Kind, list[str]] = defaultdict(list)
    unused = []
    for field in table.schema.fields:
        if field.is_evidence:
            by_kind[field.kind].append(shortened(field.name, 30))
        elif field.name != table.id and not (table.target and field.name == table.target.name):
            unused.append(f"{shortened(field.name, 30)} ({field.why or field.kind})")
    kinds = [f"{counted(len(names), kind, KINDS[kind].plural)} ({listed(names, 4)})" for kind, names in by_kind.items()]
    if table.links is not None:
        kinds.append(counted(table.links.nnz // 2, "link"))
    notes = [f"Evidence: {'; '.join(kinds) or 'none'}."]
    if unused:
        notes.append(f"Not evidence: {listed(unused, 8)}.")
    return [*notes, *table.notes]


def column_kinds(table: Table) -> dict[str, str]:
    """Each column's kind, for a summary's facts."""
    return {field.name: str(field.kind) for field in table.schema.fields}
