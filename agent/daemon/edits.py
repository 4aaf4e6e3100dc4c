"""Passing on what people change, in the console or with a command, to the parts that act on it.

Each edit raises its area's revision in the store, whichever process makes it, so one look finds them all.
"""

from collections.abc import Callable

from agent.daemon.messages import SetBaseline, SetProhibitions, ToCapture
from agent.gateway import Gateway
from agent.store import baseline, revisions, rules


class Edits:
    def __init__(self, gateway: Gateway, send: Callable[[ToCapture], None], baseline_lost: bool) -> None:
        self.baseline_lost = baseline_lost  # until capture has been told
        self._gateway = gateway
        self._send = send
        self._seen: dict[tuple[str, ...], list[int]] = {}
        self._actions: dict[tuple[str, ...], Callable[[], None]] = {}
        self.follow(("rules", "inventory"), self._send_rules)
        self.follow(("baseline",), self._send_baseline)

    def follow(self, areas: tuple[str, ...], action: Callable[[], None]) -> None:
        """The action runs at the next `apply`, and after each edit of one of the areas."""
        self._actions[areas] = action

    def apply(self) -> None:
        with self._gateway.store.read() as db:
            current = revisions.current(db)
        for areas, action in self._actions.items():
            latest = [current[area] for area in areas]
            if self._seen.get(areas) != latest:
                action()  # if it raises, the next call tries again
                self._seen[areas] = latest

    def forget(self) -> None:
        """Makes every action run again."""
        self._seen.clear()

    def _send_rules(self) -> None:
        with self._gateway.store.read() as db:
            prohibitions = rules.prohibitions(db, self._gateway.config.site.time_zone)
        self._send(SetProhibitions(prohibitions))

    def _send_baseline(self) -> None:
        with self._gateway.store.read() as db:
            order = SetBaseline(baseline.load(db), revisions.current(db)["baseline"], self.baseline_lost)
        self._send(order)
        self.baseline_lost = False
