"""The former home of `usable`."""

from likewise.table.empty import usable

__all__ = ["usable"]
