"""What the pipeline has read, and everything that it has discarded, by reason."""

from typing import Final

from mypy_extensions import i64

DISCARD_REASONS: Final = (
    "unknown_link_type",
    "bad_packet_header",
    "tunnel_too_deep",
    "incomplete_ip_datagram",
    "cut_by_snap_length",
    "mirror_copy",
    "retransmission",
    "capture_gap",
    "bytes_between_frames",
    "bad_crc",
    "transport_out_of_sequence",
    "fragment_too_long",
    "malformed_message",
    "unknown_object",
    "evicted_connection",
    "evicted_session",
    "evicted_fragment",
    "evicted_device",
    "evicted_detector_state",
)


class Counters:
    def __init__(self) -> None:
        self.packets: i64 = 0
        self.dnp3_packets: i64 = 0
        self.messages: i64 = 0
        self.requests: i64 = 0
        self.snap_length: i64 = 0  # of the latest packet that was cut short
        self.discards: dict[str, int] = dict.fromkeys(DISCARD_REASONS, 0)

    def discard(self, reason: str, count: int = 1) -> None:
        self.discards[reason] += count

    def totals(self) -> dict[str, int]:
        read: dict[str, int] = {
            "packets": self.packets,
            "dnp3_packets": self.dnp3_packets,
            "messages": self.messages,
            "requests": self.requests,
            "responses": self.messages - self.requests,
        }
        return read | {f"discard_{reason}": count for reason, count in self.discards.items()}
