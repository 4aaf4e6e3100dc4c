from agent.events import Verdict
from agent.store import traffic, windows
from agent.times import DAY, HOUR, MINUTE
from tests.agent.store.records import MASTER, NOON, NORMAL, OUTSTATION, window


def test_a_links_windows_come_back_whole(db):
    batch = [window(NOON + n * HOUR, reads=n, FlowIAT_MEAN=0.5) for n in range(3)]
    windows.add(db, [*batch, window(master="192.0.2.2")], [NORMAL] * 4)
    found = windows.of_link(db, MASTER, OUTSTATION, since=0, until=NOON + 2 * HOUR, limit=9)
    assert [(each.window, each.verdict) for each in found] == [(batch[1], NORMAL), (batch[0], NORMAL)]


def test_packets_are_spread_over_the_minutes_of_their_window(db):
    windows.add(db, [window(NOON + MINUTE // 2, TotPktsInFlow=100)], [NORMAL])
    windows.add(db, [window(NOON, length=0, TotPktsInFlow=1)], [Verdict("REPLAY", 0.9)])
    totals = traffic.over_time(db, NOON, NOON + 4 * MINUTE, MINUTE)
    assert [(t.packets, t.windows, t.attack_windows) for t in totals] == [(26, 1, 1), (50, 0, 0), (25, 1, 0), (0, 0, 0)]
    assert traffic.span(db) == (NOON, NOON + 3 * MINUTE)


def test_a_window_across_a_clock_step_costs_few_rows(db):
    windows.add(db, [window(0, length=NOON, TotPktsInFlow=60)], [NORMAL])
    assert traffic.span(db)[0] >= NOON - HOUR
    assert traffic.over_time(db, NOON - DAY, NOON + DAY, 2 * DAY)[0].packets == 60
