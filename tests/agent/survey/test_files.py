import shutil
import subprocess
from pathlib import Path

import pytest

from agent import samples
from agent.errors import UserError
from agent.survey.files import survey_files
from agent.survey.prefilter import FILTER
from agent.survey.reporter import MAX_FLOWS
from agent.times import MINUTE, SECOND
from tests.agent.survey.traffic import APPLICATIONS, CLIENT, SERVER, save, talk
from trainer.lab.connection import Tap
from trainer.lab.frames import link_frame
from trainer.lab.scenarios import MONDAY


def found(*paths):
    return [(c.client, c.server, c.application, c.port) for c in survey_files(paths)]


@pytest.mark.parametrize("vlan", [0, 7])
def test_each_application_is_named_with_its_client_and_server(tmp_path, vlan):
    tap = Tap(vlan)
    for port, payloads in APPLICATIONS.values():
        talk(tap, port, payloads)
    expected = [(CLIENT, SERVER, name, port) for name, (port, _) in APPLICATIONS.items()]
    assert sorted(found(save(tmp_path / "link.pcap", tap))) == sorted(expected)


def test_ssh_is_known_on_any_port_and_mid_stream(tmp_path):
    high, midstream = Tap(), Tap()
    talk(high, 50022, APPLICATIONS["ssh"][1])
    talk(midstream, 22, [(False, bytes(range(48)))], client="10.0.0.16", opens=False, closes=False)
    conversations = found(save(tmp_path / "1.pcap", high), save(tmp_path / "2.pcap.gz", midstream))
    assert conversations == [(CLIENT, SERVER, "ssh", 50022), ("10.0.0.16", SERVER, "ssh", 22)]


def test_dnp3_is_no_conversation():
    assert found(samples.SAMPLE) == [("10.20.1.203", "10.20.2.20", "ssh", 22)]


def test_a_repeated_conversation_is_reported_once_a_minute(tmp_path):
    tap = Tap()
    for time in range(MONDAY, MONDAY + 150 * SECOND, 7 * SECOND):
        talk(tap, *APPLICATIONS["http"], now=time)
    reports = list(survey_files([save(tmp_path / "link.pcap", tap)]))
    assert [(report.last_seen - MONDAY) // MINUTE for report in reports] == [0, 1, 2]
    assert {report.first_seen for report in reports} == {MONDAY}


def test_a_full_flow_table_does_not_hide_a_shell(tmp_path):
    tap = Tap()
    for port in range(3000, 3000 + MAX_FLOWS + 10):
        talk(tap, port, [], closes=False)
    talk(tap, *APPLICATIONS["ssh"], now=MONDAY + SECOND)
    assert found(save(tmp_path / "link.pcap", tap)) == [(CLIENT, SERVER, "ssh", 22)]


def test_a_capture_that_is_cut_off_is_surveyed_to_that_point(tmp_path):
    cut = tmp_path / "cut.pcap.gz"
    cut.write_bytes(samples.SAMPLE.read_bytes()[:-2000])
    assert [application for _, _, application, _ in found(cut)] == ["ssh"]


def test_a_link_type_without_vlans_can_be_surveyed(data):
    assert found(min((data / "captures/iti-conformance").rglob("*.pcap*"))) == []


@pytest.mark.parametrize(("path", "cause"), [(Path("-"), "needs a file"), (samples.DEMO_INVENTORY, "file format")])
def test_what_is_no_capture_file_is_refused_with_the_cause(path, cause):
    with pytest.raises(UserError, match=cause):
        found(path)


@pytest.mark.skipif(not shutil.which("tcpdump"), reason="tcpdump is not installed")
@pytest.mark.parametrize("vlan", [0, 7])
def test_the_filter_keeps_dnp3_and_bare_acknowledgements_from_nfstream(tmp_path, vlan):
    tap = Tap(vlan)
    talk(tap, 20000, [(True, link_frame(0xC9, 10, 1))] * 5)
    talk(tap, 20000, [(True, link_frame(0xC9, 10, 1))] * 5, udp=True)
    talk(tap, 23, [(True, b"x")], opens=False, closes=False)
    with save(tmp_path / "link.pcap", tap).open("rb") as capture:
        passed = subprocess.run(["tcpdump", "-nr", "-", FILTER], stdin=capture, capture_output=True, check=True)
    flags = [line.split()[line.split().index("Flags") + 1] for line in passed.stdout.decode().splitlines()]
    assert sorted(flags) == ["[F.],", "[F.],", "[P.],", "[S.],", "[S],"]
