"""A table written as a folder of Parquet partitions, which appears whole or not at all."""

import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import dask
import pyarrow as pa
import pyarrow.parquet as pq

from likewise.cluster.partitions import broadcast, compute_all
from likewise.errors import InputError
from likewise.files.output import check_force, check_output, write_error
from likewise.files.text import STANDARD_STREAM

_PART = re.compile(r"likewise\.\d{6,}\.parquet")


def partition_path(folder: Path, at: int) -> Path:
    """Padded, so that tools which sort by name keep the order of the rows."""
    return folder / f"likewise.{at:06d}.parquet"


def check_folder_output(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse, before any work is done, a folder that would destroy something or cannot be written."""
    if str(path) == STANDARD_STREAM or path.suffix.lower() not in ("", ".parquet"):
        raise InputError(f"A cluster writes a folder of Parquet parts, not {path}. Give -o a name such as out.parquet.")
    place = path.resolve()
    for source in (one.resolve() for one in inputs):
        if place.is_relative_to(source) or source.is_relative_to(place):
            raise InputError(f"{path} overlaps the input {source.name}. Choose another place with -o.")
    if not path.exists():
        check_output(path, (), force)
    elif not path.is_dir() or not all(_PART.fullmatch(held.name) for held in path.iterdir()):
        raise InputError(f"{path} exists, and is not a folder of parts that likewise wrote. Choose another with -o.")
    else:
        check_force(path, force)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`, which takes its place if the block ends well and is removed if not."""
    place = path.resolve()
    new, old = (place.with_name(f".likewise-{secrets.token_hex(6)}") for _ in range(2))
    try:
        new.mkdir()
        if place.exists():
            shutil.copymode(place, new)
        yield new
        if place.exists():
            place.rename(old)
        new.rename(place)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise write_error(path, error, "Make room, or choose with -o a place that every worker can reach.") from error
    finally:
        if old.exists() and not place.exists():
            old.rename(place)
        shutil.rmtree(new, ignore_errors=True)


def unify_schemas(folder: Path, schemas: Sequence[pa.Schema]) -> None:
    """Rewrites each partition whose types are not those of the whole, such as one with a column of only nulls."""
    whole = pa.schema([_common([schema.field(name) for schema in schemas]) for name in schemas[0].names])
    odd, common = [at for at, schema in enumerate(schemas) if not schema.equals(whole)], broadcast(whole)
    compute_all([dask.delayed(_recast)(partition_path(folder, at), common) for at in odd])


def _common(fields: Sequence[pa.Field]) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except pa.ArrowException:
        return fields[0].with_type(pa.large_string())


def _recast(path: Path, schema: pa.Schema) -> None:
    """By way of another name, so that a worker that dies meanwhile leaves the partition readable."""
    pq.write_table(pq.read_table(path, partitioning=None).cast(schema), again := path.with_suffix(".again"))
    again.replace(path)
