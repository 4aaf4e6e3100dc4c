"""Giving and taking back labels. The daemon sees the change through the store, and refits."""

from typing import Final

from agent import times
from agent.detect.signatures import KIND_OF_CLASS
from agent.errors import UserError
from agent.events import Incident, Window
from agent.flows.schema import FEATURES, NORMAL, OTHER_ATTACK, REQUIRED_EVIDENCE
from agent.learning.choices import choices, evident_attacks
from agent.learning.history import usual_evidence
from agent.store import Connection, incidents, labels, questions, windows
from agent.store.incidents import Finding
from agent.store.labels import Label
from agent.store.questions import FlowSubject

MAX_INCIDENT_WINDOWS: Final = 8  # enough to show its variety, while one click cannot outweigh a day's answers
MAX_SEARCHED: Final = 200  # windows of the incident's link
LONGEST_WINDOW: Final = times.HOUR  # the most that the configuration allows

# The kinds of incident that show in a window's features, and the feature that shows each. The others, such as a new
# master, may be ordinary polling, which must not be learned as an attack.
_EVIDENCE_OF_KIND: Final = {
    **{KIND_OF_CLASS[name]: evidence for name, evidence in REQUIRED_EVIDENCE.items()},
    "function_sweep": "function_sweeps",
    "point_sweep": "point_sweeps",
    "dangerous_broadcast": "broadcasts",
}
_CLASS_OF_KIND: Final = {kind: name for name, kind in reversed(KIND_OF_CLASS.items())}


def answer(db: Connection, question_id: int, label: str, who: str) -> Label:
    question = questions.get(db, question_id)
    if question is None or question.asked is None:
        raise UserError(f"There is no question {question_id}.")
    if question.state == "answered":
        raise UserError(f"Question {question_id} has been answered already.")
    subject = question.subject
    allowed = [choice.label for choice in choices(subject)]
    if label not in allowed:
        raise UserError(f"{label!r} does not answer question {question_id}. Choose from {', '.join(allowed)}.")
    questions.set_state(db, question_id, "answered")
    draft = Label(
        task=question.task,
        label=label,
        who=who,
        time=times.now(),
        question_id=question_id,
        about=f"question {question_id} ({subject.about})",
        usual=subject.usual if isinstance(subject, FlowSubject) else [],
        examples=[subject.window if isinstance(subject, FlowSubject) else subject.text],
    )
    return labels.add(db, draft)


def judge_incident(db: Connection, incident_id: int, finding: Finding, who: str) -> Label:
    """Replaces any earlier finding. It teaches the model alone: the detector will raise the same alert again."""
    case = incidents.require(db, incident_id)
    if earlier := labels.of_incident(db, incident_id):
        labels.undo(db, earlier.id, who)
    incidents.set_finding(db, incident_id, finding)
    found = _windows_of(db, case.incident)
    draft = Label(
        task="flow",
        label=NORMAL if finding == "false" else _CLASS_OF_KIND.get(case.incident.kind, OTHER_ATTACK),
        who=who,
        time=times.now(),
        incident_id=incident_id,
        about=incidents.describe(case),
        usual=usual_evidence(db, found[0]) if found else [],
        examples=[*found],
    )
    return labels.add(db, draft)


def undo(db: Connection, who: str, label_id: int | None = None) -> Label:
    """Takes back a label, by default this person's last, and opens its question again."""
    label = labels.last_by(db, who) if label_id is None else labels.get(db, label_id)
    if label is None or label.undone_at is not None:
        raise UserError("There is no such answer to undo." if label_id else "You have no answer to undo.")
    if label.question_id is not None:
        questions.set_state(db, label.question_id, "open")
    if label.incident_id is not None:
        incidents.set_finding(db, label.incident_id, None)
    return labels.undo(db, label.id, who)


def attach_late_windows(db: Connection, now: int) -> None:
    """An incident can be judged before its first window has closed."""
    for label in labels.without_examples(db, now - LONGEST_WINDOW):
        case = incidents.get(db, label.incident_id or 0)
        if case and (found := _windows_of(db, case.incident)):
            labels.set_examples(db, label, found, usual_evidence(db, found[0]))


def _windows_of(db: Connection, incident: Incident) -> list[Window]:
    alert = incident.alert
    if alert.flow is None or incident.kind not in {*_EVIDENCE_OF_KIND, "other_attack"}:
        return []
    master = alert.flow.dest_ip if alert.flow.src_ip == alert.outstation else alert.flow.src_ip
    until = incident.last + LONGEST_WINDOW
    nearby = windows.of_link(db, master, alert.outstation, since=incident.first, until=until, limit=MAX_SEARCHED)
    found = [each.window for each in nearby if each.window.start <= incident.last and _shows(each, incident.kind)]
    return found[:: len(found) // MAX_INCIDENT_WINDOWS + 1]


def _shows(judged: windows.Judged, kind: str) -> bool:
    """Whether the window holds this kind of incident, and no other attack that the finding would pass over."""
    if any(KIND_OF_CLASS[name] != kind for name in evident_attacks(judged.window)):
        return False
    if kind == "other_attack":
        return judged.verdict.label == OTHER_ATTACK
    return judged.window.features[FEATURES.index(_EVIDENCE_OF_KIND[kind])] > 0
