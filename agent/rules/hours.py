"""A rule's hours as text, such as `Mon-Fri 08:00-17:00` or `outside 22:00-06:00`."""

import re
from typing import Final

from agent.errors import UserError
from agent.rules.scope import Hours

ALWAYS: Final = "always"
DAY_MINUTES: Final = 24 * 60
DAY_NAMES: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_DAYS: Final = {name[:length].lower(): day for day, name in enumerate(DAY_NAMES) for length in (3, 4, 5, 9)}
_FORM: Final = re.compile(r"(outside )?([a-z, -]*?)(?:(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d))?")


def parse(text: str, zone: str) -> Hours | None:
    """None for always."""
    plain = " ".join(text.lower().replace("\u2013", "-").split())
    if plain == ALWAYS:
        return None
    problem = UserError(f"{text[:60]!r} is not a span of hours. Write always, Sat-Sun or outside Mon-Fri 08:00-17:00.")
    match = _FORM.fullmatch(plain) if len(plain) < 200 else None
    if not match or not (match[2] or match[3]):
        raise problem
    try:
        days = _days(match[2]) if match[2] else tuple(range(7))
    except KeyError:
        raise problem from None
    start, end = 0, DAY_MINUTES
    if match[3]:
        start, end = int(match[3]) * 60 + int(match[4]), int(match[5]) * 60 + int(match[6]) or DAY_MINUTES
    if start == end or start >= DAY_MINUTES or end > DAY_MINUTES:
        raise problem
    return Hours(start=start, end=end, zone=zone, days=days, outside=bool(match[1]))


def spelling(text: str) -> str:
    hours = parse(text, "UTC")
    if hours is None:
        return ALWAYS
    runs = re.finditer("1+", "".join("1" if day in hours.days else "0" for day in range(7)))
    days = ",".join("-".join(DAY_NAMES[day][:3] for day in sorted({run.start(), run.end() - 1})) for run in runs)
    times = "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (hours.start, hours.end))
    is_all_day = times == "00:00-24:00"
    parts = ["outside"] * hours.outside + [days] * (len(hours.days) < 7 or is_all_day) + [times] * (not is_all_day)
    return " ".join(parts)


def _days(text: str) -> tuple[int, ...]:
    days: set[int] = set()
    for run in text.strip(", ").split(","):
        first, _, last = run.partition("-")
        start, end = _DAYS[first.strip()], _DAYS[(last or first).strip()]
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return tuple(sorted(days))
