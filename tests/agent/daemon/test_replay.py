from itertools import chain

from scapy.layers.inet import TCP
from scapy.layers.l2 import Ether

from agent.config import CaptureConfig
from agent.daemon.replay import Replay, demo_packets
from agent.events import Alert
from agent.pipeline import Pipeline


class Frames(list):
    def packet(self, frame, *_):
        self.append(frame)


def replayed(into):
    replay = Replay()
    replay.configure(CaptureConfig())
    replay.read(into)
    return into


def test_moving_the_capture_to_today_raises_no_alert_about_clocks():
    pipeline = replayed(Pipeline())
    kinds = {event.kind for event in chain.from_iterable(iter(pipeline.drain, [])) if isinstance(event, Alert)}
    assert "cold_restart" in kinds
    assert "clock_change" not in kinds
    assert not [name for name, count in pipeline.counters().items() if "crc" in name and count]


def test_a_moved_time_sync_keeps_a_right_tcp_checksum():
    moved = [
        frame for frame, (_, original) in zip(replayed(Frames()), demo_packets(), strict=True) if frame != original
    ]
    assert moved
    for frame in moved:
        packet = Ether(frame)
        del packet[TCP].chksum
        assert bytes(packet) == frame
