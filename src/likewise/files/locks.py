"""The lock that a stream holds on its output and on its state."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from likewise.errors import InputError
from likewise.files.text import os_reason

_OWN_LOCKS: set[Path] = set()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs from an output. The lock is the operating system's, so it ends with the process."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file := _lock_file(path))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another stream is using {path}. Wait for it or stop it, or name another file.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {os_reason(error)}. Choose another place.") from error
    _OWN_LOCKS.add(lock_file)
    try:
        yield
    finally:
        _OWN_LOCKS.remove(lock_file)
        # On POSIX the file can go safely only while it is locked, and on Windows only once it is not.
        if os.name != "nt":
            _remove(lock_file)
        lock.release()
        if os.name == "nt":
            _remove(lock_file)


def check_unlocked(path: Path) -> None:
    """Refuse an output that another process's stream is writing."""
    if (lock_file := _lock_file(path)).exists() and lock_file not in _OWN_LOCKS:
        with locked(path):
            pass


def _lock_file(path: Path) -> Path:
    return (place := path.resolve()).with_name(f".{place.name}.lock")


def _remove(lock_file: Path) -> None:
    with suppress(OSError):
        lock_file.unlink()
