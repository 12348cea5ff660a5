"""Cells to typed columns: the header, kinds, entities, labels and links."""
