"""A small plant's worth of stored things, for the pages to show."""

import gzip

from agent import samples, times
from agent.capture.files import read_events
from agent.events import Alert, Baseline, Conversation, Host, Link
from agent.flows.schema import CLASSES
from agent.store import baseline, controls, incidents, inventory, packets, questions, windows
from tests.agent.store import records
from tests.agent.store.records import MASTER, OUTSTATION

LAPTOP = "192.0.2.66"
LINK = Link(master=MASTER, outstation=OUTSTATION, address=4, actions=["control", "read"], points=[1, 2, 3], last_seen=1)
STRANGER = Link(master=LAPTOP, outstation=OUTSTATION, address=4, actions=["read"], accepted=False)
SHELL = Conversation(client=LAPTOP, server=OUTSTATION, application="ssh", port=22, accepted=False)


def populate(store, text="Feeder 7 relay"):
    """Three incidents, two questions, two controls and a baseline. `text` goes wherever a stranger's could."""
    now = times.now()
    with store.write() as db:
        inventory.save(db, inventory.Device(ip=OUTSTATION, name=text, role=text, group=text), "test")
        site = Baseline(learning_until=1, links=[LINK, STRANGER], hosts=[Host(ip=MASTER)], conversations=[SHELL])
        baseline.replace(db, site, "test")
        raised = [
            records.incident(1, now - 3 * times.MINUTE, summary=f"{MASTER} restarted {OUTSTATION}/4."),
            records.incident(2, now - 2 * times.MINUTE, "new_master", LAPTOP, summary=text),
            records.incident(3, now - times.MINUTE, "first_point"),
        ]
        incidents.save(db, raised)
        incidents.add_note(db, 2, "test", text)
        controls.add(db, [records.control(now - 2), records.control(now - 1, master=LAPTOP, point=9, status=4)])
        window = records.window(now - 5 * times.MINUTE, TotPktsInFlow=240, cold_restarts=1)
        windows.add(db, [window], [records.NORMAL])
        doubts = [0.5 if name in ("NORMAL", "COLD_RESTART") else 0.0 for name in CLASSES]
        subjects = [questions.FlowSubject(window, doubts, "uncertain"), questions.SentenceSubject(text, text, 0.5)]
        for subject, doubt in zip(subjects, (0.9, 0.5), strict=True):
            questions.ask(db, questions.add(db, subject, doubt, now), now)


def add_restart_with_packets(store):
    """The sample capture's restart, as an incident with its packets. Gives its number and the pcap."""
    alert = next(e for e in read_events([samples.SAMPLE]) if isinstance(e, Alert) and e.kind.endswith("_restart"))
    pcap = gzip.decompress(samples.SAMPLE.read_bytes())
    with store.write() as db:
        incidents.save(db, [records.incident(99, alert.time, alert.kind)])
        packets.keep_for_incident(db, 99, pcap)
        return incidents.get(db, 99).number, pcap
