"""The former home of `DAY`."""

from likewise.table.kinds.formats import DAY

__all__ = ["DAY"]
