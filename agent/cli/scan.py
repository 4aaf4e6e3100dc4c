"""`dnpwatch scan`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

import click

from agent.cli.report import JsonReport, Summary
from agent.cli.sources import captures_argument, from_files, from_interface, timeout_option, warn
from agent.detect.incidents import Incidents
from agent.events import Alert, Baseline, Event, Message, Window
from agent.pipeline import LEARNING_PERIOD, Pipeline
from agent.times import LATEST

MODEL_BATCH: Final = 256  # windows of a file that are scored together
_FILE: Final = click.Path(dir_okay=False, path_type=Path)


@click.command("scan")
@captures_argument
@click.option("-i", "--interface", help="Listen on this interface until interrupted.")
@click.option("--sample", is_flag=True, help="Scan the sample capture that comes with dnpwatch.")
@click.option("--json", "as_json", is_flag=True, help="Print EVE JSON, one event a line.")
@click.option("--messages", is_flag=True, help="Also print every decoded message.")
@click.option("--learn", type=_FILE, help="Learn a baseline from the whole input, and add it to this database.")
@click.option("--baseline", type=_FILE, help="Report departures from the baseline in this database.")
@click.option("--rules", type=_FILE, help="Enforce the access rules in this file.")
@click.option("--survey", is_flag=True, help="Also look at the traffic in the files that is not DNP3.")
@click.option("--model", type=_FILE, help="Use this flow bundle in place of the shipped one.")
@timeout_option
def command(
    captures: tuple[Path, ...],
    interface: str | None,
    sample: bool,
    as_json: bool,
    messages: bool,
    learn: Path | None,
    baseline: Path | None,
    rules: Path | None,
    survey: bool,
    model: Path | None,
    timeout: int,
) -> None:
    """Find attacks in CAPTURES or on a live interface.

    CAPTURES are pcap or pcapng files, gzipped or not, and are read as one stream. `-` is standard input.
    """
    if [bool(captures), bool(interface), sample].count(True) != 1:
        raise click.UsageError("Name capture files, or an interface with -i, or try --sample.")
    if learn and baseline:
        raise click.UsageError("Learn with --learn first, then check another capture with --baseline.")
    if survey and interface:
        raise click.UsageError("--survey reads files. `dnpwatch run` surveys a live interface.")
    if sample:
        from agent.samples import SAMPLE

        captures = (SAMPLE,)
    pipeline = Pipeline(timeout, _stored_baseline(learn, baseline), LATEST if learn else LEARNING_PERIOD, messages)
    if rules:
        from agent.rules.file import read_prohibitions

        pipeline.set_prohibitions(read_prohibitions(rules))
    report = JsonReport() if as_json else Summary(live=bool(interface))
    scan = Scan(report, model, batch=1 if interface else MODEL_BATCH)
    for events in from_interface(interface, pipeline) if interface else from_files(captures, pipeline):
        scan.take(events)
    for events in _surveyed(captures, pipeline) if survey else ():
        scan.take(events)
    scan.finish()
    report.finish(pipeline)
    if learn:
        _store_baseline(learn, pipeline)


class Scan:
    """Scores windows, folds alerts into incidents, and tells the report."""

    def __init__(self, report: JsonReport | Summary, bundle: Path | None, batch: int) -> None:
        from agent.detect.model import FlowModel
        from agent.models.bundle import Bundle

        self._model = FlowModel(Bundle.read(bundle)) if bundle else FlowModel.shipped()
        self._report = report
        self._batch = batch
        self._incidents = Incidents()
        self._windows: list[Window] = []

    def take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Window):
                self._windows.append(event)
            elif isinstance(event, Alert):
                incident = self._incidents.add(event)
                if incident.alert is event:
                    self._report.opened(incident)
            elif isinstance(event, Message):
                self._report.message(event)
        if len(self._windows) >= self._batch:
            latest = self._windows[-1].start
            self._score()
            for incident in self._incidents.expire(latest):
                self._report.ended(incident)
        self._report.flush()

    def finish(self) -> None:
        self._score()
        for incident in self._incidents.close_all():
            self._report.ended(incident)
        self._report.flush()

    def _score(self) -> None:
        for window, verdict in zip(self._windows, self._model.verdicts(self._windows), strict=True):
            self._report.window(window, verdict)
            incident = self._incidents.judge(window, verdict)
            if incident is not None and incident.alert.flow is window.flow:
                self._report.opened(incident)
        self._windows.clear()


def _surveyed(captures: tuple[Path, ...], pipeline: Pipeline) -> Iterator[list[Event]]:
    from agent.survey.files import survey_files

    for conversation in survey_files(captures):
        pipeline.conversation(conversation)
        yield pipeline.drain()
    yield from pipeline.finish()


def _stored_baseline(learn: Path | None, check: Path | None) -> Baseline | None:
    path = learn or check
    if path is None:
        return None
    from agent.store import Store, baseline

    with Store(path, create=bool(learn)) as store, store.read() as db:
        site = baseline.load(db)
    if check and not site.links:
        raise click.ClickException(f"{path} holds no baseline. Learn one with `dnpwatch scan CAPTURE --learn {path}`.")
    site.learning_until = None if learn else 0
    return site


def _store_baseline(path: Path, pipeline: Pipeline) -> None:
    from agent.cli.database import who
    from agent.store import Store, baseline

    site = pipeline.baseline()
    site.learning_until = pipeline.clock
    with Store(path) as store, store.write() as db:
        baseline.replace(db, site, who())
    warn(f"{path} now holds {len(site.links):,} links. Review them with `dnpwatch baseline show --database {path}`.")
