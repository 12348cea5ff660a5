"""Online learning: classifiers that learn a stream chunk by chunk in fixed memory, and follow its concept drift."""
