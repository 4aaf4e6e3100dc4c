"""The detectors. Each reads facts that `agent.flows` has worked out, and puts one kind of alert into words."""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.detect.alerts import alert_for, target_of
from agent.dnp3 import names
from agent.dnp3.objects import RELAY_OUTPUT
from agent.events import Alert
from agent.flows import facts
from agent.flows.inventory import HostState
from agent.flows.observation import NONE, Observation
from agent.rules.scope import Action
from agent.times import SECOND, span_text

MAX_TRACKED: Final = 1_024  # senders whose recent controls or faults are remembered

BURST_SPAN: Final = 30 * SECOND
BURST_POINTS: Final = 8  # an operator, who confirms each step, does not reach this many in the span
BURST_SCORE: Final = 24  # eight trips or closes; latches and pulses also drive lamps and taps, and count a third
MAX_BURST: Final = 128

FAULT_SPAN: Final = 10 * SECOND
FAULT_COUNT: Final = 10  # a poor radio link spoils a few frames a minute


class Detector:
    def __init__(self, interests: list[i64]) -> None:
        self.interests: i64 = facts.mask_of(interests)

    def check(self, seen: Observation) -> Alert | None:
        raise NotImplementedError


class Plain(Detector):
    """The fact is the alert."""

    def __init__(self, fact: i64, kind: str, wording: str) -> None:
        super().__init__([fact])
        self.kind = kind
        self.wording = wording

    def check(self, seen: Observation) -> Alert | None:
        summary = self.wording.format(
            sender=seen.sender.host.ip,
            receiver=seen.receiver().host.ip,
            outstation=target_of(seen),
            message="a message" if seen.function == NONE else names.function_name(seen.function),
        )
        return alert_for(self.kind, seen, summary)


class UnselectedOperate(Detector):
    def __init__(self) -> None:
        super().__init__([facts.UNSELECTED_OPERATE])

    def check(self, seen: Observation) -> Alert | None:
        commands = seen.fragment.commands
        what = f"{commands[0].describe()} of" if commands else "operate"
        summary = f"{seen.sender.host.ip} tried to {what} {target_of(seen)} without selecting it first."
        return alert_for("operate_without_select", seen, summary, commands[0].point if commands else None)


class DangerousBroadcast(Detector):
    """Time, freezes and the restart bit are broadcast in ordinary work."""

    def __init__(self) -> None:
        super().__init__([facts.BROADCASTS])

    def check(self, seen: Observation) -> Alert | None:
        harmless = seen.action in ("", Action.READ.value) and seen.function != names.DISABLE_UNSOLICITED
        if harmless or names.IMMEDIATE_FREEZE <= seen.function <= names.FREEZE_AT_TIME_NR:
            return None
        summary = f"{seen.sender.host.ip} broadcast {names.function_name(seen.function)} to {target_of(seen)}."
        return alert_for("dangerous_broadcast", seen, summary)


class ConfigurationCommand(Detector):
    def __init__(self) -> None:
        super().__init__([facts.CONFIGURATION_REQUESTS, facts.APPLICATION_STARTED])

    def check(self, seen: Observation) -> Alert | None:
        if seen.function == names.ASSIGN_CLASS:  # many masters send it at each start-up; the baseline judges it
            return None
        summary = f"{seen.sender.host.ip} sent {names.function_name(seen.function)} to {target_of(seen)}."
        return alert_for("configuration_command", seen, summary)


class ClockChange(Detector):
    def __init__(self) -> None:
        super().__init__([facts.CLOCK_CHANGED])

    def check(self, seen: Observation) -> Alert | None:
        change = f"{span_text(abs(int(seen.amount)))} {'ahead' if seen.amount > 0 else 'back'}"
        return alert_for("clock_change", seen, f"{seen.sender.host.ip} set the clock of {target_of(seen)} {change}.")


class Recent(Entry):
    """What one sender has done lately: each item's time, what it was, and its weight."""

    def __init__(self, time: i64) -> None:
        super().__init__(time)
        self.items: list[tuple[int, object, int]] = []


class Burst(Detector):
    def __init__(self, interests: list[i64], span: i64, counters: Counters) -> None:
        super().__init__(interests)
        self.span: i64 = span
        self.senders: Table[HostState, Recent] = Table(MAX_TRACKED, counters, "evicted_detector_state")

    def recent(self, seen: Observation) -> list[tuple[int, object, int]]:
        recent = self.senders.get(seen.sender.host)
        if recent is None:
            recent = Recent(seen.time)
            self.senders.put(seen.sender.host, recent)
        recent.last_seen = seen.time
        recent.items = [item for item in recent.items[-MAX_BURST:] if 0 <= seen.time - item[0] < self.span]
        return recent.items


class ControlBurst(Burst):
    def __init__(self, counters: Counters) -> None:
        super().__init__([facts.OPERATES, facts.DIRECT_OPERATES], BURST_SPAN, counters)

    def check(self, seen: Observation) -> Alert | None:
        commands = [command for command in seen.fragment.commands if command.group == RELAY_OUTPUT]
        if not commands:
            return None
        recent = self.recent(seen)
        for command in commands:
            weight = 3 if command.operation() in ("trip", "close") else 1
            recent.append((seen.time, (target_of(seen), command.point), weight))
        points = len({item[1] for item in recent})
        if points < BURST_POINTS or sum([item[2] for item in recent]) < BURST_SCORE:
            return None
        summary = (
            f"{seen.sender.host.ip} switched {points} points within {span_text(BURST_SPAN)}, "
            f"the latest to {commands[-1].describe()} of {target_of(seen)}."
        )
        return alert_for("control_burst", seen, summary, commands[-1].point)


class MalformedBurst(Burst):
    def __init__(self, counters: Counters) -> None:
        super().__init__([facts.BAD_CRCS, facts.MALFORMED_MESSAGES], FAULT_SPAN, counters)

    def check(self, seen: Observation) -> Alert | None:
        recent = self.recent(seen)
        recent.append((seen.time, None, 1))
        del recent[:-FAULT_COUNT]
        if len(recent) < FAULT_COUNT:
            return None
        summary = (
            f"{seen.sender.host.ip} sent {seen.receiver().host.ip} {FAULT_COUNT} or more frames "
            f"that could not be read within {span_text(FAULT_SPAN)}."
        )
        return alert_for("malformed_burst", seen, summary)


def all_detectors(counters: Counters) -> list[Detector]:
    return [
        Plain(facts.COLD_RESTARTS, "cold_restart", "{sender} ordered a cold restart of {outstation}."),
        Plain(facts.WARM_RESTARTS, "warm_restart", "{sender} ordered a warm restart of {outstation}."),
        Plain(facts.DATA_INITIALIZED, "initialize_data", "{sender} told {outstation} to initialize its data."),
        Plain(facts.APPLICATION_STOPPED, "stop_application", "{sender} told {outstation} to stop an application."),
        Plain(
            facts.DISABLED_OUTSIDE_START_UP,
            "disable_unsolicited",
            "{sender} told {outstation} to stop reporting events, outside any start-up of a known master.",
        ),
        Plain(facts.ADDRESS_SWEEPS, "address_sweep", "{sender} tried many link addresses at {receiver} in turn."),
        Plain(facts.FUNCTION_SWEEPS, "function_sweep", "{sender} tried many function codes on {outstation} in turn."),
        Plain(facts.POINT_SWEEPS, "point_sweep", "{sender} asked {outstation} for many points or objects in turn."),
        Plain(facts.REPLAYS, "replay", "{message} that was sent earlier came again from {sender} to {receiver}."),
        Plain(facts.FLOOD, "flood", "{sender} sent {receiver} hundreds of messages or connections a second."),
        Plain(facts.NEWLY_RESTARTED, "outstation_restarted", "{outstation} reports that it has restarted."),
        Plain(facts.NEWLY_CORRUPT, "corrupt_configuration", "{outstation} reports that its configuration is corrupt."),
        Plain(facts.NEWLY_OVERFLOWED, "event_overflow", "{outstation} reports that its event buffer overflowed."),
        Plain(facts.PROOF_FAILED, "authentication_failed", "{sender} could not authenticate {receiver}."),
        Plain(facts.CONNECTION_REFUSED, "connection_refused", "{outstation} refused a connection from {receiver}."),
        UnselectedOperate(),
        DangerousBroadcast(),
        ConfigurationCommand(),
        ClockChange(),
        ControlBurst(counters),
        MalformedBurst(counters),
    ]
