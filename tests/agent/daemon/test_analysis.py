import pytest

from agent import config, times
from agent.daemon.analysis import Analysis
from agent.daemon.clock import Clock
from agent.daemon.messages import Holding, SetBaseline
from agent.events import Alert, Baseline, Learning, Link, Window
from agent.net.packet import ETHERNET
from agent.times import DAY, HOUR, SECOND
from tests.agent.daemon.traffic import Session

START = 1_800_000_000 * SECOND
YEAR = 365 * DAY


@pytest.fixture
def analysis(tmp_path):
    analysis = Analysis(config.defaults(tmp_path))
    analysis.set_baseline(SetBaseline(Baseline(), revision=3))
    return analysis


def poll(analysis, session, start, seconds):
    """Polls every five seconds, and returns the events."""
    for time in range(start, start + seconds * SECOND, 5 * SECOND):
        for offset, frame in enumerate(session.exchange()):
            analysis.pipeline.packet(frame, 0, len(frame), len(frame), ETHERNET, time + offset)
    return analysis.pipeline.drain()


def test_the_clock_reports_a_step_once(monkeypatch):
    clock, true_time = Clock(), times.now
    monkeypatch.setattr(times, "now", lambda: true_time() - YEAR)
    assert round(clock.step() / DAY) == -365
    assert (clock.step(), clock.steps) == (0, 1)


@pytest.mark.parametrize("step", [YEAR, -YEAR, -30 * SECOND])
@pytest.mark.parametrize("learning", [True, False])
def test_a_clock_step_raises_no_alert_and_keeps_the_length_of_learning(analysis, step, learning):
    session = Session()
    poll(analysis, session, START, 600)
    before = START + 600 * SECOND
    if not learning:
        learned = analysis.pipeline.baseline()
        learned.learning_until = before - HOUR
        analysis.set_baseline(SetBaseline(learned, revision=4))
    events = [*analysis.after_clock_step(step, before + step), *poll(analysis, session, before + step, 600)]
    windows = [event for event in events if isinstance(event, Window)]
    assert len(windows) > 1
    assert all(0 <= window.end - window.start <= 120 * SECOND for window in windows)
    assert not [event for event in events if isinstance(event, Alert)]
    assert Learning(analysis.learning_until) in events
    if learning:
        assert analysis.learning_until == START + DAY + step
    else:
        assert analysis.learning_until <= before + step


@pytest.mark.parametrize(("revision", "lost", "kept"), [(3, False, True), (0, True, True), (4, False, False)])
def test_capture_keeps_and_reports_its_baseline_unless_the_stored_one_was_edited(analysis, revision, lost, kept):
    poll(analysis, Session(), START, 30)
    answer = list(analysis.set_baseline(SetBaseline(Baseline(), revision, lost)))
    after = answer[answer.index(Holding(revision)) :]
    assert any(isinstance(event, Link) for event in after) == bool(analysis.pipeline.baseline().links) == kept
