"""Folds repeated alerts, and the model's verdicts on the same traffic, into incidents."""

from typing import Final

from agent.detect.alerts import outstation_name
from agent.detect.signatures import KIND_OF_CLASS, NOTICE, SIGNATURES
from agent.events import Alert, Incident, Verdict, Window
from agent.flows.schema import OTHER_ATTACK
from agent.rules.matcher import Matcher
from agent.rules.scope import Act, Suppression
from agent.times import LATEST, MINUTE

QUIET_PERIOD: Final = 30 * MINUTE  # without a repeat, after which an incident is over
MAX_LISTED: Final = 50  # outstations named in one incident
MAX_PER_ACTOR: Final = 8  # open incidents of one kind; an attack on more outstations than this is one attack
MAX_PER_KIND: Final = 100  # open incidents; more actors than this are one attacker forging addresses
MAX_FLOWS: Final = 10_000  # remembered for the verdicts still to come

# For these it matters to which outstation it was done. Every other kind is one incident for each actor.
_BY_OUTSTATION: Final = {"cold_restart", "warm_restart", "initialize_data", "stop_application", "configuration_command"}
# One cause, such as a failed radio or switch, shows at many outstations at once.
_PLANT_WIDE: Final = {"outstation_silent"}

Key = tuple[object, ...]


class Incidents:
    def __init__(self) -> None:
        self._open: dict[str, dict[Key, Incident]] = {kind: {} for kind in SIGNATURES}
        self._over: list[Incident] = []
        self._by_flow: dict[tuple[int, str], Incident] = {}
        self._suppressions: list[tuple[Suppression, Matcher]] = []
        self._last_id = 0

    def set_suppressions(self, suppressions: list[Suppression]) -> None:
        self._suppressions = [(suppression, Matcher(suppression.scope)) for suppression in suppressions]

    def add(self, alert: Alert) -> Incident:
        """The incident is a new one if `incident.alert is alert`."""
        suppression = self._suppression_of(alert)
        incidents = self._open[alert.kind]
        key = _key(alert, suppression, incidents)
        incident = incidents.get(key)
        if incident is not None and abs(alert.time - incident.last) > QUIET_PERIOD:
            self._over.append(incident)
            incident = None
        if incident is None:
            incident = incidents[key] = self._begin(alert, suppression)
        else:
            incident.count += alert.count
            incident.last = max(incident.last, alert.time)
        _list_outstation(incident, alert)
        if alert.flow is not None and incident.severity < NOTICE:
            if len(self._by_flow) >= MAX_FLOWS:
                self._by_flow.clear()
            self._by_flow[alert.flow.flow_id, alert.kind] = incident
            if alert.kind != "other_attack":
                self._by_flow[alert.flow.flow_id, ""] = incident
        return incident

    def judge(self, window: Window, verdict: Verdict) -> Incident | None:
        """A named attack needs evidence, which has already raised an alert; only the unnamed can open an incident."""
        kind = KIND_OF_CLASS.get(verdict.label)
        if kind is None:
            return None
        unnamed = verdict.label == OTHER_ATTACK
        incident = self._by_flow.get((window.flow.flow_id, "" if unnamed else kind))
        if incident is None or incident.last < window.start:
            if not unnamed:
                return None
            incident = self.add(_alert_from(window, verdict))
        elif not any(incident is other for other in self._open[incident.kind].values()):
            return None
        if incident.verdict is None or verdict.confidence > incident.verdict.confidence:
            incident.verdict = verdict
        return incident

    def expire(self, now: int) -> list[Incident]:
        """The incidents that have ended since the last call."""
        over, self._over = self._over, []
        for incidents in self._open.values():
            for key in [key for key, incident in incidents.items() if now - incident.last > QUIET_PERIOD]:
                over.append(incidents.pop(key))
        return over

    def close_all(self) -> list[Incident]:
        return self.expire(2 * LATEST)

    def close(self, incident_id: int) -> None:
        """Someone has dealt with the incident, so a repeat is news again."""
        for incidents in self._open.values():
            for key in [key for key, incident in incidents.items() if incident.id == incident_id]:
                self._over.append(incidents.pop(key))

    def _begin(self, alert: Alert, suppression: int | None) -> Incident:
        self._last_id = max(self._last_id + 1, alert.time)
        return Incident(
            id=self._last_id,
            kind=alert.kind,
            severity=SIGNATURES[alert.kind].severity,
            alert=alert,
            first=alert.time,
            last=alert.time,
            count=alert.count,
            outstations=[],
            suppression_id=suppression,
        )

    def _suppression_of(self, alert: Alert) -> int | None:
        for suppression, matcher in self._suppressions:
            if suppression.start <= alert.time < suppression.end and alert.kind in (suppression.kinds or SIGNATURES):
                act = Act(
                    subject=alert.actor,
                    action=alert.action,
                    outstation=alert.outstation,
                    address=alert.address,
                    point=alert.point,
                )
                if matcher.matches(act, alert.time):
                    return suppression.id
        return None


def _key(alert: Alert, suppression: int | None, incidents: dict[Key, Incident]) -> Key:
    cause = (suppression, alert.rule_id, alert.action if alert.kind in ("first_action", "new_conversation") else "")
    if alert.kind in _PLANT_WIDE:
        return cause
    # A replay forges its sender, and may forge either end.
    answered = alert.kind == "replay" and alert.flow is not None and alert.actor == alert.outstation
    by_actor = (*cause, alert.flow.dest_ip if answered and alert.flow else alert.actor)
    key = (*by_actor, alert.outstation, alert.address) if alert.kind in _BY_OUTSTATION else by_actor
    if key in incidents:
        return key
    if len(incidents) >= MAX_PER_KIND:
        return cause[:2]
    return by_actor if sum(other[: len(by_actor)] == by_actor for other in incidents) >= MAX_PER_ACTOR else key


def _list_outstation(incident: Incident, alert: Alert) -> None:
    whole_device = alert.address is None or alert.kind == "address_sweep"
    name = alert.outstation if whole_device else f"{alert.outstation}/{alert.address}"
    if name and name not in incident.outstations and len(incident.outstations) < MAX_LISTED:
        incident.outstations.append(name)


def _alert_from(window: Window, verdict: Verdict) -> Alert:
    summary = (
        f"The model is {verdict.confidence:.0%} sure that the traffic between {window.master} and "
        f"{outstation_name(window.outstation, window.address)} is an attack."
    )
    return Alert(
        time=window.end,
        kind="other_attack",
        summary=summary,
        actor=window.master,
        outstation=window.outstation,
        address=window.address,
        flow=window.flow,
    )
