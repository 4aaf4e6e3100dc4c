"""Decoded messages for a person to read."""

from agent.dnp3.link import Frame
from agent.dnp3.names import function_name, indication_names, link_function_name
from agent.events import Message
from agent.flows.observation import NONE, Observation


def transcribe(seen: Observation, frame: Frame, packet: int) -> Message:
    fragment = seen.fragment
    link_only = seen.function == NONE
    return Message(
        time=seen.time,
        packet=packet,
        flow=seen.connection.flow_from(seen.sender),
        from_master=seen.from_master,
        source=frame.source,
        destination=frame.destination,
        function=None if link_only else int(seen.function),
        name=link_function_name(frame.control) if link_only else function_name(seen.function),
        sequence=None if link_only else int(fragment.sequence),
        indications=[] if link_only else indication_names(fragment.indications),
        objects=[] if link_only else fragment.objects,
        controls=[] if link_only else [command.describe() for command in fragment.commands],
    )
