"""The names of months and weekdays in several languages, from the Unicode CLDR by Babel."""

from collections.abc import Collection
from functools import cache

# The first that has a word gives its month. Croatian is left out, since its months are others' with another meaning.
_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs hu ro tr id el ru uk".split()  # noqa: SIM905
_ENGLISH = "january february march april may june july august september october november december".split()  # noqa: SIM905
_IN_ENGLISH = {name[:length]: month for month, name in enumerate(_ENGLISH, 1) for length in (3, 4, 9)}


def month_of(word: str) -> int | None:
    """The month, from 1, that a word names.

    >>> month_of("Sept"), month_of("OKT"), month_of("février"), month_of("Main")
    (9, 10, 2, None)
    """
    key = word.lower()
    return _IN_ENGLISH.get(key) or next((keys.index(key) + 1 for keys, _ in _month_lists() if key in keys), None)


def is_weekday(word: str) -> bool:
    return word.lower()[:3] in ("mon", "tue", "wed", "thu", "fri", "sat", "sun") or word.lower() in _weekdays()


def month_names(words: Collection[str], example: str) -> tuple[str, ...]:
    """The twelve names of which most are among the `words`, in the case of an `example`. None for English ones."""
    keys = {word.lower() for word in words}
    if keys <= _IN_ENGLISH.keys() and example.istitle():
        return ()
    names = max(_month_lists(), key=lambda pair: len(keys.intersection(pair[0])))[1]
    case = str.upper if example.isupper() else str.lower if example.islower() else str.capitalize
    return tuple(map(case, names))


@cache
def _month_lists() -> list[tuple[list[str], list[str]]]:
    """Each way to name the months, in lower case and as written. Programs cut the names to three letters too."""
    from babel.dates import get_month_names  # with its languages it takes a while to load

    lists = [
        [names[month].rstrip(".") for month in range(1, 13)]
        for language in _LANGUAGES
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for names in [get_month_names(width, context, language)]
    ]
    lists += [cut for names in lists if len(set(cut := [name[:3] for name in names])) == len(names)]
    return [([name.lower() for name in names], names) for names in lists]


@cache
def _weekdays() -> set[str]:
    from babel.dates import get_day_names

    lists = [get_day_names(locale=one) for one in _LANGUAGES] + [
        get_day_names("abbreviated", locale=one) for one in _LANGUAGES
    ]
    return {name.lower().rstrip(".") for names in lists for name in names.values()}
