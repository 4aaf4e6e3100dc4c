"""A daemon that cannot work says why in one line, and does not start."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from agent.cli import main
from agent.daemon import status
from agent.errors import UserError
from agent.files import lock_folder
from tests.agent.daemon.running import Daemon


def test_a_configuration_with_no_interface_is_refused(config_file):
    result = CliRunner().invoke(main, ["run", "--check", "--config", config_file])
    assert result.exit_code == 1
    assert "Set capture.interfaces" in result.output
    assert CliRunner().invoke(main, ["run", "--check", "--config", config_file, "-i", "eth1"]).exit_code == 0


def test_without_the_privilege_to_capture_the_remedy_is_named(config_file):
    script = (
        "from agent.daemon.privileges import give_up_capture; give_up_capture(); from agent.cli import main; main()"
    )
    line = [sys.executable, "-P", "-c", script, "run", "--config", config_file, "-i", "absent"]
    result = subprocess.run(line, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Capturing needs CAP_NET_RAW")


def test_a_database_from_a_newer_release_stops_the_start_and_is_left_alone(tmp_path, mirror):
    daemon = Daemon(tmp_path, mirror)
    daemon.gateway().close()
    with closing(sqlite3.connect(daemon.state / "dnpwatch.db")) as db:
        db.execute("PRAGMA user_version = 99")
    result = daemon.command("run")
    assert result.returncode == 1
    assert "format version 99" in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(daemon.state.glob("*.damaged-*"))


def test_two_daemons_cannot_share_a_state_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(status, "LOCK_SECONDS", 0)
    first = lock_folder(tmp_path)
    with pytest.raises(UserError, match="Another dnpwatch is running"):
        status.claim(tmp_path)
    os.close(first)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_a_command_makes_under_sudo_belongs_to_the_services_user(tmp_path, config_file):
    os.chown(tmp_path, 1234, 1234)
    outside = tmp_path.parent / f"{tmp_path.name}.outside"
    outside.touch()
    (tmp_path / "link").symlink_to(outside)
    assert CliRunner().invoke(main, ["models", "list", "--config", config_file]).exit_code == 0
    assert (tmp_path / "dnpwatch.db").stat().st_uid == 1234
    assert outside.stat().st_uid == 0
