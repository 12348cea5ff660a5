"""Excel and ODS workbooks: `reading` them, writing `new` ones, and `editing` the user's own."""

from likewise.files.workbook.reading import Workbook, Worksheet

__all__ = ["Workbook", "Worksheet"]
