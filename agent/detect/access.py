"""Holds traffic to the plant's access rules."""

from mypy_extensions import i64

from agent.detect.alerts import Alerts, alert_for, target_of
from agent.dnp3.controls import Command
from agent.events import Alert, Conversation
from agent.flows.inventory import Inventory
from agent.flows.observation import Observation
from agent.rules.matcher import Prohibitions
from agent.rules.scope import Act, Prohibition

_VERBS = {"file_transfer": "transfer a file with", "write": "write to"}


class Access:
    def __init__(self, inventory: Inventory, alerts: Alerts) -> None:
        self.inventory = inventory
        self.alerts = alerts
        self.prohibitions = Prohibitions([])
        self.hours: list[bool] = []

    def enforce(self, prohibitions: list[Prohibition]) -> None:
        self.prohibitions = Prohibitions(prohibitions)
        self._check_reads_anew()

    def keep_time(self, now: i64) -> None:
        if self.prohibitions.schedules:
            hours = self.prohibitions.hours_in_force(now)
            if hours != self.hours:
                self.hours = hours
                self._check_reads_anew()

    def check(self, seen: Observation) -> bool:
        """Returns whether the request breaks a rule."""
        if not self.prohibitions.rules or not seen.action:
            return False
        sender = seen.sender.host.ip
        broken: list[int] = []
        commands: list[Command | None] = [*seen.fragment.commands]
        for command in commands or [None]:
            point = None if command is None else command.point
            act = Act(
                subject=sender, action=seen.action, outstation=seen.outstation_ip(), address=seen.address, point=point
            )
            for rule in self.prohibitions.violated(act, seen.time):
                if rule.rule_id not in broken:
                    broken.append(rule.rule_id)
                    deed = _VERBS.get(seen.action, seen.action) if command is None else f"{command.describe()} of"
                    summary = f"{sender} asked to {deed} {target_of(seen)}, {_against(rule)}"
                    alert = alert_for("policy_violation", seen, summary, point)
                    alert.rule_id = rule.rule_id
                    self.alerts.add(alert)
        return bool(broken)

    def check_conversation(self, seen: Conversation) -> bool:
        server = self.inventory.hosts.get(seen.server)
        act = Act(subject=seen.client, action=seen.application, outstation=seen.server)
        # A rule about "any outstation" is not about the office's own servers; one that names a device is about it.
        broken = [
            rule
            for rule in self.prohibitions.violated(act, seen.last_seen)
            if rule.scope.targets is not None or (server is not None and server.is_outstation)
        ]
        for rule in broken:
            self.alerts.add(
                Alert(
                    time=seen.last_seen,
                    kind="policy_violation",
                    summary=f"{seen.client} spoke {seen.application.upper()} to {seen.server}, {_against(rule)}",
                    actor=seen.client,
                    outstation=seen.server,
                    action=seen.application,
                    rule_id=rule.rule_id,
                )
            )
        return bool(broken)

    def _check_reads_anew(self) -> None:
        for link in self.inventory.links.entries.values():
            link.routine = False


def _against(rule: Prohibition) -> str:
    return f"against access rule {rule.rule_id}" + (f": {rule.reason}" if rule.reason else ".")
