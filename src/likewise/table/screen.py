"""The former home of `filled_only_where_labelled`."""

from likewise.table.screening import filled_only_where_labelled

__all__ = ["filled_only_where_labelled"]
