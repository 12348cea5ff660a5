"""The `strptime` patterns of a date, from its shape: the text with a 9 for each digit.

pandas guesses a pattern too, but none for two-digit years, other languages or named time zones, and it takes 1.2.10
for a date.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from likewise.table.kinds.months import is_weekday, month_of

_HOURS_AHEAD = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "SAST": 2,
    "EEST": 3,
    "MSK": 3,
    "IST": 5.5,
    "HKT": 8,
    "SGT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "AEST": 10,
    "ACDT": 10.5,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "BRT": -3,
    "ADT": -3,
    "AST": -4,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
    "AKDT": -8,
    "AKST": -9,
    "HST": -10,
}
_TIME = re.compile(
    r"(?P<join>^|T|,? +|:)(?P<clock>99?:99(?P<seconds>:99(?P<fraction>[.,]9+)?)?)(?P<half>\s?[AaPp][Mm])?"
    rf"(?: ?(?P<name>{'|'.join(_HOURS_AHEAD)})\b)?(?P<zone> ?[-+]99?(?::?99)?)?"
)
_FILLERS = {"st", "nd", "rd", "th", "of", "at", "er", "de", "del", "um", "uhr", "à", "г", "r", *"年月日년월일"}
_TOKEN = re.compile(r"(9+|[^\W\d_]+)")
_MAX_LENGTH = 60


@dataclass(frozen=True)
class Pattern:
    """`read` and `write` have a pattern for each order of day and month, and `unpadded` the codes of one digit.

    A `month` that has a name is replaced by its number before reading. The clock is `offset` seconds ahead of UTC.
    """

    read: dict[str, str]
    write: dict[str, str]
    unpadded: dict[str, str]
    month: str
    offset: int


@lru_cache(4096)
def date_pattern(shape: str) -> Pattern | None:
    """None for what is no date or time.

    >>> date_pattern("Fr, 9. Okt 9999 99:99 CET").write["mdy"], date_pattern("9/99/99").read, date_pattern("9.9.99")
    ('%d. %b %Y %H:%M CET', {'dmy': '%d/%m/%y', 'mdy': '%m/%d/%y'}, None)
    """
    if len(shape) > _MAX_LENGTH:
        return None
    time = _TIME.search(shape)
    # Gaps and tokens alternate, and a line break stands where the time does.
    parts = _TOKEN.split((shape[: time.start()] + "\n" + shape[time.end() :] if time else shape).replace("%", "%%"))
    numbers = [at for at, part in enumerate(parts) if part.startswith("9")]
    words = [at for at in range(1, len(parts), 2) if at not in numbers and parts[at].lower() not in _FILLERS]
    if len(words) > 2 or shape.count("\n") or not re.fullmatch(r"[-/.,º\s]*", "".join(parts[::2])):
        return None
    if parts[0].strip() or (len(numbers) not in (2, 3) and not (len(numbers) == 1 and words) and parts != ["\n"]):
        return None
    has_weekday = words[:1] == [1] and len(numbers) + len(words) == 4 and is_weekday(parts[1])
    month = words[has_weekday:]
    if not (fields := _fields(parts, numbers, month)):
        return None
    read, write, unpadded = {}, {}, {}
    hour = "HI" if time and time["clock"].startswith("9:") else ""
    for order, codes in fields.items():
        pieces = [codes.get(at, part) for at, part in enumerate(parts)]
        read[order] = "".join(pieces).replace("\n", _clock(time, True))
        unpadded[order] = hour + "".join(code[1] for at, code in codes.items() if parts[at] == "9")
        pieces = [re.sub("^(st|nd|rd|th|er)$", "", piece) for piece in pieces[3 * has_weekday :]]
        if has_weekday and re.fullmatch("Mon|Tue|Wed|Thu|Fri|Sat|Sun|[A-Z][a-z]+day", parts[1]):
            pieces[:0] = "%a" if len(parts[1]) == 3 else "%A", parts[2]
        named = "%b" if len("".join(parts[at] for at in month)) <= 4 else "%B"
        write[order] = "".join(pieces).replace("%m", named if month else "%m").replace("\n", _clock(time, False))
    offset = _HOURS_AHEAD[time["name"]] if time and time["name"] and not time["zone"] else 0
    return Pattern(read, write, unpadded, parts[month[0]] if month else "", int(offset * 3600))


def _fields(parts: list[str], numbers: list[int], month: list[int]) -> dict[str, dict[int, str]]:
    """For each order, the code that each part stands for."""
    places, lengths = sorted(numbers + month), [len(parts[at]) for at in numbers]
    year = "%Y" if 4 in lengths else "%y"
    gap = "".join(parts[numbers[0] + 1 : numbers[1]]) if len(numbers) > 1 else ""
    if not places:
        return {"dmy": {}, "mdy": {}}
    if len(month) > 1 or len(places) > 3 or lengths.count(4) > 1 or not set(lengths) <= {1, 2, 4}:
        return {}
    if len(places) == 2:  # a month, but 2024.03 is a number
        others = iter(["%m"])
        is_month = 4 in lengths and (month or (2 in lengths and gap in ("-", "/")) or gap.strip() in ("年", "년"))
        orders = (
            [["%Y" if len(parts[at]) == 4 and at in numbers else next(others) for at in places]] if is_month else []
        )
    elif month:
        others = iter((year, "%d") if lengths[0] == 4 else ("%d", year))
        orders = [["%m" if at in month else next(others) for at in places]] if max(lengths[0], lengths[1]) > 1 else []
    elif lengths[0] == 4:
        orders = [["%Y", "%m", "%d"]]
    else:
        # 1.2.10 is a version and 12 10 20 a list; a date in such a form has a full year or two digits throughout.
        is_date = gap in ("-", "/") or (gap.strip() == "." and (lengths[2] == 4 or lengths == [2, 2, 2]))
        orders = [["%d", "%m", year], ["%m", "%d", year]] if is_date and lengths[2] > 1 and lengths[1] < 4 else []
    if not orders or (month and not month_of(parts[month[0]])):
        return {}
    return {"dmy": dict(zip(places, orders[0], strict=True)), "mdy": dict(zip(places, orders[-1], strict=True))}


def _clock(time: re.Match[str] | None, to_read: bool) -> str:
    if not time:
        return ""
    clock = ("%I:%M" if time["half"] else "%H:%M") + ":%S" * bool(time["seconds"])
    if fraction := time["fraction"]:
        clock += fraction[0] + ("%f" if to_read else f"%{min(len(fraction) - 1, 6)}f")
    zone = time.string[max(time.end("clock"), time.end("half")) : time.end()]
    return time["join"] + clock + (time["half"][:-2] + "%p" if time["half"] else "") + re.sub(r"[-+]9.*", "%z", zone)
