"""From events to verdicts and incidents, then to the store, then to the outputs.

That order is a promise: while the disk works, whatever an output has reported is stored. A new incident is committed at
once; all else waits a few seconds for company, to spare flash storage. While the disk fails, the outputs go on.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Final

from agent import times
from agent.daemon.evidence import Evidence
from agent.daemon.messages import Packets, Settled, Subject, ToCapture
from agent.detect.incidents import Incidents
from agent.detect.signatures import NOTICE
from agent.events import Alert, Control, Incident, Window
from agent.gateway import Gateway
from agent.learning.learner import Learner
from agent.learning.pool import Scored
from agent.outputs.dispatch import Outputs
from agent.store import Connection, baseline, controls, incidents, packets, windows

BATCH_SECONDS: Final = 5.0
BATCH_ROWS: Final = 256  # a fuller batch goes at once, so that an alert never waits long behind its commit
MAX_HELD: Final = 10_000  # incidents, and as many controls, that wait in memory while the disk fails
MAX_HELD_PCAPS: Final = 16  # each may be 1 MiB

log = logging.getLogger(__name__)


@dataclass
class _Batch:
    # Given to the outputs once, whether or not the commit works.
    opened: list[Incident] = field(default_factory=list)
    ended: list[Incident] = field(default_factory=list)
    scored: list[Scored] = field(default_factory=list)
    alerts: int = 0
    rows: int = 0
    # Capture can report these again.
    reports: dict[int, list[baseline.Report]] = field(default_factory=dict)  # by revision
    # Held for the next commit if this one fails.
    incidents: dict[int, Incident] = field(default_factory=dict)
    controls: list[Control] = field(default_factory=list)
    pcaps: dict[Subject, bytes] = field(default_factory=dict)


class Recorder:
    def __init__(self, gateway: Gateway, learner: Learner, send: Callable[[ToCapture], None]) -> None:
        self.outputs = Outputs(gateway.config)
        self.incidents = Incidents()
        self.evidence = Evidence(send)
        self.counts: Counter[str] = Counter()
        self._gateway = gateway
        self._learner = learner
        self._send = send
        self._batch = _Batch()
        self._newest = 0
        self._committed = time.monotonic()

    def alert(self, alert: Alert) -> None:
        self.counts["alerts"] += alert.count
        self._batch.alerts += 1
        incident = self.incidents.add(alert)
        self._changed(incident)
        self.evidence.of_repeat(incident, alert)

    def windows(self, closed: list[Window]) -> None:
        scored = self._learner.score(closed)
        self.counts["windows"] += len(closed)
        self._batch.scored.append(scored)
        self._batch.rows += len(closed)
        for window, verdict in zip(closed, scored.verdicts, strict=True):
            if incident := self.incidents.judge(window, verdict):
                self._changed(incident)
        self._gateway.models.observe("flow", closed)

    def control(self, control: Control) -> None:
        self._batch.controls.append(control)
        self._batch.rows += 1

    def report(self, report: baseline.Report, revision: int) -> None:
        self._batch.reports.setdefault(revision, []).append(report)
        self._batch.rows += 1

    def packets(self, answer: Packets) -> None:
        if answer.pcap:
            self._batch.pcaps[answer.subject] = answer.pcap
            self._batch.rows += BATCH_ROWS // MAX_HELD_PCAPS

    def ended(self, ended: Iterable[Incident]) -> None:
        for incident in ended:
            self._batch.ended.append(incident)
            self._changed(incident)

    def due(self) -> bool:
        batch = self._batch
        if batch.opened or batch.rows >= BATCH_ROWS:
            return True
        waiting = batch.rows or batch.incidents or batch.controls or batch.pcaps
        return bool(waiting) and time.monotonic() - self._committed >= BATCH_SECONDS

    def commit(self) -> None:
        """Raises the store's errors, but only after the outputs have had the batch."""
        batch, self._batch = self._batch, _Batch()
        self._committed = time.monotonic()
        try:
            with self._gateway.store.write() as db:
                questions = self._write(db, batch)
        except BaseException:
            self._hold(batch)
            raise
        finally:
            self._publish(batch)
        self.counts["store_written"] += batch.rows
        for question_id, window in questions:
            self.evidence.of_question(question_id, window)

    def _changed(self, incident: Incident) -> None:
        self._batch.incidents[incident.id] = incident
        self._batch.rows += 1
        if incident.id > self._newest:  # ids rise
            self._newest = incident.id
            self.counts["incidents"] += 1
            self._batch.opened.append(incident)
            self.evidence.of_new(incident)

    def _write(self, db: Connection, batch: _Batch) -> list[tuple[int, Window]]:
        incidents.save(db, batch.incidents.values())
        controls.add(db, batch.controls)
        for revision, reports in batch.reports.items():
            baseline.record(db, reports, revision)
        for subject, pcap in batch.pcaps.items():
            keep = packets.keep_for_incident if subject.kind == "incident" else packets.keep_for_question
            keep(db, subject.id, pcap)
        for scored in batch.scored:
            windows.add(db, scored.windows, scored.verdicts)
        return [question for scored in batch.scored for question in self._learner.collect(db, scored, times.now())]

    def _hold(self, failed: _Batch) -> None:
        held = self._batch
        held.incidents = dict(islice(failed.incidents.items(), MAX_HELD))
        held.controls = failed.controls[:MAX_HELD]
        held.pcaps = dict(islice(failed.pcaps.items(), MAX_HELD_PCAPS))
        beyond = len(failed.incidents) - len(held.incidents) + len(failed.controls) - len(held.controls)
        self.counts["store_dropped"] += beyond + sum(len(scored.windows) for scored in failed.scored)

    def _publish(self, batch: _Batch) -> None:
        for incident in batch.opened:
            self.outputs.incident(incident, new=True)
            if incident.suppression_id is None:
                log.log(logging.WARNING if incident.severity < NOTICE else logging.INFO, "%s", incident.alert.summary)
        for scored in batch.scored:
            self.outputs.windows(scored.windows, scored.verdicts)
        for incident in batch.ended:
            self.outputs.incident(incident, new=False)
        self._send(Settled(batch.alerts))
