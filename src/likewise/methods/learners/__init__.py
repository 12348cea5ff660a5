"""The base learners: one algorithm a file."""
