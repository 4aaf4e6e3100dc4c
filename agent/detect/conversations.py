"""The baseline of traffic other than DNP3, as the survey reports it."""

from typing import Final

from msgspec.structs import replace

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.detect.access import Access
from agent.detect.alerts import Alerts
from agent.events import Alert, Conversation, Event
from agent.flows.inventory import DNP3_PORT, Inventory

MAX_CONVERSATIONS: Final = 10_000
# Every device sends these now and then, and they give no access to it.
UPKEEP: Final = ("dns", "mdns", "llmnr", "dhcp", "dhcpv6", "ntp", "ptpv2", "icmp", "icmpv6", "igmp", "ssdp", "netbios")


class Known(Entry):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation.last_seen)
        self.conversation = conversation


class Conversations:
    def __init__(
        self, inventory: Inventory, access: Access, alerts: Alerts, events: list[Event], counters: Counters
    ) -> None:
        self.inventory = inventory
        self.access = access
        self.alerts = alerts
        self.events = events
        self.table: Table[tuple[str, str, str], Known] = Table(MAX_CONVERSATIONS, counters, "evicted_device")

    def load(self, conversations: list[Conversation]) -> None:
        self.table.entries.clear()
        for conversation in conversations:
            self._keep(conversation)

    def all(self) -> list[Conversation]:
        return [known.conversation for known in self.table.entries.values()]

    def add(self, seen: Conversation) -> None:
        # Serial servers cut frames anywhere, and the survey cannot tell those pieces for DNP3.
        if seen.port == DNP3_PORT or (seen.server, seen.port) in self.inventory.services:
            return
        violates = self.access.check_conversation(seen)
        known = self.table.get((seen.client, seen.server, seen.application))
        learning = seen.first_seen < self.inventory.learning_until
        if known is None:
            conversation = replace(seen, accepted=learning and not violates)
        else:
            conversation = replace(known.conversation, last_seen=max(seen.last_seen, known.last_seen))
        self._keep(conversation)
        self.events.append(conversation)
        outstation = self._outstation_in(seen)
        if outstation and not learning and not conversation.accepted and seen.application not in UPKEEP:
            summary = f"{seen.client} spoke {seen.application.upper()} to {seen.server}, port {seen.port}."
            self.alerts.add(
                Alert(
                    time=seen.last_seen,
                    kind="new_conversation",
                    summary=summary,
                    actor=seen.client,
                    outstation=outstation,
                    action=seen.application,
                )
            )

    def _keep(self, conversation: Conversation) -> None:
        known = Known(conversation)
        known.pinned = conversation.accepted and self._outstation_in(conversation) != ""
        key = (conversation.client, conversation.server, conversation.application)
        self.table.remove(key)
        self.table.put(key, known)

    def _outstation_in(self, conversation: Conversation) -> str:
        for ip in (conversation.server, conversation.client):
            host = self.inventory.hosts.get(ip)
            if host is not None and host.is_outstation:
                return ip
        return ""
