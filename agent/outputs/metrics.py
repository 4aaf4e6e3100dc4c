"""The gateway's health in Prometheus's text format."""

from collections.abc import Callable, Iterator, Mapping
from typing import Final

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agent.health import CaptureHealth, Health, InterfaceHealth
from agent.times import SECOND

CONTENT_TYPE: Final = "text/plain; version=0.0.4; charset=utf-8"

_DISCARD: Final = "discard_"


def render(health: Health) -> bytes:
    return generate_latest(_Snapshot(health))


class _Snapshot(Collector):
    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        yield from _interfaces(self._health.capture)
        yield from _pipeline(self._health.capture)
        yield from _service(self._health)
        yield from _outputs(self._health.outputs)


def _interfaces(capture: CaptureHealth) -> Iterator[Metric]:
    def each(reading: Callable[[InterfaceHealth], float]) -> dict[str, float]:
        return {interface.name: reading(interface) for interface in capture.interfaces}

    yield _counters("interface_packets", "Packets read.", "interface", each(lambda link: link.packets))
    yield _counters("kernel_drops", "Packets the kernel dropped.", "interface", each(lambda link: link.kernel_drops))
    yield _gauges("interface_up", "1 while it is being read.", "interface", each(lambda link: not link.fault))
    yield _gauges("interface_silent", "1 while no packet arrives.", "interface", each(lambda link: link.silent))


def _pipeline(capture: CaptureHealth) -> Iterator[Metric]:
    discards = {name.removeprefix(_DISCARD): n for name, n in capture.counters.items() if name.startswith(_DISCARD)}
    for name, count in capture.counters.items():
        if not name.startswith(_DISCARD):
            yield _counter(name, f"The pipeline's count of {name.replace('_', ' ').replace('dnp3', 'DNP3')}.", count)
    yield _counters("discards", "What the pipeline could not use.", "reason", discards)
    yield _counters("queue_drops", "Events lost between processes.", "event", capture.queue_drops)
    yield _counters("restarts", "Restarts of a child process.", "process", capture.restarts)
    yield _counter("clock_steps", "Steps of the system clock.", capture.clock_steps)
    yield _gauge("compiled", "1 where the packet path is compiled.", capture.compiled)


def _service(health: Health) -> Iterator[Metric]:
    yield _gauges("build_info", "The running release.", "version", {health.version: 1})
    yield _gauge("start_time_seconds", "When the daemon started.", health.started / SECOND)
    yield _gauge("last_report_time_seconds", "When the capture process last reported.", health.time / SECOND)
    if health.learning_until is not None:
        yield _gauge("learning_end_time_seconds", "When the baseline stops learning.", health.learning_until / SECOND)
    yield _counter("windows", "Windows judged.", health.windows)
    yield _counter("alerts", "Alerts raised by detectors.", health.alerts)
    yield _counter("incidents", "Incidents opened.", health.incidents)
    yield _gauge("database_bytes", "The size of the database.", health.database_bytes)
    yield _gauge("disk_free_bytes", "Free space in the state folder.", health.disk_free_bytes)
    yield _gauge("problems", "Parts that report a problem.", len(health.problems))
    yield _gauges("problem", "1 for each such part.", "part", dict.fromkeys(health.problems, 1))


def _outputs(counts: Mapping[str, int]) -> Iterator[Metric]:
    def of(outcome: str) -> dict[str, int]:
        return {name.removesuffix(outcome): count for name, count in counts.items() if name.endswith(outcome)}

    yield _counters("output_events", "Events delivered.", "output", of("_written"))
    yield _counters("output_drops", "Events lost.", "output", of("_dropped"))
    yield _gauges("output_queued_events", "Events that wait on disk.", "output", of("_queued"))


def _counter(name: str, text: str, value: float) -> Metric:
    return CounterMetricFamily(f"dnpwatch_{name}", text, value)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"dnpwatch_{name}", text, value)


def _counters(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(CounterMetricFamily(f"dnpwatch_{name}", text, labels=[label]), values)


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"dnpwatch_{name}", text, labels=[label]), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[str, float]) -> Metric:
    for key, value in values.items():
        family.add_metric([key], value)
    return family
