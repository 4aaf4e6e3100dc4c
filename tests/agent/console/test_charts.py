import pytest

from agent import times
from agent.console import charts
from agent.console.wording import Clock
from tests.agent.store.records import NOON


@pytest.fixture
def clock():
    clock = Clock("Asia/Kolkata")
    clock.now = NOON + 7 * times.MINUTE
    return clock


@pytest.mark.parametrize("period", charts.PERIODS.values(), ids=charts.PERIODS)
def test_the_last_bar_holds_the_present(clock, period):
    end = charts.start_of(period, clock) + period.length
    assert end - period.step <= clock.now < end


def test_labels_fall_on_round_local_times_and_round_numbers(clock):
    chart = charts.bar_chart([{"traffic": 1234}] * 72, "packets", 100, charts.PERIODS["24h"], clock)
    assert [text for _, text in chart.ticks] == ["20:00", "00:00", "04:00", "08:00", "12:00", "16:00"]
    assert [text for _, text in chart.levels] == ["0", "1k", "2k"]


def test_one_severe_incident_shows_beside_a_thousand_notices(clock):
    chart = charts.bar_chart([{"high": 1, "medium": 0, "notice": 999}], "incidents", 100, charts.PERIODS["1h"], clock)
    assert [(each.mark, each.height) for each in chart.bars[0].segments] == [("high", 2), ("notice", 99.9)]
