"""The daemon, fed a week of traffic with its true time stamps in a minute or two. `daemon_memory` runs this.

A veth pair would stamp the packets with the present time. The week is the demonstration's four hours, attacks
included, over and over at four plants. It starts now, so the daemon's own timers close nothing early.
"""

import sys
import time
from pathlib import Path

from agent import config, logs, times
from agent.daemon.capture_process import CaptureProcess
from agent.daemon.replay import demo_packets
from agent.daemon.taps import Taps
from agent.net.packet import ETHERNET

PLANTS = 4
SPEED = 8_000  # a week in 76 s
OVER = "The week is over."


def renumbered(frame, plant):
    """The frame with 10.20.x.x moved to another network, where it is IPv4."""
    for ip in (14, 18):  # without a VLAN tag, and with one
        if frame[ip - 2 : ip] == b"\x08\0":
            return (
                frame[: ip + 13]
                + bytes([20 + plant])
                + frame[ip + 14 : ip + 17]
                + bytes([20 + plant])
                + frame[ip + 18 :]
            )
    return frame


class Week(Taps):
    def __init__(self):
        super().__init__()
        self._packets = list(demo_packets())
        self._steps = None

    def read(self, pipeline):
        self._steps = self._steps or self._feed(pipeline)
        next(self._steps, None)
        return super().read(pipeline)

    def _feed(self, pipeline):
        start, started, first = times.now(), time.monotonic(), self._packets[0][0]
        for lap in range(0, 7 * times.DAY, 4 * times.HOUR):
            for moment, frame in self._packets:
                offset = lap + moment - first
                while offset > (time.monotonic() - started) * SPEED * times.SECOND:
                    yield
                for plant in range(PLANTS):
                    pipeline.packet(renumbered(frame, plant), 0, len(frame), len(frame), ETHERNET, start + offset)
            pipeline.flush()
            yield
        print(OVER, file=sys.stderr)


if __name__ == "__main__":
    logs.log_to_stderr()
    settings = config.load(Path(sys.argv[-1]))
    CaptureProcess(settings, Week(), None).run()
