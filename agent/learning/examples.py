"""Labels as training examples for the site trainer: no address, and nothing undone, unsure or held back."""

from msgspec import Struct

from agent.events import Window
from agent.store import Connection, labels


class FlowExample(Struct, frozen=True):
    id: int  # the label's; an incident's label may give several examples
    label: str
    time: int
    features: list[float]


class SentenceExample(Struct, frozen=True):
    id: int
    label: str  # `POLICY` or `NOT_POLICY`
    time: int
    text: str


def flow_examples(db: Connection) -> list[FlowExample]:
    return [
        FlowExample(label.id, label.label, label.time, window.features)
        for label in reversed(labels.in_force(db, "flow"))
        for window in label.examples
        if isinstance(window, Window) and not label.held
    ]


def sentence_examples(db: Connection) -> list[SentenceExample]:
    return [
        SentenceExample(label.id, label.label, label.time, text)
        for label in reversed(labels.in_force(db, "policy"))
        for text in label.examples
        if isinstance(text, str)
    ]
