"""Installs the gateway offline under a real systemd, and follows it through its life. Needs root and systemd-nspawn.

usage: python -m benchmarks.daemon_systemd TREE WHEEL_FOLDER

    debootstrap --variant=minbase --include=systemd,dbus,python3 bookworm TREE
    systemd/build_wheels.py WHEEL_FOLDER

The container's only interfaces are loopback and a veth pair.
"""

import argparse
import itertools
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from agent import samples
from tests.agent.daemon.mirror import Mirror
from tests.agent.daemon.running import until
from tests.agent.daemon.traffic import FIN, Session

CONFIG = "/etc/dnpwatch/dnpwatch.toml"
CAP_NET_RAW = 1 << 13


class Container:
    def __init__(self, init, mirror):
        self._enter = ["nsenter", "-t", str(init.pid), "-a", "env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"]
        self._mirror = mirror
        self._ports = itertools.count(50_000)

    def run(self, line, *, check=True):
        done = subprocess.run([*self._enter, "sh", "-c", line], capture_output=True, text=True)
        assert not (check and done.returncode), f"{line}\n{done.stdout}{done.stderr}"
        return done

    def show(self, name):
        return self.run(f"systemctl show --value -p {name} dnpwatch").stdout.strip()

    def health(self):
        return json.loads(self.run("dnpwatch status --json", check=False).stdout)

    def surveys_ssh(self):
        shell = Session("192.0.2.9", port=next(self._ports), server_port=22)
        self._mirror.send(
            *(shell.segment(side, b"SSH-2.0-OpenSSH_9.2\r\n") for side in (0, 1)), shell.segment(0, b"", FIN)
        )
        return "ssh" in self.run("dnpwatch baseline show").stdout

    def reads_a_policy(self):
        """In the service's sandbox, through the API."""
        token = self.run("dnpwatch tokens add check --scope read --scope operate --scope configure").stdout.split()[-1]
        upload = {"content": samples.DEMO_POLICY.read_bytes(), "params": {"filename": "policy.md"}, "timeout": 120}
        url, headers = "http://127.0.0.1:8420/api/v1/documents", {"Authorization": f"Bearer {token}"}
        return self._mirror.inside(httpx.post, url, headers=headers, trust_env=False, **upload)

    def is_alerted_by(self, attacker):
        session = Session(master=attacker)
        self._mirror.send(*session.polls(2), *session.restart())
        until(lambda: f'"{attacker}"' in self.run("grep 'Cold restart' /var/log/dnpwatch/eve.json", check=False).stdout)


@contextmanager
def booted(tree, wheels, mirror):
    line = ["systemd-nspawn", "-D", tree, "-b", "--register=no", "--keep-unit", "--console=read-only"]
    line += [f"--network-namespace-path={mirror.path}", f"--bind-ro={wheels.resolve()}:/mnt/wheels"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as nspawn:
        try:
            (init,) = until(
                lambda: [each for each in psutil.Process(nspawn.pid).children() if each.name() == "systemd"]
            )
            container = Container(init, mirror)
            until(lambda: container.run("systemctl is-active multi-user.target", check=False).returncode == 0)
            yield container
        finally:
            nspawn.terminate()


def install(box):
    box.run("/mnt/wheels/install.sh --purge")
    print(box.run("/mnt/wheels/install.sh tap").stdout)
    assert box.run("systemd-analyze verify dnpwatch.service").stderr == ""
    print(box.run("systemd-analyze security --offline=true dnpwatch.service | tail -1").stdout)
    box.is_alerted_by("192.0.2.1")
    until(box.surveys_ssh)
    answer = box.reads_a_policy()
    assert answer.is_success, answer.text
    health = box.health()
    assert health["capture"]["compiled"]
    assert not health["problems"], health
    assert not any(health["capture"]["restarts"].values()), health
    print(box.run("dnpwatch status; dnpwatch doctor --seconds 1", check=False).stdout)
    user, capabilities = box.run(f"grep -E '^(Uid|CapEff)' /proc/{box.show('MainPID')}/status").stdout.splitlines()
    assert user.split()[1] != "0"
    assert int(capabilities.split()[1], 16) == CAP_NET_RAW


def reload(box):
    box.run(f"cp {CONFIG} /tmp/good && echo 'kitt = 1' >> {CONFIG}")
    assert box.run("systemctl reload dnpwatch", check=False).returncode
    box.run(f"sed 's/^#port = 8420/port = 8421/' /tmp/good > {CONFIG} && systemctl reload dnpwatch")
    until(lambda: box.health()["console_url"].endswith(":8421"))
    print("A bad reload is refused, and a good one acts.")


def starve_the_watchdog(box):
    assert box.show("NRestarts") == "0"
    box.run(f"kill -STOP {box.show('MainPID')}")
    until(lambda: box.show("NRestarts") == "1" and box.show("ActiveState") == "active", patience=180)
    assert "Watchdog timeout" in box.run("journalctl -u dnpwatch").stdout
    box.is_alerted_by("192.0.2.2")
    print("The watchdog restarted a frozen capture loop.")


def upgrade(box):
    release = box.run("readlink /opt/dnpwatch/current").stdout
    box.run("/mnt/wheels/install.sh")
    assert box.run("readlink /opt/dnpwatch/current").stdout != release
    assert "192.0.2.2" in box.run("dnpwatch baseline show").stdout
    assert box.health()["console_url"].endswith(":8421")
    box.is_alerted_by("192.0.2.3")
    print("An upgrade kept the configuration and the baseline.")


def uninstall(box):
    box.run("/mnt/wheels/install.sh --uninstall")
    print(box.run("journalctl -u dnpwatch -b --no-pager -o cat").stdout)
    box.run("test ! -e /opt/dnpwatch -a -e /var/lib/dnpwatch/dnpwatch.db && ! systemctl is-active dnpwatch")
    print("Uninstalling kept the data.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("wheels", type=Path)
    arguments = parser.parse_args()
    with Mirror() as mirror, booted(arguments.tree, arguments.wheels, mirror) as box:
        for step in (install, reload, starve_the_watchdog, upgrade, uninstall):
            step(box)


if __name__ == "__main__":
    main()
