"""The hours that a sentence gives."""

import re
from typing import Final

from agent.errors import UserError
from agent.rules import hours

_CLOCK: Final = r"(?:noon|midday|midnight|\d\d?(?:[:.]?[0-5]\d)?(?: ?[ap]\.?m\b\.?| ?(?:hours|hrs|h|o'clock)\b)?)"
_EXACT: Final = r"(?=noon|mid|\d\d?[:.]\d\d|\d{4}\b|\d\d? ?[ap]\.?m\b)"
_UNTIL: Final = r"(?: ?[-\u2013—] ?| (?:to|until|till|through|thru) )"
_DAY: Final = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?-i:Mon|Tue|Wed|Thu|Fri|Sat|Sun))\b"
_DAY_RUN: Final = rf"(?:week ?days?\b|week-?ends?\b|{_DAY}(?:{_UNTIL}{_DAY})?)"
_LEAD: Final = r"(?:(?:on|at|over|during|from|between|within|in|of|the|a|an|each|every|any|hours|period|window) )*"

_SPAN: Final = re.compile(rf"\b{_LEAD}(?<![.\d/])({_CLOCK})(?:{_UNTIL}| and ){_EXACT}({_CLOCK})(?![.:]?\d)", re.I)
_LIMIT: Final = re.compile(rf"\b(before|after) {_EXACT}({_CLOCK})", re.I)
_DAYS: Final = re.compile(rf"\b{_LEAD}({_DAY_RUN}(?:(?:,? and |,? or |, )(?:on |at )?{_DAY_RUN})*)", re.I)
_VAGUE: Final = re.compile(
    rf"\b{_LEAD}(?:(?:after|before|out of|off|their|its)[- ])?"
    r"(?:(?:normal|regular|standard|approved|agreed|scheduled|planned|designated|declared|published|defined) )*"
    r"(?:(?:business|working|work|office|peak|quiet|staffed|daylight|core|shift|duty) (?:hours|days?|periods?)"
    r"|(?:maintenance|outage|change|service|test|patch\w*|commissioning) (?:windows?|periods?)|(?<=[- ])hours"
    r"|(?:day|night) ?(?:shifts?|time)|(?:over)?nights?|nightly|evenings?|(?:public |bank )?(?P<holiday>holidays?))\b",
    re.I,
)
_ALWAYS: Final = re.compile(
    r",? ?\b(?:at (?:any|all) (?:times?|hours?)(?: of (?:the )?day(?: or night)?)?|a?round the clock|24/7"
    r"|day (?:or|and)"
    r" night|(?:in|under) any circumstances?|for any (?:reason|purpose)|24 hours a day|(?:site"
    r"|local) time|inclusive)\b",
    re.I,
)
_ALWAYS_INSET: Final = re.compile(rf"(?=,)(?:{_ALWAYS.pattern}),", re.I)
_ZONE: Final = re.compile(r"\b(?:UTC|GMT|[ECMP][SD]?T|CES?T|BST|(?:Eastern|Central|Mountain|Pacific) [Tt]ime)\b")
_MARKS: Final = re.compile(r"~(?:[ ,()]*(?:(?:and|or) )?~)*\)?")
_OUTSIDE: Final = re.compile(r"\b(?:outside(?: of)?|except(?: for)?|other than|unless it is|apart from) ~", re.I)


def take_hours(text: str) -> tuple[str, str | None]:
    """The text with `~` where it spoke of times, and the hours; None where they are not defined."""
    text = _ALWAYS.sub("", _ALWAYS_INSET.sub("", text.replace("~", " ")))
    spans, limits = _SPAN.findall(text), _LIMIT.findall(text)
    text = _LIMIT.sub("~", _SPAN.sub("~", text))
    days = _DAYS.findall(text)
    text = _DAYS.sub("~", text)
    vague = [match["holiday"] or not (spans or limits) for match in _VAGUE.finditer(text)]
    text = _VAGUE.sub("~", text)
    if "~" not in text:
        return text, hours.ALWAYS
    is_either = days and (spans or limits) and re.search(r"~,? or (?:outside |on |at )?~", text) and len(limits) < 2
    text, outside = _OUTSIDE.subn("~", _MARKS.sub("~", text))
    if any(vague) or is_either or len(spans) + bool(limits) > 1 or len(days) > 1 or _ZONE.search(text):
        return _ZONE.sub("", text), None
    if limits:
        ends = {word.lower(): clock for word, clock in limits}
        spans = [(ends.get("after", "00:00"), ends.get("before", "24:00"))]
    parts = ["outside"] * bool(outside) + [_days(found) for found in days] + [_span(*span) for span in spans]
    try:
        return text, hours.spelling(" ".join(parts))
    except UserError:
        return text, None


def _days(text: str) -> str:
    text = re.sub(r"week-?ends?", "sat-sun", re.sub(r"week ?days?", "mon-fri", text.lower()))
    runs = re.findall(r"(mon|tue|wed|thu|fri|sat|sun)\w*(?:-(\w{3}))?", re.sub(_UNTIL, "-", text))
    return ",".join(f"{first}-{last or first}" for first, last in runs)


def _span(start: str, end: str) -> str:
    if re.fullmatch(r"\d\d?", start) and not re.match(r"\d\d?[:.]?\d\d", end):
        return "?"  # "between 1 and 5 pm" could start in the morning
    return f"{_clock(start.lower())}-{_clock(end.lower())}"


def _clock(text: str) -> str:
    match = re.match(r"(\d\d??)[:.]?(\d\d)?(?!\d) ?([ap])?", text)
    if match is None:
        return "00:00" if text == "midnight" else "12:00"
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1])
    return f"{hour}:{match[2] or '00'}"
