"""Sweeps: a host trying link addresses, function codes or points in turn."""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.counters import Counters
from agent.dnp3.application import PROOF
from agent.dnp3.names import (
    ACTIVATE_CONFIGURATION,
    AUTHENTICATE_REQUEST_NR,
    ENABLE_UNSOLICITED,
    IMMEDIATE_FREEZE,
)
from agent.flows.facts import ADDRESS_SWEEPS, ADDRESSES_PROBED, FUNCTION_SWEEPS, POINT_SWEEPS
from agent.flows.inventory import HostState, LinkState
from agent.flows.observation import Listener, Observation
from agent.flows.session import Session
from agent.times import MINUTE, SECOND

EPISODE: Final = 2 * MINUTE  # a pause this long ends a sweep
MAX_EPISODES: Final = 4_096
MAX_READS: Final = 65_536  # distinct READs remembered; a plant's masters use a few dozen

SILENT_ADDRESSES: Final = 10  # more dead outstations than this on one line is no longer a fault
LONGEST_LINE: Final = 64  # outstations that a master might ask all at once
ANSWER_TIME: Final = 2 * SECOND
FUNCTION_SCORE: Final = 20  # all the everyday functions together score 18
POINT_SCORE: Final = 24  # two dozen new READs, or eight that the outstation rejects


class Episode(Entry):
    def __init__(self, time: i64) -> None:
        super().__init__(time)
        self.tried: set[int] = set()
        self.score: i64 = 0
        self.sweeping = False


class Episodes:
    def __init__(self, counters: Counters) -> None:
        self.table: Table[object, Episode] = Table(MAX_EPISODES, counters, "evicted_detector_state")

    def current(self, key: object, time: i64) -> Episode:
        episode = self.table.get(key)
        if episode is None or time - episode.last_seen > EPISODE:
            episode = Episode(time)
            self.table.put(key, episode)
        return episode


class Sweeps:
    def __init__(self, listener: Listener) -> None:
        counters = listener.counters
        self.listener = listener
        self.addresses = Episodes(counters)
        self.awaited: dict[Episode, Observation] = {}  # enough addresses were tried, but they may yet answer
        self.functions = Episodes(counters)
        self.points = Episodes(counters)
        self.reads: set[int] = set()

    def probe(self, seen: Observation) -> None:
        """A frame went to a link address that has never answered."""
        episode = self.addresses.current((seen.sender.host, seen.receiver().host), seen.time)
        if episode.sweeping or seen.address not in episode.tried:
            episode.last_seen = seen.time
            seen.note(ADDRESSES_PROBED)
        if not episode.sweeping:
            episode.tried.add(seen.address)
            episode.sweeping = len(episode.tried) >= LONGEST_LINE
            if len(episode.tried) >= SILENT_ADDRESSES and episode not in self.awaited:
                self.awaited[episode] = seen.snapshot()
        if episode.sweeping:
            self.awaited.pop(episode, None)
            seen.note(ADDRESS_SWEEPS)

    def expire(self, now: i64) -> None:
        for episode, probe in list(self.awaited.items()):
            if now - probe.time > ANSWER_TIME:
                del self.awaited[episode]
                episode.sweeping = len(episode.tried) >= SILENT_ADDRESSES
                if episode.sweeping:
                    self.listener.settle(probe, ADDRESS_SWEEPS)

    def answer(self, master: HostState, outstation: HostState, address: int) -> None:
        """A link address has answered for the first time, so asking for it was no probe."""
        episode = self.addresses.table.get((master, outstation))
        if episode is not None and not episode.sweeping:
            episode.tried.discard(address)
            if not episode.tried:
                self.addresses.table.remove((master, outstation))

    def function(self, seen: Observation, link: LinkState) -> None:
        episode = self.functions.current(link, seen.time)
        if seen.function not in episode.tried:
            episode.tried.add(seen.function)
            episode.last_seen = seen.time
            episode.score += _rarity(seen.function)
            if episode.score >= FUNCTION_SCORE:
                seen.note(FUNCTION_SWEEPS)

    def read(self, seen: Observation, session: Session) -> None:
        asked: int = seen.fragment.objects_digest
        session.novel_read = asked not in self.reads
        if not session.novel_read:
            return
        episode = self.points.current(session.link, seen.time)
        episode.last_seen = seen.time
        # A master's own list of polls may be long, and each authenticated poll differs by its proof.
        one_point = seen.fragment.header.count == 1 and not seen.fragment.contents & PROOF
        if one_point or not session.link.trusted(seen.time):
            episode.score += 1
        if episode.score >= POINT_SCORE:
            seen.note(POINT_SWEEPS)
        if len(self.reads) >= MAX_READS:
            self.reads.clear()
        self.reads.add(asked)

    def rejected(self, seen: Observation, session: Session) -> None:
        """The outstation does not have what was asked for. The master's next new READ shows the sweep."""
        if session.novel_read:
            session.novel_read = False
            self.points.current(session.link, seen.time).score += 2


def _rarity(function: i64) -> i64:
    if function > AUTHENTICATE_REQUEST_NR:
        return 4
    return 3 if IMMEDIATE_FREEZE <= function < ENABLE_UNSOLICITED or function == ACTIVATE_CONFIGURATION else 1
