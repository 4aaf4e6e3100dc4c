import io

from hypothesis import given
from hypothesis import strategies as st
from scapy.utils import RawPcapReader

from agent.capture.history import MAX_PCAP_PACKETS, History
from agent.times import LATEST, SECOND


def keep(history, flow_id, time, frame):
    history.keep(flow_id, time, 1, b"ab" + frame + b"cd", 2, 2 + len(frame))


def read(pcap):
    return (
        [(facts.sec * SECOND + facts.usec, frame) for frame, facts in RawPcapReader(io.BytesIO(pcap))] if pcap else []
    )


def test_a_pcap_holds_the_chosen_flows_in_the_chosen_span_in_order():
    history = History(1 << 16)
    for time in range(30):
        keep(history, time % 3, time * SECOND + 7, bytes([time]) * 60)
    found = read(history.pcap([2, 0], 10 * SECOND, 16 * SECOND, 15 * SECOND))
    assert found == [(time * SECOND + 7, bytes([time]) * 60) for time in (11, 12, 14, 15)]


@given(st.lists(st.tuples(st.sampled_from([1, 2, 16_382]), st.binary(min_size=1, max_size=200)), max_size=60))
def test_a_full_ring_keeps_the_newest_packets_whole_and_no_other_flows(packets):
    history = History(2_000)
    for time, (flow_id, frame) in enumerate(packets):
        keep(history, flow_id, time, frame)
    wanted = [(time, frame) for time, (flow_id, frame) in enumerate(packets) if flow_id == 1]
    found = read(history.pcap([1], 0, LATEST, LATEST))
    assert found == wanted[len(wanted) - len(found) :]
    assert len(found) >= sum(time >= len(packets) - 7 for time, _ in wanted)


def test_a_flood_is_cut_down_to_the_packets_around_the_alert():
    history = History(1 << 20)
    for time in range(5 * MAX_PCAP_PACKETS):
        keep(history, 1, time, b"x" * 60)
    times = [time for time, _ in read(history.pcap([1], 0, LATEST, 2_000))]
    assert times == list(range(2_000 - MAX_PCAP_PACKETS // 2, 2_000 + MAX_PCAP_PACKETS // 2))


def test_there_is_no_pcap_once_the_packet_in_question_is_gone():
    history = History(1_000)
    for time in range(100):
        keep(history, 1, time, b"x" * 60)
    assert history.pcap([1], 0, LATEST, 5) == b""
