import shutil
import subprocess

import pytest

from agent.health import CaptureHealth, Health, InterfaceHealth
from agent.outputs import metrics

BUSY = Health(
    capture=CaptureHealth(
        interfaces=[InterfaceHealth(name='eth"1', packets=90, kernel_drops=7)],
        counters={"packets": 90, "dnp3_packets": 80, "messages": 70, "discard_bad_crc": 2},
        queue_drops={"Window": 1},
    ),
    learning_until=5_000_000,
    outputs={"eve_written": 4, "syslog_dropped": 3, "syslog_queued": 6},
    problems={"syslog": "The collector is away."},
)


def test_every_loss_has_a_metric():
    assert set(metrics.render(BUSY).decode().splitlines()) >= {
        r'dnpwatch_kernel_drops_total{interface="eth\"1"} 7.0',
        'dnpwatch_discards_total{reason="bad_crc"} 2.0',
        'dnpwatch_queue_drops_total{event="Window"} 1.0',
        'dnpwatch_output_drops_total{output="syslog"} 3.0',
        'dnpwatch_output_queued_events{output="syslog"} 6.0',
    }


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
@pytest.mark.parametrize("health", [Health(), BUSY])
def test_promtool_finds_no_fault(health):
    check = subprocess.run(["promtool", "check", "metrics"], input=metrics.render(health), capture_output=True)
    assert (check.returncode, check.stderr) == (0, b"")
