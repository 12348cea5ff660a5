"""Jobs say how far they are; the command line, if it is listening, draws a bar."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_announces: ContextVar[bool] = ContextVar("announces", default=True)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(activity: str, done: float) -> None:
    """Announce the current activity, and the share of the whole job that is done."""
    if listener := _listener.get():
        listener(activity, done)


def announce(text: str) -> None:
    """What the user should know before a long wait. Unless logging is set up, Python prints it on standard error."""
    if _announces.get():
        logging.getLogger("likewise").warning(text)


@contextmanager
def unannounced() -> Iterator[None]:
    token = _announces.set(False)
    try:
        yield
    finally:
        _announces.reset(token)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send reports to `listener` meanwhile. `None` silences a job that runs inside another."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
