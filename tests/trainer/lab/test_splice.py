import pytest

from agent.errors import UserError
from tests.trainer.lab.wireshark import complaints, dissect, needs_tshark
from trainer.lab import pcap
from trainer.lab.splice import Recording

FIELDS = ("tcp.payload", "eth.src", "ip.src", "dnp3.al.func", "_ws.expert.message")


@pytest.fixture(scope="module")
def relay(data):
    return data / "captures/devices/sel751-300-polls.pcap"


@pytest.fixture(scope="module")
def original(relay):
    return dissect(relay, *FIELDS)


def spliced(relay, name, origin, folder):
    capture, span = Recording(relay).splice(name, origin, seed=1)
    (folder / "spliced.pcap").write_bytes(capture)
    return dissect(folder / "spliced.pcap", *FIELDS), span


def payloads(rows):
    return [payload for payload, *_ in rows if payload]


@needs_tshark
@pytest.mark.parametrize(("origin", "new_mac", "new_ip"), [("session", 0, 0), ("spoofed", 1, 0), ("host", 1, 1)])
def test_a_spliced_command_leaves_every_tcp_stream_whole(relay, original, tmp_path, origin, new_mac, new_ip):
    rows, span = spliced(relay, "STOP_APP", origin, tmp_path)
    assert complaints(rows) == complaints(original)
    assert len(payloads(rows)) == len(payloads(original)) + 2
    [(_, mac, ip, _, _)] = [row for row in rows if row[3] == ["18"]]
    assert ip == [span.client]
    assert (mac not in [row[1] for row in original], ip not in [row[2] for row in original]) == (new_mac, new_ip)


@needs_tshark
def test_a_replay_repeats_an_earlier_request_byte_for_byte(relay, original, tmp_path):
    rows, _ = spliced(relay, "REPLAY", "session", tmp_path)
    before, after = payloads(original), payloads(rows)
    place = next(number for number, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    assert after[place] in before[:place]
    assert after[place + 2 :] == before[place:]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"some text, and no capture", "pcap file"), (pcap.HEADER, "no master polls")]
)
def test_a_file_with_no_session_to_splice_into_is_refused(tmp_path, content, cause):
    (tmp_path / "plant.pcap").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        Recording(tmp_path / "plant.pcap")
