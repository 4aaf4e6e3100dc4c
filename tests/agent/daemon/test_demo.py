import os
import re
import signal
import subprocess
from pathlib import Path

import httpx

from agent import config, times
from agent.gateway import Gateway
from agent.store import incidents, packets, questions
from tests.agent.daemon.running import DNPWATCH, PATIENCE, until


def waiting(gateway):
    with gateway.store.read() as db:
        restarts = incidents.page(db, incidents.Filter(kind="cold_restart"))
        if restarts and questions.open_ids(db) and packets.of_incident(db, restarts[0].incident.id):
            return restarts[0].incident
    return None


def test_the_demo_signs_its_guest_in_to_recent_incidents_and_leaves_nothing_behind(tmp_path):
    line, environment = [*DNPWATCH, "demo", "--port", "0"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            welcome = "".join(demo.stdout.readline() for _ in range(7))
            file = Path(re.search(r"--config (\S+)", welcome)[1])
            with Gateway(config.load(file)) as gateway:
                incident = until(lambda: waiting(gateway))
            assert 0 < times.now() - incident.first < 4 * times.HOUR
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=PATIENCE) as browser:
                overview = browser.get(re.search(r"http://\S+", welcome)[0])
                assert "Demonstration plant" in overview.text
                assert "SCADA-A" in browser.get(overview.url.join("/inventory")).text
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(PATIENCE) == 0
    assert not file.parent.exists()
