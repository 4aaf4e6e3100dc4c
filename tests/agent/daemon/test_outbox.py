import random
import socket

import pytest

from agent import config
from agent.daemon import frames
from agent.daemon.messages import Configure, Packets, Stop, Subject, ToService
from agent.daemon.outbox import Outbox
from agent.events import Alert, Link


def alert(number):
    return Alert(time=number, kind="cold_restart", summary="", actor="192.0.2.1")


def bulk(number):
    return Packets(Subject("incident", number), random.Random(number).randbytes(100_000))


def delivered(outbox):
    """What a new service process would receive."""
    ours, theirs = socket.socketpair()
    decoder, messages = frames.Decoder(list[ToService]), []
    with ours, theirs:
        ours.setblocking(False)
        while outbox:
            outbox.send(ours)
            messages += decoder.feed(theirs.recv(1 << 24))
    return messages


def test_frames_decode_the_same_however_the_stream_is_cut(tmp_path):
    messages = [Configure(config.defaults(tmp_path), 20, ""), alert(1), Stop()]
    stream = frames.encode(messages[:2]) + frames.encode(messages[2:])
    decoder = frames.Decoder(list[ToService])
    assert [message for byte in stream for message in decoder.feed(bytes([byte]))] == messages


def test_an_alert_overtakes_what_was_queued_before_it_and_stop_comes_last():
    outbox, link = Outbox(), Link(master="192.0.2.1", outstation="192.0.2.2", address=1)
    outbox.put([Stop(), bulk(1), link])
    outbox.put([alert(1)])
    assert delivered(outbox) == [alert(1), link, bulk(1), Stop()]


def test_a_full_lane_counts_its_drops_and_costs_no_alert():
    outbox = Outbox()
    for number in range(100):
        outbox.put([bulk(number), alert(number)])
    messages = delivered(outbox)
    assert messages[:100] == list(map(alert, range(100)))
    assert 0 < outbox.drops["packets"] == 200 - len(messages)
    outbox.put([bulk(0)])
    assert delivered(outbox) == [bulk(0)]


def test_sending_to_a_reader_that_has_stopped_does_not_block():
    outbox = Outbox()
    outbox.put(map(bulk, range(15)))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        outbox.send(ours)
    assert outbox


@pytest.mark.parametrize("settled", [0, 1, 2])
def test_unsettled_alerts_go_to_the_next_service_process(settled):
    outbox = Outbox()
    outbox.put([alert(0)])
    outbox.put([alert(1)])
    delivered(outbox)
    outbox.settle(settled)
    outbox.put([alert(2)])
    outbox.start_over()
    assert delivered(outbox) == list(map(alert, range(settled, 3)))


def test_an_alert_that_two_service_processes_died_with_is_dropped_and_counted():
    outbox = Outbox()
    outbox.put([alert(0)])
    for _ in range(2):
        assert delivered(outbox) == [alert(0)]
        outbox.start_over()
    outbox.put([alert(1)])
    assert delivered(outbox) == [alert(1)]
    assert outbox.drops == {"alert": 1}
