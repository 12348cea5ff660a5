"""The labelling loop behind `likewise serve`."""

from likewise.jobs.serve.session import Session

__all__ = ["Session"]
