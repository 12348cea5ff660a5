"""Dataclasses as the JSON values and arrays of a stored file, under keys that no renaming in the source can change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy.sparse import csr_array

from likewise.arrays import Array

Stored = TypeVar("Stored")

# In place of a key: a class with one field is stored as that field's value.
INLINE = ""
_TAG = "$class"
# For each stored class, its attributes' keys; and the tags of those that share a base class or a union with others.
_KEYS: dict[type, dict[str, str]] = {}
_TAGS: dict[type, str] = {}
_hints = cache(get_type_hints)


def stored(*keys: str, tag: str = "", **renamed: str) -> Callable[[type[Stored]], type[Stored]]:
    """Declares a dataclass's keys. An attribute is stored under its own name, or as `attribute="key"` says.

    Users' files hold these keys and tags, so changing one takes a new format version and a migration.

    >>> from dataclasses import dataclass
    >>> @stored("name", upper="up_to")
    ... @dataclass
    ... class Bound:
    ...     name: str
    ...     upper: tuple[float, ...]
    >>> encode(Bound("mass", (2.5,))), decode(Bound, {"name": "mass", "up_to": [2.5]})
    ({'name': 'mass', 'up_to': [2.5]}, Bound(name='mass', upper=(2.5,)))
    """

    def register(cls: Any) -> Any:
        _KEYS[cls] = dict(zip(keys, keys, strict=True)) | renamed
        if differing := _KEYS[cls].keys() ^ {field.name for field in fields(cls) if field.init}:
            raise TypeError(f"The fields and the stored keys of {cls.__name__} differ in {sorted(differing)}.")
        if tag:
            _TAGS[cls] = tag
        return cls

    return register


def encode(value: Any) -> Any:
    """What `save_archive` takes. The keys of a mapping must be strings."""
    if (cls := type(value)) in _KEYS:
        content = {key: encode(getattr(value, name)) for name, key in _KEYS[cls].items()}
        return content.get(INLINE, content | ({_TAG: _TAGS[cls]} if cls in _TAGS else {}))
    if isinstance(value, csr_array):
        return {"data": value.data, "indices": value.indices, "indptr": value.indptr, "shape": list(value.shape)}
    if isinstance(value, Mapping):
        return {key: encode(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [encode(one) for one in value]
    return value.value if isinstance(value, Enum) else value


def decode(hint: Any, saved: Any) -> Any:
    """The value of type `hint` that was encoded. Only stored classes are ever built.

    Content that does not fit raises KeyError, TypeError or ValueError.
    """
    origin, arguments = get_origin(hint), get_args(hint)
    if hint == Array:
        return np.asarray(saved)
    if hint is csr_array:
        matrix = csr_array((saved["data"], saved["indices"], saved["indptr"]), tuple(saved["shape"]))
        matrix.check_format()
        return matrix
    if origin in (Union, UnionType):
        present = [one for one in arguments if one is not NoneType]
        return None if saved is None else _built(present, saved) if _is_tagged(saved) else decode(present[0], saved)
    if origin is tuple and arguments[-1] is not Ellipsis:
        return tuple(decode(*pair) for pair in zip(arguments, saved, strict=True))
    if origin in (tuple, list, Sequence):
        return (list if origin is list else tuple)(decode(arguments[0], one) for one in saved)
    if origin in (dict, Mapping):
        return {key: decode(arguments[1], one) for key, one in saved.items()}
    if hint in _KEYS or (hint is not Any and _is_tagged(saved)):
        return _built([hint], saved)
    return hint(saved) if isinstance(hint, type) and issubclass(hint, Enum) else saved


def _is_tagged(saved: Any) -> bool:
    return isinstance(saved, dict) and _TAG in saved


def _built(bases: list[type], saved: dict[str, Any]) -> Any:
    cls = bases[0]
    if _is_tagged(saved):
        [cls] = (one for one, tag in _TAGS.items() if tag == saved[_TAG] and issubclass(one, tuple(bases)))
    return cls(**{name: decode(_hints(cls)[name], saved[key] if key else saved) for name, key in _KEYS[cls].items()})
