"""What is usual on a window's link."""

from typing import Final

from agent.events import Window
from agent.flows.schema import EVIDENCE_FEATURES, FEATURES
from agent.learning.choices import evident_attacks
from agent.store import Connection, windows

LENGTH: Final = 200  # windows: about seven hours
MIN_LENGTH: Final = 3  # fewer show no habit
USUAL_SHARE: Final = 0.25


def history(db: Connection, window: Window) -> list[Window]:
    """The windows before this one between the same two hosts, newest first."""
    earlier = windows.of_link(db, window.master, window.outstation, since=0, until=window.start - 1, limit=LENGTH)
    return [judged.window for judged in earlier]


def usual_evidence(db: Connection, window: Window) -> list[str]:
    """The evidence features that the link's ordinary windows often hold. With too few to tell, all of them."""
    ordinary = [each.features for each in history(db, window) if not evident_attacks(each)]
    if len(ordinary) < MIN_LENGTH:
        return list(EVIDENCE_FEATURES)
    counts = dict(zip(FEATURES, zip(*ordinary, strict=True), strict=True))
    return [name for name in EVIDENCE_FEATURES if sum(map(bool, counts[name])) > USUAL_SHARE * len(ordinary)]
