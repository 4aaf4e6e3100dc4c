import gzip
import sys

import pexpect

from agent import samples
from agent.learning.objects import plain_objects
from agent.learning.prompts import prompt
from agent.learning.timeline import MAX_STEPS, timeline
from agent.store import inventory, labels


def test_a_prompt_names_the_devices_and_shows_what_stands_out(site, traffic):
    (question,) = site.questions_about(traffic.habit)
    with site.store.write() as db:
        inventory.save(db, inventory.Device(ip="10.0.0.1", name="SCADA"), "ann")
        asked = prompt(db, question.id)
    assert "SCADA (10.0.0.1)" in asked.title
    assert [step.text for step in asked.timeline if step.notable][:3] == [
        "Disable unsolicited: class 1/2/3 events",
        "Immediate freeze: counters",
        "Enable unsolicited: class 1/2/3 events",
    ]
    assert asked.differences[0].startswith("Commands to stop event reports, outside a start-up: 1. Seen in none of")
    assert asked.guesses[0].text == "Attack: event reports switched off"
    assert [choice.key for choice in asked.choices] == ["n", "1", "a", "s"]


def test_hours_of_polling_fold_up_and_leave_room_for_the_one_restart(traffic):
    steps, left_out = timeline(traffic.pcap, traffic.windows[0].start, traffic.of("COLD_RESTART")[0].end)
    assert len(steps) <= MAX_STEPS
    assert "Cold restart" in [step.text for step in steps]
    assert (max(step.repeats for step in steps) > 100, left_out) == (True, 0)


def test_a_sweep_names_the_link_addresses_that_it_tried():
    steps, _ = timeline(gzip.decompress(samples.SAMPLE.read_bytes()), 0, sys.maxsize)
    assert ("Request link status, to link addresses 0-100", 101) in [(s.text, s.repeats) for s in steps if s.notable]


def test_objects_have_plain_names():
    headers = ["g60v2 all", "g60v4 all", "g32v1 x4", "g32v7 x1", "g30v1 0-7", "g99v1 all"]
    assert plain_objects(headers) == ["class 1/3 events", "analog changes", "analog inputs 0-7", "object group 99"]


def test_one_key_answers_in_a_terminal_and_undo_outlives_the_command(site, config_file, monkeypatch):
    def label(*options):
        words = ["-m", "agent", "label", "--config", str(config_file), *options]
        return pexpect.spawn(sys.executable, words, encoding="utf-8", timeout=120)

    def press(terminal, key):
        terminal.expect_exact("[q] Quit")
        assert terminal.waitnoecho()  # keys typed before the terminal is raw are discarded
        terminal.send(key)

    def given():
        with site.store.read() as db:
            return [(each.who, each.label, each.undone_by) for each in labels.recent(db)]

    monkeypatch.setenv("SUDO_USER", "ann")
    with label() as terminal:
        terminal.expect_exact("What differs from usual")
        for key in "nuSq":
            press(terminal, key)
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
    assert given() == [("shell:ann", "UNSURE", None), ("shell:ann", "NORMAL", "shell:ann")]
    with label("--undo") as terminal:
        terminal.expect_exact("Undone: Not sure")
    assert given()[0][2] == "shell:ann"
