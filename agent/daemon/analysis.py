"""The running pipeline, with what must outlast it: the baseline, the access rules, the counters and recent packets."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import structs

from agent import times
from agent.capture.history import History
from agent.config import Config
from agent.daemon.messages import FetchPackets, Holding, Packets, SetBaseline, ToService
from agent.events import Baseline, Event, Learning
from agent.flows.inventory import NEVER
from agent.pipeline import Pipeline
from agent.rules.scope import Prohibition


class Analysis:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._history = History(config.capture.history_mib << 20)
        self._prohibitions: list[Prohibition] = []
        self._revision: int | None = None  # of the baseline
        self._earlier: Counter[str] = Counter()
        self.pipeline = self._build(Baseline())

    @property
    def learning_until(self) -> int | None:
        until = self.pipeline.inventory.learning_until
        return None if until == NEVER else until

    def counters(self) -> dict[str, int]:
        current = self.pipeline.counters()
        return {name: self._earlier[name] + current.get(name, 0) for name in {**self._earlier, **current}}

    def set_baseline(self, order: SetBaseline) -> Iterable[ToService]:
        """Returns what the service process must hear in answer."""
        earlier = self.pipeline.drain()
        keep = self._revision is not None and (order.lost or order.revision == self._revision)
        self._revision = order.revision
        if not keep:
            self.pipeline.set_baseline(order.baseline)
        return [*earlier, Holding(order.revision), *(self.baseline_reports() if keep else ())]

    def baseline_reports(self) -> list[Event]:
        baseline = self.pipeline.baseline()
        learning = [] if baseline.learning_until is None else [Learning(baseline.learning_until)]
        return [*learning, *baseline.links, *baseline.hosts, *baseline.conversations]

    def set_prohibitions(self, prohibitions: list[Prohibition]) -> None:
        self._prohibitions = prohibitions
        self.pipeline.set_prohibitions(prohibitions)

    def packets(self, request: FetchPackets) -> Packets:
        return Packets(
            request.subject, self._history.pcap(request.flow_ids, request.start, request.end, request.around)
        )

    def configure(self, config: Config) -> Iterator[Event]:
        """Yields the windows that a change has to close."""
        before, self._config = self._config, config
        if _pipeline_settings(before) == _pipeline_settings(config):
            return
        yield from self.flush()
        if before.capture.history_mib != config.capture.history_mib:
            self._history = History(config.capture.history_mib << 20)
        self._earlier.update(self.pipeline.counters())
        self.pipeline = self._build(self.pipeline.baseline())

    def after_clock_step(self, step: int, now: int) -> Iterator[Event]:
        """Closes every window, so that none spans the step, and lets the learning period keep its true length."""
        yield from self.flush()
        if (until := self.learning_until) is not None:
            # A period that was over stays over, however far back the clock went.
            until = until + step if until > now - step else min(until, now)
            self.pipeline.set_baseline(structs.replace(self.pipeline.baseline(), learning_until=until))
            yield Learning(until)

    def flush(self) -> Iterator[Event]:
        for events in self.pipeline.finish():
            yield from events

    def _build(self, baseline: Baseline) -> Pipeline:
        pipeline = Pipeline(
            window_timeout=self._config.capture.window_seconds * times.SECOND,
            baseline=baseline,
            learning_period=round(self._config.baseline.learning_hours * times.HOUR),
            history=self._history,
            capacity=self._config.capture.max_connections,
        )
        pipeline.set_prohibitions(self._prohibitions)
        return pipeline


def _pipeline_settings(config: Config) -> tuple[float, ...]:
    capture = config.capture
    return capture.window_seconds, capture.max_connections, capture.history_mib, config.baseline.learning_hours
