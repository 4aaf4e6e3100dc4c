"""Against a real rsyslog on loopback, which parses each message and writes its parts as JSON."""

import json
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from agent.config import SyslogConfig
from agent.mqtt import kit
from agent.outputs import notices
from agent.outputs.spool import Spool
from agent.outputs.syslog import Sender
from agent.store.audit import Entry
from tests.agent.mqtt.wire import until
from tests.agent.store.records import NOON, incident
from trainer.federation.certificates import Authority

RSYSLOGD = shutil.which("rsyslogd") or shutil.which("rsyslogd", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not RSYSLOGD, reason="rsyslog is not installed")

HOSTILE = 'a"b]c\\d=e|f\n<130>1 2026-01-01T00:00:00Z forged é'
PROPERTIES = ("syslogseverity-text", "hostname", "app-name", "msgid", "msg")


class Collector:
    def __init__(self, folder, transport):
        self.folder, self.transport = folder, transport
        with socket.socket(type=socket.SOCK_DGRAM if transport == "udp" else socket.SOCK_STREAM) as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        if transport == "tls":
            if not any(Path("/usr/lib").glob("**/rsyslog/lmnsd_gtls.so")):
                pytest.skip("rsyslog-gnutls is not installed")
            for name in "collector", "gateway":
                (folder / name).mkdir()
            authority = Authority.create(folder)
            authority.issue(folder / "collector", "collector", 1, host="127.0.0.1")
            authority.issue(folder / "gateway", "gateway", 1)

    def sender(self, **changes):
        keys = self.folder / "gateway"
        files = {"ca_file": keys / kit.AUTHORITY, "cert_file": keys / kit.CERTIFICATE, "key_file": keys / kit.TLS_KEY}
        config = SyslogConfig(**{"host": "127.0.0.1", "port": self.port, "transport": self.transport} | files | changes)
        return closing(Sender(config, Spool(self.folder / "queue.db", 1 << 20)))

    @contextmanager
    def running(self):
        (self.folder / "rsyslog.conf").write_text(self._configuration())
        with subprocess.Popen([RSYSLOGD, "-n", "-iNONE", "-f", self.folder / "rsyslog.conf"]) as process:
            try:
                yield
            finally:
                process.terminate()

    def received(self):
        path = self.folder / "received.json"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def numbers(self):
        return {int(each["data"]["dnpwatch@32473"]["id"]) for each in self.received()}

    def _configuration(self):
        keys = self.folder / "collector"
        listener = {
            "udp": 'module(load="imudp") input(type="imudp"',
            "tcp": 'module(load="imtcp") input(type="imtcp"',
            "tls": f"""global(DefaultNetstreamDriverCAFile="{keys / kit.AUTHORITY}"
                DefaultNetstreamDriverCertFile="{keys / kit.CERTIFICATE}"
                DefaultNetstreamDriverKeyFile="{keys / kit.TLS_KEY}")
                module(load="imtcp" StreamDriver.Name="gtls" StreamDriver.Mode="1"
                    StreamDriver.AuthMode="x509/certvalid")
                input(type="imtcp" """,
        }[self.transport]
        parts = "".join(
            f'property(name="{name}" outname="{name}" format="jsonf") constant(value=",")' for name in PROPERTIES
        )
        return f"""{listener} address="127.0.0.1" port="{self.port}" ruleset="test")
            module(load="mmpstrucdata")
            template(name="parts" type="list") {{ constant(value="{{") {parts}
                constant(value="\\"data\\":") property(name="$!rfc5424-sd") constant(value="}}\\n") }}
            ruleset(name="test") {{
                action(type="mmpstrucdata")
                if $!rfc5424-sd == "" then set $!rfc5424-sd = "null";
                action(type="omfile" file="{self.folder}/received.json" template="parts") }}"""


def numbered(number):
    return notices.rfc5424(notices.of_audit(Entry(number, NOON, "ann", "login", "")), "gw1")


@pytest.mark.parametrize("transport", ["udp", "tcp", "tls"])
def test_rsyslog_parses_both_formats_and_text_stays_text(tmp_path, transport):
    collector = Collector(tmp_path, transport)
    with collector.running(), collector.sender() as sender:
        sender.send(
            notices.rfc5424(notices.of_audit(Entry(1, NOON, HOSTILE, "login.fail", "\U0001f525" * 2000)), "gw1")
        )
        sender.send(notices.cef(notices.of_incident(incident(summary=HOSTILE), new=True), "gw1"))
        until(lambda: {each["msgid"] for each in collector.received()} >= {"audit", "alert"})
    received = {each["msgid"]: each for each in collector.received()}
    assert {(each["hostname"], each["app-name"]) for each in collector.received()} == {("gw1", "dnpwatch")}
    assert received["audit"]["data"]["dnpwatch@32473"]["user"] == HOSTILE.replace("\n", r"\n")
    assert received["alert"]["syslogseverity-text"] == "crit"
    assert received["alert"]["msg"].startswith("CEF:0|dnpwatch|dnpwatch|")
    assert r'msg=a"b]c\\d\=e|f\\n<130>' in received["alert"]["msg"]


@pytest.mark.parametrize("transport", ["udp", "tcp", "tls"])
def test_nothing_is_lost_while_the_collector_and_then_the_gateway_restart(tmp_path, transport):
    collector = Collector(tmp_path, transport)
    with collector.sender() as sender:
        with collector.running():
            sender.send(numbered(0))
            until(lambda: collector.numbers() and not len(sender.spool))
        for number in range(1, 60):
            sender.send(numbered(number))
        assert "Messages wait on disk" in until(lambda: sender.fault)
    with collector.running(), collector.sender() as sender:
        until(lambda: collector.numbers() == set(range(60)) and not len(sender.spool))
        until(lambda: not sender.fault)


@pytest.mark.parametrize(
    ("changes", "fault"), [({"ca_file": None}, "certificate verify failed"), ({"host": "localhost"}, "mismatch")]
)
def test_a_collector_that_cannot_prove_its_name_gets_nothing(tmp_path, changes, fault):
    collector = Collector(tmp_path, "tls")
    with collector.running(), collector.sender(**changes) as sender:
        sender.send(numbered(1))
        until(lambda: fault in sender.fault)
        assert len(sender.spool) == 1
    assert collector.received() == []
