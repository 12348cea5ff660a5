"""Column names: making them unique, finding the one that an option means, and knowing likewise's own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from rapidfuzz.distance import OSA

from likewise.errors import InputError
from likewise.words import listed, shortened

KEY_COLUMN = "likewise_row"
CHECK_COLUMN = "likewise_check"
ANSWER_COLUMN = "likewise_answer"
RESULT_SUFFIXES = ("_filled", "_confidence", "_reason")


def name_key(name: object) -> str:
    """A name with its case, outer spaces and Unicode form set aside."""
    return unicodedata.normalize("NFC", str(name).strip().casefold())


def name_words(name: str) -> list[str]:
    """The words of a name.

    >>> name_words("GeneID"), name_words("Sample_no.")
    (['gene', 'id'], ['sample', 'no'])
    """
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def matching_columns(name: object, columns: Iterable[str]) -> list[str]:
    """The column spelled exactly so, or else all that differ from `name` only in case and outer spaces."""
    names, key = list(columns), name_key(name)
    return [str(name)] if str(name) in names else [column for column in names if name_key(column) == key]


def find_column(name: object, columns: Iterable[str], role: str) -> str:
    """The column that `name` means. `role` says who asks for it, such as "--target".

    >>> find_column(" species", ["Island", "Species"], "--target")
    'Species'
    """
    names = list(columns)
    found = matching_columns(name, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"'{name}' ({role}) could be {listed(map(repr, found))}. Spell it exactly as one of them.")
    remedy = suggestion(name, names) or f"The columns are {listed(map(shortened, names), most=12)}."
    raise InputError(f"There is no column '{name}' ({role}). {remedy}")


def suggestion(name: object, columns: Iterable[str]) -> str:
    """A question that offers the nearest column, or nothing if none is near."""
    by_key = {name_key(column): column for column in columns}
    nearest = get_close_matches(name_key(name), by_key, n=1)
    return f"Did you mean '{by_key[nearest[0]]}'?" if nearest else ""


def check_new_target(target: str, columns: Iterable[str], answered: Iterable[str], meant: Iterable[str]) -> None:
    """Refuse a new target that is probably a slip for a column, or for a target that has been `answered`.

    The columns that other options name are `meant` to be what they are.
    """
    columns, answered, key = list(columns), list(answered), name_key(target)
    if matching_columns(target, [*columns, *answered]):
        return
    aside = set(map(name_key, meant))
    for name in (one for one in (*answered, *columns) if name_key(one) not in aside):
        if len(key) > 2 and OSA.distance(key, name_key(name)) <= 1 + (len(key) > 7):
            remedy = f"'{name}' to --ignore or to --kind" if name in columns else "another file as --answers"
            raise InputError(
                f"There is no column '{target}' (--target). Did you mean '{name}'? To start a new one, give {remedy}."
            )


def own_columns(columns: Iterable[str], target: str | None = None) -> list[str]:
    """The columns that an earlier run of likewise wrote.

    One suffix alone may be the user's, as in `refund_reason`, so it counts only after the target's name.

    >>> own_columns(["y", "y_filled", "y_reason", "refund", "refund_reason", "likewise_row"])
    ['y_filled', 'y_reason', 'likewise_row']
    """
    keys = {column: name_key(column) for column in columns}
    present = set(keys.values())
    stems = {key.removesuffix("_filled") for key in present if key.endswith("_filled")}
    stems = {stem for stem in stems if f"{stem}_confidence" in present or f"{stem}_reason" in present}
    prefixes = ("likewise_", *(probability_name(stem, "") for stem in stems))
    if target is not None:
        stems.add(name_key(target))
    written = {stem + suffix for stem in stems for suffix in RESULT_SUFFIXES}
    return [column for column, key in keys.items() if column != target and (key in written or key.startswith(prefixes))]


def data_columns(columns: Sequence[str], target: str | None) -> list[str]:
    """All but the target and the `own_columns`. The keys of rows are made from these."""
    left_out = {target, *own_columns(columns, target)}
    return [name for name in columns if name not in left_out]


def probability_name(target: str, name: str) -> str:
    """The column that holds the probability of the class of this name."""
    return f"{target}_probability_{name}"


def check_result_names(columns: Iterable[str], target: str) -> None:
    """Stops before a stream replaces a column of the user's. A stream's own two come together."""
    taken = result_columns(columns, target)
    if len(written := [taken[suffix] for suffix in RESULT_SUFFIXES[:2] if suffix in taken]) == 1:
        raise name_clash(written)


def result_columns(columns: Iterable[str], target: str) -> dict[str, str]:
    """By their suffixes, the columns that have the names of this target's results."""
    suffixes = {name_key(target + suffix): suffix for suffix in RESULT_SUFFIXES}
    return {suffixes[name_key(column)]: column for column in columns if name_key(column) in suffixes}


def name_clash(taken: Sequence[str]) -> InputError:
    them = "them" if len(taken) > 1 else "it"
    return InputError(
        f"The table has {listed(map(repr, taken))}, and likewise would write its own in place of {them}. "
        f"Rename {them}, or remove {them} if an earlier run wrote {them}."
    )


def unique_names(names: Sequence[str]) -> list[str]:
    """A name for every column, and no name twice.

    >>> unique_names(["a", "b", "", "a"])
    ['a (1)', 'b', 'column3', 'a (2)']
    """
    names = [name if name.strip() else f"column{index}" for index, name in enumerate(names, 1)]
    counts, numbers = Counter(names), Counter[str]()
    result = []
    for name in names:
        unique = name
        while counts[name] > 1 and unique in counts:
            numbers[name] += 1
            unique = f"{name} ({numbers[name]})"
        result.append(unique)
    return result
