"""Learning from rows in arrival order, in fixed memory."""
