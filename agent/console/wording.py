"""Times and quantities as an operator reads and writes them."""

import re
from datetime import datetime
from typing import Final
from zoneinfo import ZoneInfo

from agent import text, times
from agent.dnp3.names import function_name
from agent.store.inventory import Names

_MICROSECONDS: Final = re.compile(r"0|[0-9]{15,17}")  # fewer digits are seconds or a date, and would be misread
_PLACE: Final = re.compile(r"(?<![\w.:])(\d+(?:\.\d+){3}|[0-9a-f]*:[0-9a-f:]*[0-9a-f])(?:/(\d{1,5})\b)?")
_SPANS: Final = (("day", times.DAY), ("hour", times.HOUR), ("minute", times.MINUTE), ("second", times.SECOND))


class Clock:
    """The site's wall clock, stopped at the moment of a request."""

    def __init__(self, zone: str) -> None:
        self.zone = ZoneInfo(zone)
        self.now = times.now()

    def local(self, moment: int) -> datetime:
        return times.to_datetime(moment).astimezone(self.zone)

    def exact(self, moment: int) -> str:
        return self.local(moment).isoformat(timespec="milliseconds")

    def short(self, moment: int, *, dated: bool = False) -> str:
        """This year goes without saying, except on a page that is printed and kept."""
        local = self.local(moment)
        year = f" {local.year}" if dated or local.year != self.local(self.now).year else ""
        return f"{local.day} {local:%b}{year}, {local:%H:%M:%S}"

    def relative(self, moment: int) -> str:
        distance = abs(self.now - moment)
        if distance < times.MINUTE:
            return "just now" if moment <= self.now else "within a minute"
        return f"{span(distance)} ago" if moment < self.now else f"in {span(distance)}"

    def read(self, written: str | None) -> int | None:
        """A moment from microseconds or ISO 8601, in the site's zone unless it names another."""
        if written is None:
            return None
        return int(written) if _MICROSECONDS.fullmatch(written) else text.moment(written, self.zone.key)


def span(length: int) -> str:
    """Such as "3 hours", in the largest unit of which there are at least two."""
    for unit, size in _SPANS:
        if length >= 2 * size or (length >= size and size <= times.MINUTE):
            return counted(round(length / size), unit)
    return f"{length // times.MILLISECOND} ms"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def compact(number: float) -> str:
    """Such as "12.5k"."""
    for suffix, size in ("G", 1e9), ("M", 1e6), ("k", 1e3):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def function(code: int) -> str:
    return function_name(code).replace("_NR", " without reply").replace("_", " ").capitalize()


def named(sentence: str, names: Names) -> str:
    """With each device's name in place of its address. Alerts are stored with addresses, since names change."""

    def rename(place: re.Match[str]) -> str:
        name = names.name(place[1], int(place[2]) if place[2] else None)
        about_the_address = sentence.endswith("address ", 0, place.start())
        return f"{place[0]} ({name})" if name and about_the_address else name or place[0]

    return _PLACE.sub(rename, sentence)
