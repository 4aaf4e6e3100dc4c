import random
import struct

import pytest

from agent.events import Baseline, Host
from tests.agent.wire import (
    EVENTS,
    INTEGRITY,
    LATCH_ON,
    MASTER,
    OUTSTATION,
    STRANGE_MAC,
    STRANGER,
    Talk,
    Wire,
    mac_of,
    relay,
)
from trainer.lab.frames import link_frame


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def talk(wire):
    """A master that has started up and polled for a while."""
    talk = Talk(wire).connect().start_up()
    talk.poll(70)
    return talk


def kinds_after_more_polls(talk, **options):
    talk.poll(40)
    return talk.wire.read(**options).kinds


def set_clock(talk, seconds_ahead):
    milliseconds = talk.wire.time // 1000 + seconds_ahead * 1000
    talk.ask(2, bytes([50, 1, 7, 1]) + milliseconds.to_bytes(6, "little"))


def test_ordinary_work_raises_nothing(talk):
    talk.ask(3, relay(1), relay(1))
    talk.ask(4, relay(1), relay(1))
    talk.operate(2)
    talk.ask(23, b"")
    set_clock(talk, 1)
    talk.ask(7, bytes([20, 0, 6]))
    talk.send(0, link_frame(0xC9, 10, 1, b""))
    assert kinds_after_more_polls(talk) == set()


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (13, "cold_restart"),
        (14, "warm_restart"),
        (15, "initialize_data"),
        (18, "stop_application"),
        (21, "disable_unsolicited"),
        (31, "configuration_command"),
    ],
)
def test_a_command_is_alerted_once_and_names_its_real_sender(wire, function, kind):
    talk = Talk(wire)
    talk.send(1, talk.response(function=130))  # so the outstation seems to have opened the connection
    talk.poll(10)
    talk.ask(function, b"")
    [alert] = wire.read().alerts
    assert (alert.kind, alert.actor, alert.outstation, alert.address) == (kind, MASTER, OUTSTATION, 10)
    assert alert.summary.startswith(MASTER)


def test_a_command_with_the_wrong_direction_bit_is_still_a_command(talk):
    talk.send(0, link_frame(0x44, 10, 1, bytes([0xC0, 0xC0, 13])))
    assert kinds_after_more_polls(talk) == {"cold_restart"}


class TestStartUp:
    def test_a_reconnect_is_one(self, wire, talk):
        again = Talk(wire, ports=(40001, 20000)).connect().start_up()
        assert kinds_after_more_polls(again) == set()

    def test_the_answer_to_a_newly_set_restart_bit_is_one(self, talk):
        talk.indications = 0x8000
        talk.poll(1)
        assert kinds_after_more_polls(talk.start_up()) == {"outstation_restarted"}

    def test_a_restart_bit_that_is_always_set_excuses_nothing(self, wire):
        talk = Talk(wire)
        talk.indications = 0x8000
        talk.poll(10)
        assert kinds_after_more_polls(talk.start_up()) == {"disable_unsolicited"}

    def test_a_new_connection_without_an_integrity_poll_is_none(self, wire, talk):
        Talk(wire, ports=(40001, 20000)).connect().ask(21)
        talk.ask(1, INTEGRITY)
        assert kinds_after_more_polls(talk) == {"disable_unsolicited"}

    @pytest.mark.parametrize(("declared", "kinds"), [(False, {"disable_unsolicited"}), (True, set())])
    def test_a_second_host_must_be_declared(self, wire, talk, declared, kinds):
        Talk(wire, STRANGER).connect().start_up()
        baseline = Baseline(hosts=[Host(ip=STRANGER, declared_master=declared)])
        assert kinds_after_more_polls(talk, baseline=baseline) == kinds

    @pytest.mark.parametrize("tcp", [True, False])
    def test_an_integrity_poll_that_the_capture_lost_is_not_missed(self, wire, tcp):
        talk = Talk(wire, tcp=tcp)
        talk.ask(21)
        talk.packet(0, talk.request(1, INTEGRITY))
        assert kinds_after_more_polls(talk) == set()

    def test_each_of_two_masters_may_answer_a_restart(self, wire):
        masters = Talk(wire).start_up(), Talk(wire, STRANGER).start_up()
        for indications in (0, 0x8000):
            for master in masters:
                master.indications = indications
                master.poll(1)
        for master in masters:
            master.start_up()
        assert wire.read().kinds == {"outstation_restarted"}

    def test_a_capture_that_ends_within_a_reconnect_is_not_alerted(self, wire, talk):
        Talk(wire, ports=(40001, 20000)).connect().ask(21)
        assert wire.read().kinds == set()

    def test_a_session_picked_up_in_its_polling_is_none(self, wire):
        talk = Talk(wire)
        talk.sequence = 7
        talk.ask(1, INTEGRITY)
        assert kinds_after_more_polls(talk.start_up()) == {"disable_unsolicited"}

    def test_requests_that_are_never_answered_are_no_outage(self, talk):
        for _ in range(2):
            talk.send(0, talk.request(8, bytes([20, 0, 6])))
        assert kinds_after_more_polls(talk.start_up()) == {"disable_unsolicited"}

    def test_a_master_that_keeps_trying_a_dead_outstation_is_not_alerted(self, wire, talk):
        again = Talk(wire, ports=(40001, 20000)).connect()
        for _ in range(40):
            wire.wait(5)
            again.send(0, again.request(21))
        assert wire.read().kinds == set()


class TestReplay:
    @pytest.mark.parametrize("tcp", [True, False])
    @pytest.mark.parametrize("back", [2, 7, 16, 17, 33])
    def test_an_earlier_request_inside_the_session(self, wire, tcp, back):
        talk = Talk(wire, tcp=tcp)
        talk.send(0, talk.poll(70)[-back])
        assert kinds_after_more_polls(talk) == {"replay"}

    def test_a_select_and_its_operate_together(self, talk):
        recorded = [talk.ask(3, relay(4), relay(4)), talk.ask(4, relay(4), relay(4))]
        talk.poll(5)
        for request in recorded:
            talk.send(0, request)
        assert kinds_after_more_polls(talk) == {"replay"}

    def test_an_earlier_request_from_another_host(self, wire, talk):
        recorded = talk.poll(9)[0]
        Talk(wire, STRANGER).connect().send(0, recorded)
        assert kinds_after_more_polls(talk) == {"replay"}

    def test_an_old_packet_as_it_was_recorded(self, wire, talk):
        wire.put(wire.packets[-40][1])
        assert kinds_after_more_polls(talk) == {"replay"}

    def test_the_latest_packet_from_another_mac(self, wire, talk):
        frame = wire.packets[-2][1]
        wire.put(frame[:6] + STRANGE_MAC + frame[12:])
        assert kinds_after_more_polls(talk) == {"replay", "address_takeover"}

    def test_a_control_sent_again_many_times(self, talk):
        recorded = talk.ask(5, relay(3), relay(3))
        talk.poll(7)
        for _ in range(50):
            talk.send(0, recorded)
        assert kinds_after_more_polls(talk) == {"replay"}

    def test_two_masters_picked_up_mid_stream_are_none(self, wire):
        first, second = Talk(wire), Talk(wire, STRANGER)
        second.sequence = second.transport[0] = 5
        first.poll(10)
        second.poll(1)
        assert kinds_after_more_polls(first) == set()

    def test_captures_that_overlap_are_none(self, wire, talk):
        wire.packets += wire.packets[-30:]
        assert kinds_after_more_polls(talk) == set()

    def test_a_retransmission_is_none(self, wire, talk):
        wire.put(wire.packets[-2][1], after=0.3)
        assert kinds_after_more_polls(talk) == set()

    def test_a_retry_is_none(self, talk):
        request = talk.request()
        talk.send(0, request)
        talk.wire.wait(3)
        talk.send(0, request)
        assert kinds_after_more_polls(talk) == set()

    def test_a_master_that_starts_its_numbering_over_is_none(self, talk):
        talk.sequence = talk.transport[0] = 0
        assert kinds_after_more_polls(talk) == set()

    def test_a_card_that_fails_over_and_resends_is_none(self, wire, talk):
        frame = talk.send(0, talk.request())
        wire.put(frame[:6] + STRANGE_MAC + frame[12:], after=0.3)
        talk.macs[0] = STRANGE_MAC
        assert kinds_after_more_polls(talk) == set()

    def test_two_macs_that_take_turns_in_good_order_are_a_takeover_but_no_replay(self, talk):
        for turn in range(10):
            talk.macs[0] = mac_of(MASTER) if turn % 2 else STRANGE_MAC
            talk.poll(2)
        assert kinds_after_more_polls(talk) == {"address_takeover"}


class TestTakeover:
    def test_an_arp_claim_on_a_known_address(self, wire, talk):
        wire.arp(OUTSTATION, STRANGE_MAC)
        [alert] = wire.read().alerts
        assert (alert.kind, alert.mac, alert.claimed) == ("address_takeover", STRANGE_MAC.hex(":"), OUTSTATION)

    def test_an_arp_claim_on_the_router_that_carries_dnp3(self, wire, talk):
        wire.arp("192.0.2.254", mac_of(MASTER))
        wire.arp("192.0.2.254", STRANGE_MAC)
        assert wire.read().kinds == {"address_takeover"}

    def test_a_declared_mac_and_an_office_address_may_change(self, wire, talk):
        wire.arp(MASTER, STRANGE_MAC)
        wire.arp("192.0.2.200", mac_of("192.0.2.200"))
        wire.arp("192.0.2.200", mac_of("192.0.2.201"))
        declared = Host(ip=MASTER, macs=[mac_of(MASTER).hex(":"), STRANGE_MAC.hex(":")])
        assert wire.read(baseline=Baseline(hosts=[declared])).kinds == set()


class TestSweeps:
    def test_link_addresses_are_one_incident(self, wire, talk):
        Talk(wire, STRANGER).connect().send(0, b"".join(link_frame(0xC9, address, 0, b"") for address in range(100)))
        assert [(incident.kind, incident.outstations) for incident in wire.read().incidents()] == [
            ("address_sweep", [OUTSTATION])
        ]

    def test_a_line_of_many_outstations_that_answer_is_none(self, wire):
        talk = Talk(wire).connect()
        for talk.address in range(1, 60):
            talk.ask()
        assert wire.read().kinds == set()

    @pytest.mark.parametrize(("answering", "kinds"), [(12, set()), (1, {"address_sweep"})])
    def test_a_dozen_addresses_asked_at_once_get_time_to_answer(self, wire, answering, kinds):
        talk = Talk(wire).connect()
        talk.send(0, b"".join(link_frame(0xC9, address, 1, b"") for address in range(2, 14)))
        talk.send(1, b"".join(link_frame(0x0B, 1, 2 + number, b"") for number in range(answering)))
        assert wire.read().kinds == kinds

    def test_a_masters_long_list_of_ranges_is_none(self, talk):
        for first in range(0, 240, 8):
            talk.ask(1, bytes([30, 1, 0, first, first + 7]))
        assert kinds_after_more_polls(talk) == set()

    def test_function_codes(self, talk):
        for function in range(40, 50):
            talk.ask(function, b"")
        assert kinds_after_more_polls(talk) == {"function_sweep"}

    def test_points(self, talk):
        for point in range(40):
            talk.ask(1, bytes([30, 1, 0, point, point]))
        assert kinds_after_more_polls(talk) == {"point_sweep"}


class TestControls:
    @pytest.mark.parametrize("selected", [(), (2,)])
    def test_an_operate_without_its_select(self, talk, selected):
        for point in selected:
            talk.ask(3, relay(point), relay(point))
        talk.ask(4, relay(7))
        [alert] = talk.wire.read().alerts
        assert (alert.kind, alert.point) == ("operate_without_select", 7)
        assert "trip point 7" in alert.summary

    @pytest.mark.parametrize("tcp", [True, False])
    def test_a_select_that_the_capture_lost_is_not_missed(self, wire, tcp):
        talk = Talk(wire, tcp=tcp)
        talk.poll(10)
        talk.packet(0, talk.request(3, relay(7)))
        talk.ask(4, relay(7))
        assert wire.read().kinds == set()

    @pytest.mark.parametrize(
        ("points", "pause", "code", "kinds"),
        [
            (range(9), 1, 0x81, {"control_burst"}),
            (range(9), 10, 0x81, set()),
            ([1, 2] * 20, 0.2, 0x81, set()),
            (range(9), 1, LATCH_ON, set()),
        ],
    )
    def test_only_quick_switching_of_many_points_is_a_burst(self, talk, points, pause, code, kinds):
        for point in points:
            talk.wire.wait(pause)
            talk.operate(point, code=code)
        assert talk.wire.read().kinds == kinds


@pytest.mark.parametrize(
    ("fragment", "kinds"),
    [(bytes([6]) + relay(1), {"dangerous_broadcast"}), (bytes([8, 20, 0, 6]), set()), (bytes([24]), set())],
)
def test_only_a_broadcast_that_changes_the_plant_is_dangerous(talk, fragment, kinds):
    talk.send(0, link_frame(0xC4, 0xFFFF, 1, b"\xc0\xc0" + fragment))
    assert kinds_after_more_polls(talk) == kinds


def test_a_flood_is_one_incident_of_few_alerts(wire, talk):
    for _ in range(3000):
        wire.put(talk.packet(0, talk.request(1, EVENTS)), after=0.002)
    result = wire.read()
    assert [incident.kind for incident in result.incidents()] == ["flood"]
    assert len(result.alerts) < 20


def test_a_master_that_has_always_polled_flat_out_is_no_flood(wire):
    talk = Talk(wire)
    for _ in range(1500):
        wire.put(talk.packet(0, talk.request()), after=0.002)
        wire.put(talk.packet(1, talk.response()), after=0.002)
    assert wire.read().kinds == set()


@pytest.mark.parametrize(("pause", "kinds"), [(0.1, {"malformed_burst"}), (5, set())])
def test_only_a_burst_of_bad_frames_is_alerted(talk, pause, kinds):
    for _ in range(15):
        talk.wire.wait(pause)
        talk.send(0, talk.request()[:-1] + b"?")
    assert talk.wire.read().kinds == kinds


@pytest.mark.parametrize(("bit", "kind"), [(0x20, "corrupt_configuration"), (0x08, "event_overflow")])
def test_an_indication_is_reported_when_it_is_newly_set(talk, bit, kind):
    talk.indications = bit
    talk.poll(20)
    assert [alert.kind for alert in talk.wire.read().alerts] == [kind]


def test_an_authentication_error_is_alerted(talk):
    talk.ask(5, relay(1), bytes([120, 7, 0x5B, 1]) + struct.pack("<H", 15) + bytes(15))
    assert talk.wire.read().kinds == {"authentication_failed"}


def test_a_refused_connection_is_a_notice(wire):
    talk = Talk(wire)
    talk.send(0, flags=0x02)
    talk.send(1, flags=0x14)
    assert [(incident.kind, incident.severity) for incident in wire.read().incidents()] == [("connection_refused", 3)]


def test_a_clock_is_judged_by_its_last_setting_not_by_the_gateways(wire):
    talk = Talk(wire).connect()
    for ahead in (400_000, 400_001, 400_000 - 7200):
        set_clock(talk, ahead)
        talk.poll(40)
    [alert] = wire.read().alerts
    assert alert.summary == f"{MASTER} set the clock of outstation {OUTSTATION}/10 2 hours back."


def test_a_simulator_with_two_macs_on_one_address_is_no_takeover(wire):
    talk = Talk(wire, "127.0.0.1", "127.0.0.1")
    talk.macs[1] = STRANGE_MAC
    assert kinds_after_more_polls(talk) == set()


def test_encrypted_traffic_on_the_dnp3_port_is_no_malformed_burst(wire):
    talk, chance = Talk(wire).connect(), random.Random(1)
    for _ in range(20):
        talk.send(1, chance.randbytes(100) + b"\x05\x64" + chance.randbytes(100))
    assert wire.read().kinds == set()


def test_link_acknowledgements_are_no_flood(talk):
    for _ in range(500):
        talk.wire.put(talk.packet(0, link_frame(0x80, 10, 1, b"")), after=0.002)
    assert talk.wire.read().kinds == set()
