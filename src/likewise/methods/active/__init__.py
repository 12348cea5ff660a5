"""Active learning: from a pool for `pick`, simulated for `evaluate`, and on a stream."""
