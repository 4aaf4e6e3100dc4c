"""A capture as a short list of who said what."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import Final

from msgspec import Struct, structs

from agent.addresses import ranges
from agent.capture.formats import Reader
from agent.dnp3 import names
from agent.events import Message
from agent.learning.objects import plain_objects
from agent.pipeline import Pipeline

MAX_STEPS: Final = 24  # a screenful
MAX_OBJECTS: Final = 3
SHORTEST_SWEEP: Final = 5  # link addresses tried in a row; fewer may be a shared line with dead outstations
LONGEST_CYCLE: Final = 4  # a poll, its reply and a confirmation, with one to spare

_ROUTINE_FUNCTIONS: Final = {None, names.CONFIRM, names.READ, names.RESPONSE, names.UNSOLICITED_RESPONSE}
_ROUTINE_INDICATIONS: Final = {"class 1 events", "class 2 events", "class 3 events"}


class Step(Struct):
    offset: int  # from the start of the window
    from_master: bool
    text: str
    notable: bool = False  # more than polling, so worth the eye
    packet: int = 0  # its number in Wireshark
    repeats: int = 1


def timeline(pcap: bytes, start: int, end: int) -> tuple[list[Step], int]:
    """The messages in this span, with routine folded, and how many more were left out."""
    pipeline = Pipeline(transcript=True)
    Reader(pipeline).feed(pcap)
    events = chain.from_iterable(pipeline.finish())
    messages = [event for event in events if isinstance(event, Message) and start <= event.time <= end]
    runs = groupby(messages, lambda message: (message.from_master, message.name, message.objects, message.controls))
    steps = _folded([step for _, run in runs for step in _steps(list(run), start)])
    kept = steps if len(steps) <= MAX_STEPS else _once_each(steps)
    return kept, len(messages) - sum(step.repeats for step in kept)


def _steps(run: list[Message], start: int) -> list[Step]:
    """One message said again and again. Folded without its addresses, a sweep would read as polling."""
    steps = [_step(message, start) for message in run]
    addresses = {message.destination for message in run}
    if len(addresses) < SHORTEST_SWEEP:
        return steps
    spans = _some(ranges(addresses).split(", "))
    return [structs.replace(step, text=f"{step.text}, to link addresses {spans}", notable=True) for step in steps]


def _step(message: Message, start: int) -> Step:
    indications = [name for name in message.indications if name not in _ROUTINE_INDICATIONS]
    notable = message.function not in _ROUTINE_FUNCTIONS or bool(indications)
    return Step(message.time - start, message.from_master, _text(message, indications), notable, message.packet)


def _text(message: Message, indications: list[str]) -> str:
    details = message.controls or plain_objects(message.objects)
    text = message.name.replace("_", " ").capitalize()
    if details:
        text += f": {_some(details)}"
    return f"{text} ({', '.join(indications)})" if indications else text


def _some(details: list[str]) -> str:
    more = f" and {len(details) - MAX_OBJECTS} more" if len(details) > MAX_OBJECTS else ""
    return ", ".join(details[:MAX_OBJECTS]) + more


def _folded(steps: Sequence[Step]) -> list[Step]:
    """Counts a cycle that repeats, such as poll and reply, in place of listing it again."""
    folded: list[Step] = []
    position = 0
    while position < len(steps):
        for length in range(1, min(LONGEST_CYCLE, len(folded)) + 1):
            cycle = folded[-length:]
            if _begins_exchange(cycle[0]) and list(map(_said, cycle)) == list(
                map(_said, steps[position : position + length])
            ):
                for step in cycle:
                    step.repeats += 1
                position += length
                break
        else:
            folded.append(steps[position])
            position += 1
    return folded


def _once_each(steps: Sequence[Step]) -> list[Step]:
    """For a busy window: each different message where it first occurs, so that a rare one is never cut off."""
    first: dict[tuple[bool, str], Step] = {}
    for step in steps:
        first.setdefault(_said(step), structs.replace(step, repeats=0)).repeats += step.repeats
    rarest = sorted(first.values(), key=lambda step: (not step.notable, step.repeats))[:MAX_STEPS]
    return sorted(rarest, key=lambda step: step.offset)


def _begins_exchange(step: Step) -> bool:
    return not step.text.startswith(("Response", "Confirm"))


def _said(step: Step) -> tuple[bool, str]:
    return step.from_master, step.text
