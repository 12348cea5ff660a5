"""The former home of `Field`."""

from likewise.table.kinds import Field

__all__ = ["Field"]
