"""The answers that a question allows, each with its key."""

from typing import Final

from msgspec import Struct

from agent.events import Window
from agent.flows.schema import FEATURES, NORMAL, OTHER_ATTACK, REQUIRED_EVIDENCE
from agent.store.labels import NOT_POLICY, POLICY, UNSURE
from agent.store.questions import SentenceSubject, Subject

PLAIN_NAMES: Final = {
    NORMAL: "Normal for this plant",
    "COLD_RESTART": "Attack: a forced reboot (cold restart)",
    "WARM_RESTART": "Attack: a forced restart (warm restart)",
    "DISABLE_UNSOLICITED": "Attack: event reports switched off",
    "INIT_DATA": "Attack: data reset to defaults",
    "STOP_APP": "Attack: an application stopped",
    "DNP3_ENUMERATE": "Attack: a scan for outstations",
    "DNP3_INFO": "Attack: a scan for outstations",
    "REPLAY": "Attack: recorded messages sent again",
    OTHER_ATTACK: "Attack of another kind",
    POLICY: "An access rule",
    NOT_POLICY: "Not an access rule",
    UNSURE: "Not sure",
}


class Choice(Struct, frozen=True):
    key: str
    label: str
    text: str


def choices(subject: Subject) -> list[Choice]:
    """An attack is offered by name only where the window holds its evidence."""
    if isinstance(subject, SentenceSubject):
        keyed = {"y": POLICY, "n": NOT_POLICY}
    else:
        named = {str(number): name for number, name in enumerate(evident_attacks(subject.window), 1)}
        keyed = {"n": NORMAL, **named, "a": OTHER_ATTACK}
    return [Choice(key, label, PLAIN_NAMES[label]) for key, label in (keyed | {"s": UNSURE}).items()]


def evident_attacks(window: Window) -> list[str]:
    """Of the two sweep classes, which nobody can tell apart, only the first."""
    found: dict[str, str] = {}
    for name, evidence in REQUIRED_EVIDENCE.items():
        if window.features[FEATURES.index(evidence)] > 0:
            found.setdefault(evidence, name)
    return list(found.values())
