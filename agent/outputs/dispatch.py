"""Sends each event to the outputs that are configured. A failing output is counted and reported, and stops nothing."""

import socket
from collections import Counter
from collections.abc import Sequence
from typing import Any, Final

from agent.config import Config
from agent.events import Incident, Verdict, Window
from agent.outputs import eve, notices
from agent.outputs.eve_file import EveFile
from agent.outputs.spool import Spool
from agent.outputs.syslog import Sender
from agent.store.audit import Entry
from agent.store.questions import Question

SPOOL_NAME: Final = "syslog-queue.db"


class Outputs:
    def __init__(self, config: Config) -> None:
        file, syslog = config.outputs.eve, config.outputs.syslog
        self._flows = file.flows
        self._eve = EveFile(config.eve_path, file.max_mib << 20, file.keep) if file.enabled else None
        self._eve_fault = ""
        self._eve_counts = Counter(eve_written=0, eve_dropped=0)
        self._syslog = Sender(syslog, Spool(config.state / SPOOL_NAME, syslog.queue_mib << 20)) if syslog.host else None
        self._spell = notices.cef if syslog.format == "cef" else notices.rfc5424
        self._host = socket.gethostname()
        self._write([])  # so that a shipper finds the file, and a wrong path shows before the first alert

    def windows(self, windows: Sequence[Window], verdicts: Sequence[Verdict]) -> None:
        if self._eve and self._flows and windows:
            self._write(list(map(eve.flow_event, windows, verdicts)))

    def incident(self, incident: Incident, new: bool) -> None:
        """An alert when the incident is new, and its summary when it has ended."""
        self._write([eve.alert_event(incident) if new else eve.incident_event(incident)])
        self._send(notices.of_incident(incident, new))

    def question(self, question: Question) -> None:
        notice = notices.of_question(question)
        details = {"id": question.id, "task": question.task, "text": notice.text}
        self._write([{"timestamp": eve.timestamp(notice.time), "event_type": "question", "question": details}])
        self._send(notice)

    def audit(self, entry: Entry) -> None:
        self._send(notices.of_audit(entry))

    def problems(self) -> dict[str, str]:
        faults = {"eve": self._eve_fault}
        if self._syslog:
            faults |= {"syslog": self._syslog.fault, "syslog queue": self._syslog.spool.fault}
        return {part: fault for part, fault in faults.items() if fault}

    def counters(self) -> dict[str, int]:
        counts = dict(self._eve_counts) if self._eve else {}
        if self._syslog:
            spool = self._syslog.spool
            counts |= {
                "syslog_written": self._syslog.sent,
                "syslog_dropped": spool.dropped,
                "syslog_queued": len(spool),
            }
        return counts

    def close(self) -> None:
        if self._syslog:
            self._syslog.close()

    def _write(self, events: list[dict[str, Any]]) -> None:
        if self._eve is None:
            return
        try:
            self._eve.append(b"".join(map(eve.line, events)))
        except OSError as error:
            self._eve_counts["eve_dropped"] += len(events)
            self._eve_fault = f"Cannot write {self._eve.path}: {error.strerror}. Check the disk and outputs.eve.path."
        else:
            self._eve_counts["eve_written"] += len(events)
            self._eve_fault = ""

    def _send(self, notice: notices.Notice) -> None:
        if self._syslog:
            self._syslog.send(self._spell(notice, self._host))
