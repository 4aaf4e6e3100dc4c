"""The two forms of a scan's result: EVE JSON as it happens, or a summary for an engineer."""

import shutil
import sys
import textwrap
from collections import Counter
from typing import Final

import click

from agent.detect.signatures import SIGNATURES
from agent.events import Incident, Message, Verdict, Window
from agent.flows.schema import NORMAL
from agent.outputs import eve
from agent.pipeline import Pipeline
from agent.text import printable
from agent.times import LATEST, span_text, to_datetime

MAX_SHOWN: Final = 200  # incidents in a summary; `--json` gives them all
MAX_NAMED: Final = 5  # hosts in one line
_SEVERITIES: Final = {1: ("HIGH", "red"), 2: ("MEDIUM", "yellow"), 3: ("NOTICE", "cyan")}


class JsonReport:
    def __init__(self) -> None:
        self._lines: list[bytes] = []

    def window(self, window: Window, verdict: Verdict) -> None:
        self._lines.append(eve.line(eve.flow_event(window, verdict)))

    def message(self, message: Message) -> None:
        self._lines.append(eve.line(eve.message_event(message)))

    def opened(self, incident: Incident) -> None:
        self._lines.append(eve.line(eve.alert_event(incident)))

    def ended(self, incident: Incident) -> None:
        self._lines.append(eve.line(eve.incident_event(incident)))

    def finish(self, pipeline: Pipeline) -> None:
        self._lines += [eve.line(eve.conversation_event(seen)) for seen in pipeline.watch.conversations.all()]
        self.flush()

    def flush(self) -> None:
        if self._lines:
            sys.stdout.buffer.write(b"".join(self._lines))
            sys.stdout.buffer.flush()
            self._lines.clear()


class Summary:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._verdicts: Counter[str] = Counter()
        self._severities: Counter[int] = Counter()
        self._incidents: list[Incident] = []
        self._first, self._last = LATEST, 0

    def window(self, window: Window, verdict: Verdict) -> None:
        self._verdicts[verdict.label] += 1
        self._first, self._last = min(self._first, window.start), max(self._last, window.end)

    def message(self, message: Message) -> None:
        details = ", ".join([*(message.controls or message.objects), *message.indications])
        ends = f"{message.flow.src_ip}/{message.source} > {message.flow.dest_ip}/{message.destination}"
        click.echo(f"{to_datetime(message.time):%Y-%m-%d %H:%M:%S.%f}  {ends}  {message.name}  {details}".rstrip())

    def opened(self, incident: Incident) -> None:
        if self._live:
            click.echo(f"{_moment(incident.first)}  {_badge(incident)}  {printable(incident.alert.summary)}")

    def ended(self, incident: Incident) -> None:
        self._severities[incident.severity] += 1
        self._incidents.append(incident)
        if len(self._incidents) > 2 * MAX_SHOWN:
            self._incidents = self._most_urgent()

    def flush(self) -> None:
        """A summary waits for the end."""

    def finish(self, pipeline: Pipeline) -> None:
        counters, site = pipeline.counters(), pipeline.baseline()
        if not self._verdicts and not self._incidents and not site.conversations:
            return
        masters = list(dict.fromkeys(link.master for link in site.links))
        outstations = list(dict.fromkeys(f"{link.outstation}/{link.address}" for link in site.links))
        verdicts = sorted(self._verdicts.items(), key=lambda item: (item[0] != NORMAL, -item[1]))
        discards = [(name.removeprefix("discard_"), count) for name, count in counters.items() if "discard_" in name]
        _field("Read", f"{counters['packets']:,} packets, {counters['messages']:,} DNP3 messages")
        if self._verdicts:
            _field("From", f"{_moment(self._first)} UTC, for {span_text(self._last - self._first)}")
        _field("Masters", _some(masters))
        _field("Outstations", _some(outstations))
        _field("Windows", ", ".join(f"{count:,} {label}" for label, count in verdicts))
        _field("Left out", ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in discards if count))
        for number, seen in enumerate(site.conversations[:MAX_SHOWN]):
            _field("" if number else "Not DNP3", f"{seen.client} > {seen.server} port {seen.port}: {seen.application}")
        for incident in self._most_urgent():
            _print_incident(incident)
        click.echo(f"\n{self._conclusion()}")

    def _most_urgent(self) -> list[Incident]:
        return sorted(self._incidents, key=lambda incident: (incident.severity, incident.first))[:MAX_SHOWN]

    def _conclusion(self) -> str:
        urgent, total = self._severities[1] + self._severities[2], self._severities.total()
        if not urgent:
            return "Nothing here calls for a person."
        more = f" The {MAX_SHOWN} most urgent are shown; `--json` gives all." if total > MAX_SHOWN else ""
        return f"{urgent:,} {'incident calls' if urgent == 1 else 'incidents call'} for a person.{more}"


def _print_incident(incident: Incident) -> None:
    signature = SIGNATURES[incident.kind]
    technique = f" (ATT&CK {signature.technique})" if signature.technique else ""
    click.echo(f"\n{_badge(incident)}  {click.style(signature.title, bold=True)}{technique}")
    repeats = f", {incident.count:,} times until {_moment(incident.last)}" if incident.count > 1 else ""
    _field("  What", incident.alert.summary)
    _field("  When", _moment(incident.first) + repeats)
    _field("  Where", _some(incident.outstations) if len(incident.outstations) > 1 else "")
    _field("  Model", f"{incident.verdict.label}, {incident.verdict.confidence:.0%} sure" if incident.verdict else "")
    _field("  Why", signature.why)
    _field("  Check", signature.check)


def _field(name: str, text: str) -> None:
    if text:
        width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
        click.echo(textwrap.fill(printable(text), width, initial_indent=f"{name:13}", subsequent_indent=" " * 13))


def _badge(incident: Incident) -> str:
    name, colour = _SEVERITIES[incident.severity]
    return click.style(name, fg=colour, bold=True)


def _moment(time: int) -> str:
    return f"{to_datetime(time):%Y-%m-%d %H:%M:%S}"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
