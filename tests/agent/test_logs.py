import os
import subprocess
import sys

SCRIPT = """
import logging
from agent import logs
logs.log_to_stderr()
logging.getLogger("agent.part").warning("%s", "name\\n<0>forged \\x1b[2J")
"""


def test_a_journal_line_has_its_priority_and_cannot_be_forged(tmp_path):
    path = tmp_path / "journal"
    with path.open("wb") as journal:
        stream = {"JOURNAL_STREAM": f"{path.stat().st_dev}:{path.stat().st_ino}"}
        subprocess.run([sys.executable, "-P", "-c", SCRIPT], stderr=journal, env=os.environ | stream, check=True)
    assert path.read_text() == "<4>name\\n<0>forged \\x1b[2J\n"
