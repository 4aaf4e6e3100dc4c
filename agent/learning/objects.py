"""DNP3 objects in an operator's words."""

import re
from typing import Final

_CLASSES: Final = {1: "all present values", 2: "class 1 events", 3: "class 2 events", 4: "class 3 events"}
_GROUPS: Final = {
    0: "device attributes",
    **dict.fromkeys((1, 3), "status inputs"),
    **dict.fromkeys((2, 4), "status changes"),
    10: "output states",
    **dict.fromkeys((11, 13), "output changes"),
    12: "controls",
    20: "counters",
    21: "frozen counters",
    **dict.fromkeys((22, 23), "counter changes"),
    **dict.fromkeys((30, 31), "analog inputs"),
    **dict.fromkeys((32, 33), "analog changes"),
    34: "deadbands",
    **dict.fromkeys((40, 41), "set points"),
    **dict.fromkeys((42, 43), "set point changes"),
    **dict.fromkeys((50, 51), "the time"),
    52: "a delay",
    70: "a file",
    80: "indication bits",
    **dict.fromkeys(range(85, 89), "data sets"),
    90: "an application",
    **dict.fromkeys(range(110, 114), "text"),
    **dict.fromkeys(range(120, 123), "authentication"),
}


def plain_objects(headers: list[str]) -> list[str]:
    """From a `Message`'s "g30v1 0-7" to "analog inputs 0-7". Counts are left out, so that polls look alike."""
    names = list(dict.fromkeys(map(_plain, headers)))
    events = [name for name in _CLASSES.values() if name in names and name.startswith("class")]
    if len(events) < 2:
        return names
    joined = f"class {'/'.join(name.split()[1] for name in events)} events"
    return [joined, *(name for name in names if name not in events)]


def _plain(header: str) -> str:
    match = re.fullmatch(r"g(\d+)v(\d+)(?: (\d+-\d+)| .*)", header)
    if match is None:
        return header
    group, variation = int(match[1]), int(match[2])
    name = _CLASSES.get(variation) if group == 60 else _GROUPS.get(group)
    return " ".join(filter(None, (name or f"object group {group}", match[3])))
