"""What goes to syslog, and its two spellings: RFC 5424 with structured data, and CEF behind the same header."""

import ipaddress
import re
from importlib.metadata import version
from typing import Final

from msgspec import Struct

from agent import times
from agent.detect.signatures import SIGNATURES
from agent.events import Incident
from agent.store.audit import Entry
from agent.store.questions import Question
from agent.text import printable

MAX_MESSAGE_BYTES: Final = 8_000  # rsyslog splits a message at 8,096, and the rest would pass for another message
MAX_FIELD: Final = 200  # characters, so that only the closing text can ever be cut

_FACILITY: Final = 16  # local0
_DATA_ID: Final = "dnpwatch@32473"  # the enterprise number of RFC 5612, since the project has none of its own
_VERSION: Final = version("dnpwatch")
_INFORMATION: Final = 4
# Our severities as syslog's (critical, warning, notice, informational) and as CEF's.
_SYSLOG_SEVERITY: Final = {1: 2, 2: 4, 3: 5, _INFORMATION: 6}
_CEF_SEVERITY: Final = {1: 9, 2: 7, 3: 3, _INFORMATION: 1}
# CEF's own key for each field. Those that it has no key for take a labelled custom one.
_CEF_KEYS: Final = {
    **{"id": "externalId", "category": "cat", "count": "cnt", "user": "suser", "action": "act"},
    **{"actor": "src", "actor_mac": "smac", "outstation": "dst"},
    **{"technique": "cs1", "verdict": "cs2", "link_address": "cn1", "point": "cn2", "suppression": "cn3"},
}
_CEF_IPV6_KEYS: Final = {"src": "c6a2", "dst": "c6a3"}
_DATA_SPECIALS: Final = '"]'


class Notice(Struct, frozen=True, kw_only=True):
    time: int
    topic: str  # the header's MSGID
    code: str  # a signature's id, or the name of what else happened
    title: str
    text: str
    severity: int = _INFORMATION
    fields: dict[str, object]  # those that are None or empty are left out


def of_incident(incident: Incident, new: bool) -> Notice:
    alert, signature = incident.alert, SIGNATURES[incident.kind]
    return Notice(
        time=alert.time if new else incident.last,
        topic="alert" if new else "incident",
        code=str(signature.id),
        title=signature.title,
        text=alert.summary if new else f"Ended with a count of {incident.count}: {alert.summary}",
        severity=incident.severity if new and incident.suppression_id is None else _INFORMATION,
        fields={
            "id": incident.id,
            "category": signature.category,
            "technique": signature.technique,
            "actor": alert.actor if _is_ip(alert.actor) else None,
            "actor_mac": alert.mac,
            "outstation": alert.outstation,
            "link_address": alert.address,
            "point": alert.point,
            "count": incident.count,
            "verdict": incident.verdict and incident.verdict.label,
            "suppression": incident.suppression_id,
        },
    )


def of_question(question: Question) -> Notice:
    return Notice(
        time=question.asked or question.found,
        topic="question",
        code=f"question.{question.task}",
        title="A question awaits an operator",
        text=f"Question {question.id} is about {question.subject.about}. See the console or dnpwatch label.",
        severity=3,
        fields={"id": question.id},
    )


def of_audit(entry: Entry) -> Notice:
    return Notice(
        time=entry.time,
        topic="audit",
        code=entry.action,
        title=entry.action,
        text=f"{entry.who}: {entry.action} {entry.detail}".rstrip(),
        fields={"id": entry.id, "user": entry.who, "action": entry.action},
    )


def rfc5424(notice: Notice, host: str) -> bytes:
    fields = {"code": notice.code, "title": notice.title, "severity": str(notice.severity)} | _fields(notice)
    data = " ".join(f'{name}="{_escaped(value, _DATA_SPECIALS)}"' for name, value in fields.items())
    return _message(notice, host, f"[{_DATA_ID} {data}] {printable(notice.text)}")


def cef(notice: Notice, host: str) -> bytes:
    extension = {"rt": str(notice.time // times.MILLISECOND), "dvchost": host, "deviceFacility": notice.topic}
    for name, value in _fields(notice).items():
        key = _CEF_KEYS[name]
        if key in _CEF_IPV6_KEYS and ":" in value:
            key = _CEF_IPV6_KEYS[key]
        extension[key] = value
        if key[-1].isdigit():
            extension[f"{key}Label"] = name
    extension["msg"] = printable(notice.text)
    header = ("dnpwatch", "dnpwatch", _VERSION, notice.code, notice.title, str(_CEF_SEVERITY[notice.severity]))
    pairs = " ".join(f"{key}={_escaped(value, '=')}" for key, value in extension.items())
    return _message(notice, host, f"- CEF:0|{'|'.join(_escaped(part, '|') for part in header)}|{pairs}")


def _message(notice: Notice, host: str, body: str) -> bytes:
    priority = _FACILITY * 8 + _SYSLOG_SEVERITY[notice.severity]
    time = times.to_datetime(notice.time).isoformat(timespec="microseconds")
    whole = f"<{priority}>1 {time} {re.sub('[^!-~]', '_', host) or '-'} dnpwatch - {notice.topic} {body}".encode()
    return whole[:MAX_MESSAGE_BYTES].decode(errors="ignore").encode()


def _fields(notice: Notice) -> dict[str, str]:
    return {name: printable(str(value))[:MAX_FIELD] for name, value in notice.fields.items() if value not in (None, "")}


def _escaped(text: str, specials: str) -> str:
    return re.sub(rf"[\\{re.escape(specials)}]", r"\\\g<0>", text)


def _is_ip(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
