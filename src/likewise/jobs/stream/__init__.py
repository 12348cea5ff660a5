"""The parts of the `stream` job."""
