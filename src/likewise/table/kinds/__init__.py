"""The kinds of column, one file each. To add one, write its file, which sets `KIND`, and name it in `Kind`."""

from importlib import import_module

from likewise.table.columns import Kind
from likewise.table.kinds.base import KINDS, ColumnKind, Field, Typed

__all__ = ["KINDS", "ColumnKind", "Field", "Typed"]

KINDS.update({kind: import_module(f"{__name__}.{kind}").KIND for kind in Kind if kind.is_evidence})
