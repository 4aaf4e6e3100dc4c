"""The nfstream plugin that turns flows into conversations. It runs inside nfstream's meter process."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Final

from nfstream import NFPlugin

from agent.events import Conversation
from agent.times import MILLISECOND, MINUTE

MAX_FLOWS: Final = 2_000  # nDPI's state for a flow is about 5 KiB; one past this is named by its first packet alone
DISSECTED_PACKETS: Final = 20  # after which nDPI goes by the port, or calls a flow unknown
MAX_CONVERSATIONS: Final = 10_000  # remembered only to report each less often
REPORT_PERIOD: Final = MINUTE  # a conversation that goes on is reported again this often

_TCP_AND_UDP: Final = (6, 17)
_EXPIRE_NOW: Final = -1
_RENAMED: Final = {"ftp_control": "ftp", "ftp_data": "ftp", "smbv1": "smb", "smbv23": "smb", "s7commplus": "s7comm"}


class Reporter(NFPlugin):  # type: ignore[misc]
    """Reports a flow as soon as nDPI has named it: nfstream by itself would wait until a long session ends."""

    def __init__(self, report: Callable[[Conversation], None]) -> None:
        super().__init__()
        self._report = report
        self._flows = 0
        self._reported: OrderedDict[tuple[str, str, str], Conversation] = OrderedDict()

    def on_init(self, packet: Any, flow: Any) -> None:
        self._flows += 1
        # Picked up mid-stream, the lower port is taken for the server's.
        flow.udps.from_client = not packet.ack if packet.syn else flow.dst_port <= flow.src_port
        flow.udps.has_payload = False
        flow.udps.next_report = 0
        self.on_update(packet, flow)
        if self._flows > MAX_FLOWS:
            flow.expiration_id = _EXPIRE_NOW

    def on_update(self, packet: Any, flow: Any) -> None:
        flow.udps.has_payload |= packet.payload_size > 0
        if flow.application_confidence or flow.bidirectional_packets > DISSECTED_PACKETS:
            self._consider(flow)
        if packet.fin or packet.rst:
            flow.expiration_id = _EXPIRE_NOW

    def on_expire(self, flow: Any) -> None:
        self._flows -= 1
        self._consider(flow)

    def _consider(self, flow: Any) -> None:
        now = flow.bidirectional_last_seen_ms * MILLISECOND
        if not flow.udps.has_payload or now < flow.udps.next_report:
            return
        flow.udps.next_report = now + REPORT_PERIOD
        # "TLS.Google" is TLS, but "NetBIOS.SMBv23" is SMB.
        application = flow.application_name.lower().removeprefix("netbios.").partition(".")[0]
        if flow.protocol not in _TCP_AND_UDP or application == "dnp3":
            return
        forward = flow.udps.from_client
        conversation = Conversation(
            client=flow.src_ip if forward else flow.dst_ip,
            server=flow.dst_ip if forward else flow.src_ip,
            application=_RENAMED.get(application, application),
            port=flow.dst_port if forward else flow.src_port,
            first_seen=flow.bidirectional_first_seen_ms * MILLISECOND,
            last_seen=now,
        )
        self._report_unless_recent(conversation)

    def _report_unless_recent(self, conversation: Conversation) -> None:
        key = conversation.client, conversation.server, conversation.application
        if earlier := self._reported.get(key):
            if conversation.last_seen < earlier.last_seen + REPORT_PERIOD:
                return
            conversation.first_seen = min(conversation.first_seen, earlier.first_seen)
        self._reported[key] = conversation
        if len(self._reported) > MAX_CONVERSATIONS:
            self._reported.popitem(last=False)
        self._report(conversation)
