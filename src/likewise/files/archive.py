"""The format of saved models and stream states: a zip of one JSON document and `.npy` arrays. No pickle."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from likewise.errors import InputError
from likewise.files.migrations import MIGRATIONS
from likewise.files.output import replacing

# A kind's format version is one more than the number of its migrations.
FORMAT_VERSIONS = {kind: len(steps) + 1 for kind, steps in MIGRATIONS.items()}
_DOCUMENT = "likewise.json"
_ARRAY = "$array"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, RuntimeError, MemoryError)


def save_archive(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Save JSON values, with NumPy arrays anywhere among them, whole or not at all."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise TypeError(f"A {type(value).__name__} cannot be saved.")
            name = f"{len(archive.filelist)}.npy"
            with archive.open(_entry(name), "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {_ARRAY: name}

        document = json.dumps(
            {"format_version": FORMAT_VERSIONS[kind], "kind": kind, "content": content}, default=store
        )
        archive.writestr(_entry(_DOCUMENT), document)


def _entry(name: str) -> zipfile.ZipInfo:
    """A compressed member with no time stamp, so that the same content gives the same bytes."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def load_archive(path: Path) -> tuple[str, dict[str, Any]]:
    """The kind and the content that `save_archive` was given, in the newest format."""
    try:
        with zipfile.ZipFile(path) as archive:
            document = archive.read(_DOCUMENT)
            _check_version(path, json.loads(document))

            def restore(value: dict[str, Any]) -> Any:
                if value.keys() != {_ARRAY}:
                    return value
                with archive.open(value[_ARRAY]) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)

            saved = json.loads(document, object_hook=restore)
            content = saved["content"]
            for migrate in MIGRATIONS[saved["kind"]][saved["format_version"] - 1 :]:
                content = migrate(content)
            return saved["kind"], content
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a file that likewise saved. Use another copy, or make it again.")


def _check_version(path: Path, document: dict[str, Any]) -> None:
    version, newest = document["format_version"], FORMAT_VERSIONS[document["kind"]]
    if version > newest:
        raise InputError(
            f"{path} was saved by a newer likewise (format {version}; this one reads up to {newest}). "
            "Upgrade likewise to open it."
        )
