"""Modes for outputs, so that none is readable by more people than an input. Its owner can always read and write it."""

import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from likewise.files.text import STANDARD_STREAM


def hidden_beside(path: Path, suffix: str = "") -> Path:
    return path.with_name(f".likewise-{secrets.token_hex(6)}{suffix}")


def create_private(path: Path, inputs: Iterable[Path], *, folder: bool = False) -> bool:
    """Make an empty file or folder that only the readers of all `inputs` can open. False if there is one already."""
    if (path := path.resolve()).exists():
        return False
    # A probe shows the group and the mode of what is made here, which the umask and the parent folder both decide.
    probe = hidden_beside(path)
    try:
        probe.mkdir()
        usual = probe.stat()
    finally:
        with suppress(OSError):
            probe.rmdir()
    mode = _narrowed(usual.st_mode, usual.st_gid, inputs)
    try:
        if folder:
            path.mkdir(mode | stat.S_IRWXU)
        else:
            path.touch(mode & 0o666, exist_ok=False)
    except FileExistsError:
        return False
    return True


def restrict(path: Path, inputs: Iterable[Path], like: Path | None = None) -> None:
    """Give a file or folder its own mode, or that of `like`, without access for those who cannot read all `inputs`."""
    with suppress(OSError):  # some file systems have no modes
        path.chmod(_narrowed((like or path).stat().st_mode, path.stat().st_gid, inputs))


def _narrowed(mode: int, group: int, inputs: Iterable[Path]) -> int:
    for source in inputs:
        with suppress(OSError):
            found = os.fstat(0) if str(source) == STANDARD_STREAM else source.stat()
            is_stored = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)  # a pipe's mode tells nothing
            by_group, by_others = found.st_mode & stat.S_IRGRP, found.st_mode & stat.S_IROTH
            if is_stored and not (by_group and by_others):
                mode &= ~stat.S_IRWXO if by_group and found.st_gid == group else ~(stat.S_IRWXG | stat.S_IRWXO)
    return stat.S_IMODE(mode) | stat.S_IRUSR | stat.S_IWUSR
