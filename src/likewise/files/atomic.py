"""Output that appears whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from likewise.errors import InputError


def check_output(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, an output that would destroy something or cannot be written."""
    try:
        if path.exists():
            _check_existing(path, inputs, force)
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {folder}. Create it, or choose another with -o.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {path}: the folder {folder} is read-only. Choose another with -o.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {os_reason(error)}. Choose another place with -o.") from error


def _check_existing(path: Path, inputs: Iterable[Path], force: bool) -> None:
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and likewise never overwrites its input. Choose another name with -o.")
    if not path.is_file():
        what = "a folder" if path.is_dir() else "not an ordinary file"
        raise InputError(f"{path} is {what}. Give -o the name of a file.")
    if not force:
        raise InputError(f"{path} already exists. Add --force to replace it, or choose another name with -o.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file beside `path`, which takes its place if the block ends well and is removed if not."""
    destination = path.resolve()  # a symbolic link stays a link to the new content
    temporary = destination.with_name(f".likewise-{secrets.token_hex(6)}{path.suffix}")
    try:
        temporary.touch(exist_ok=False)
        if destination.exists():
            shutil.copymode(destination, temporary)  # a private file stays private, also while it is written
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(destination)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {os_reason(error)}. Nothing was changed. "
            "Make room, close the file if it is open, or choose another place with -o."
        ) from error
    finally:
        temporary.unlink(missing_ok=True)


def os_reason(error: OSError) -> str:
    """What the system said, such as "no space left on device"."""
    return os.strerror(error.errno).lower() if error.errno else str(error)
