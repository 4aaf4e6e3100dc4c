"""Tells a replay from the repetition that polling is made of.

Equal bytes prove nothing, and neither does a jump in sequence numbers: a lost datagram or a restarted master
gives both. What gives a replay away is that the true sender, knowing nothing of it, carries on where it left off.
"""

from typing import Final

from mypy_extensions import i64

from agent.bounded import Entry, Table
from agent.dnp3.link import mix
from agent.dnp3.names import COLD_RESTART, DISABLE_UNSOLICITED, STOP_APPLICATION
from agent.dnp3.transport import SEQUENCE
from agent.flows.facts import REPEATED_MESSAGES, REPLAYS, SEQUENCE_FAULTS
from agent.flows.inventory import LinkState, OutstationState
from agent.flows.macs import RIVALRY
from agent.flows.memory import Memory
from agent.flows.observation import NONE, Listener, Observation
from agent.flows.session import STEADY, Interruption, Numbering, Session
from agent.times import MINUTE, SECOND

MEMORY_SLOTS: Final = 1 << 19  # 2 MiB: every message of a few thousand outstations' polling
MAX_SUSPECTS: Final = 1_024
LONGEST_RUN: Final = 16  # replayed messages in a row before the new numbering is taken for the true one
RUN_TIME: Final = 10 * SECOND  # unless they all come within this
PICK_UP: Final = 1 * MINUTE  # at the start of a capture, while sessions that were already open come into view
NEWCOMER_PATIENCE: Final = 2 * MINUTE  # longer than this, and the first master's return is a fail-back


class Suspect(Entry):
    def __init__(self, message: Observation) -> None:
        super().__init__(message.time)
        self.message = message


class Replays:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.memory = Memory(MEMORY_SLOTS)
        self.newcomers: Table[OutstationState, Suspect] = Table(MAX_SUSPECTS, listener.counters, "evicted_session")
        self.resenders: Table[int, Suspect] = Table(MAX_SUSPECTS, listener.counters, "evicted_session")

    def message(self, seen: Observation, session: Session, numbering: Numbering, transport: i64) -> bool:
        """Follows a request or an unsolicited response. Returns whether it is a retry of the one before."""
        fragment = seen.fragment
        digest = mix(fragment.objects_digest, fragment.function << 4 | fragment.sequence)
        salted = mix(digest, session.link.outstation.salt)
        repeated = self.memory.recall(salted)
        verbatim = self.memory.recall(mix(salted, session.link.master_address << 6 | transport))
        if repeated:
            seen.note(REPEATED_MESSAGES)
        steady = numbering.transport_streak >= STEADY
        retry = digest == numbering.digest and (numbering.transport_fits(transport) or not steady)
        if session.interruption is not None and self._resumes(seen, session.interruption, numbering, transport):
            session.interruption = None
            retry = False
        elif retry:
            if seen.sender.mac_changed == seen.time:
                self.resent(seen)
        elif numbering.application == NONE:
            if verbatim and seen.from_master:
                self._opened_with_old_message(seen, session, transport)
        elif numbering.fits(fragment.sequence, transport):
            numbering.streak += 1
            if session.interruption is not None or self.newcomers.entries:
                self._carried_on(seen, session)
        else:
            self._out_of_sequence(seen, session, numbering, repeated)
        numbering.application = fragment.sequence
        numbering.digest = digest
        return retry

    def resent(self, seen: Observation) -> None:
        """The same message came again from another MAC: a replay, unless the first MAC has just failed."""
        if not _between_own_macs(seen):
            self.resenders.put(seen.connection.flow_id, Suspect(seen.snapshot()))

    def relayed(self, seen: Observation) -> None:
        """Two MACs take turns in one stream, and it is out of order: one holds messages back and sends them later."""
        if not _between_own_macs(seen):
            self.listener.settle(seen, REPLAYS)

    def mac_changed(self, seen: Observation) -> None:
        suspect = self.resenders.get(seen.connection.flow_id)
        if suspect is not None and suspect.message.sender is seen.sender:
            self.resenders.remove(seen.connection.flow_id)
            if seen.time - suspect.last_seen < RIVALRY:
                self.listener.settle(suspect.message, REPLAYS)

    def _resumes(self, seen: Observation, interruption: Interruption, numbering: Numbering, transport: i64) -> bool:
        """Whether the message follows on from before the interruption, and not from the interruption itself."""
        before = interruption.before
        sequence = seen.fragment.sequence
        counts_transport = before.transport_streak >= STEADY
        # Confirms sent meanwhile use up transport numbers.
        follows_before = before.is_next(sequence) and (
            not counts_transport or (transport - before.transport) & SEQUENCE <= 4
        )
        follows_latest = numbering.is_next(sequence) and (not counts_transport or numbering.transport_fits(transport))
        if interruption.message.from_master != seen.from_master or not follows_before or follows_latest:
            return False
        self.listener.settle(interruption.message, REPLAYS)
        numbering.streak = before.streak
        numbering.transport_streak = before.transport_streak
        numbering.transport = transport
        return True

    def _out_of_sequence(self, seen: Observation, session: Session, numbering: Numbering, repeated: bool) -> None:
        seen.note(SEQUENCE_FAULTS)
        if repeated and numbering.streak >= STEADY and not _alarming_in_itself(seen.function):
            session.interruption = Interruption(seen.snapshot(), numbering.copy())
        elif not repeated:
            session.interruption = None
        numbering.streak = 0
        numbering.skipped = (seen.fragment.sequence - numbering.application - 1) & 15

    def _opened_with_old_message(self, seen: Observation, session: Session, transport: i64) -> None:
        """A second master that starts from zero says what the first once said; one that starts elsewhere is suspect."""
        from_zero = transport <= 1 and seen.fragment.sequence <= 1
        picked_up = not seen.connection.opened and seen.time - session.link.outstation.first_contact < PICK_UP
        if (seen.fragment.commands or not (from_zero or picked_up)) and not _alarming_in_itself(seen.function):
            self.newcomers.put(session.link.outstation, Suspect(seen.snapshot()))

    def _carried_on(self, seen: Observation, session: Session) -> None:
        interruption = session.interruption
        if interruption is not None:
            interruption.length += 1
            if interruption.length > LONGEST_RUN and seen.time - interruption.message.time > RUN_TIME:
                session.interruption = None
        outstation = session.link.outstation
        suspect = self.newcomers.get(outstation)
        if suspect is None or not seen.from_master or suspect.message.connection is seen.connection:
            return
        if seen.time - suspect.last_seen > max(NEWCOMER_PATIENCE, 2 * outstation.rhythm.usual):
            self.newcomers.remove(outstation)
        elif session.began < suspect.last_seen and session.numbering.streak > STEADY:
            self.newcomers.remove(outstation)
            if not _is_partner(suspect.message, session.link, seen):
                self.listener.settle(suspect.message, REPLAYS)


def _between_own_macs(seen: Observation) -> bool:
    host = seen.sender.host
    return seen.mac in host.macs and host.former_mac in host.macs


def _is_partner(newcomer: Observation, link: LinkState, seen: Observation) -> bool:
    """Whether the newcomer is a known second master, or uses another of the outstation's ports."""
    other = newcomer.link
    if other is not None and other is not link and other.trusted(newcomer.time):
        return True
    return newcomer.receiver().endpoint != seen.receiver().endpoint


def _alarming_in_itself(function: i64) -> bool:
    """These are named for what they do, however often they come."""
    return COLD_RESTART <= function <= STOP_APPLICATION or function == DISABLE_UNSOLICITED
