"""Windows and incidents as events in Suricata's EVE format."""

from functools import lru_cache
from typing import Any

import msgspec

from agent.detect.signatures import SIGNATURES
from agent.dnp3.names import function_name
from agent.events import Alert, Conversation, Flow, Incident, Message, Verdict, Window
from agent.times import SECOND, to_datetime

Record = dict[str, Any]

_encode = msgspec.json.Encoder().encode


def line(event: Record) -> bytes:
    return _encode(event) + b"\n"


def timestamp(time: int) -> str:
    return f"{_second(time // SECOND)}.{time % SECOND:06d}+0000"


@lru_cache(maxsize=256)
def _second(second: int) -> str:
    return to_datetime(second * SECOND).isoformat()[:19]


def flow_event(window: Window, verdict: Verdict) -> Record:
    start = timestamp(window.start)
    return {
        "timestamp": start,
        "event_type": "flow",
        **_flow_fields(window.flow),
        "flow": {"start": start, "end": timestamp(window.end)},
        "verdict": _verdict_fields(verdict),
    }


def alert_event(incident: Incident) -> Record:
    """Written once, when the incident opens."""
    return _incident_fields(incident, "alert", incident.first)


def incident_event(incident: Incident) -> Record:
    """Written when the incident is over, with its final count and the model's verdict."""
    event = _incident_fields(incident, "incident", incident.last)
    event["incident"] |= event.pop("alert")  # so that nothing downstream counts the alert twice
    return event


def message_event(message: Message) -> Record:
    return {
        "timestamp": timestamp(message.time),
        "event_type": "dnp3",
        "pcap_cnt": message.packet,
        **_flow_fields(message.flow),
        "dnp3": {
            "type": "request" if message.from_master else "response",
            "src": message.source,
            "dst": message.destination,
            "function_code": message.function,
            "function": message.name,
            "sequence": message.sequence,
            "indications": message.indications,
            "objects": message.objects,
            "controls": message.controls,
        },
    }


def conversation_event(conversation: Conversation) -> Record:
    return {
        "timestamp": timestamp(conversation.first_seen),
        "event_type": "conversation",
        "src_ip": conversation.client,
        "dest_ip": conversation.server,
        "dest_port": conversation.port,
        "app_proto": conversation.application,
    }


def _incident_fields(incident: Incident, event_type: str, time: int) -> Record:
    alert = incident.alert
    signature = SIGNATURES[incident.kind]
    event = {
        "timestamp": timestamp(time),
        "event_type": event_type,
        **(_hosts_of(alert) if alert.flow is None else _flow_fields(alert.flow)),
        "alert": {
            "action": "allowed",
            "gid": 1,
            "signature_id": signature.id,
            "rev": 1,
            "signature": signature.title,
            "category": signature.category,
            "severity": incident.severity,
            "metadata": {"mitre_technique_id": [signature.technique]} if signature.technique else {},
        },
        "incident": {
            "id": incident.id,
            "kind": incident.kind,
            "summary": alert.summary,
            "why": signature.why,
            "check": signature.check,
            "count": incident.count,
            "first": timestamp(incident.first),
            "last": timestamp(incident.last),
            "outstations": incident.outstations,
            **_present(rule_id=alert.rule_id, suppression_id=incident.suppression_id),
        },
        "dnp3": _present(
            outstation=alert.outstation or None,
            address=alert.address,
            function_code=alert.function,
            function=None if alert.function is None else function_name(alert.function),
            point=alert.point,
        ),
    }
    if alert.mac:
        event["ether"] = {"src_mac": alert.mac}
    if incident.verdict is not None:
        event["verdict"] = _verdict_fields(incident.verdict)
    return event


def _hosts_of(alert: Alert) -> Record:
    """An ARP claim is sent in the name of the address that it takes."""
    source = alert.claimed or alert.actor
    return _present(src_ip=source or None, dest_ip=alert.outstation or source or None)


def _flow_fields(flow: Flow) -> Record:
    return msgspec.structs.asdict(flow)


def _verdict_fields(verdict: Verdict) -> Record:
    return {"label": verdict.label, "confidence": round(verdict.confidence, 4)}


def _present(**fields: object) -> Record:
    return {name: value for name, value in fields.items() if value is not None}
