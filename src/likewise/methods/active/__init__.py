"""Pool-based active learning: the query strategies of `pick`, and their simulation for `evaluate`."""
