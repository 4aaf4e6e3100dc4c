"""A master and an outstation exchanging fragments: sequence numbers, confirms, retries and line noise."""

from collections import deque
from collections.abc import Sequence
from random import Random
from typing import Final

from agent.times import SECOND
from trainer.lab.chance import chance
from trainer.lab.connection import Connection
from trainer.lab.frames import APPLICATION_SEQUENCES, TRANSPORT_SEQUENCES, built, link_frame, link_frames
from trainer.lab.layers import Function, Indication, LinkControl, Request, Response
from trainer.lab.plant import Outstation, Practice

REMEMBERED_REQUESTS: Final = 256  # how far back a replay reaches
MAX_RETRIES: Final = 2
_RESPONSE_TIMEOUT: Final = 2 * SECOND
_FROM_MASTER: Final = int(LinkControl.FROM_MASTER | LinkControl.PRIMARY)
_MASTER_DATA: Final = _FROM_MASTER | LinkControl.UNCONFIRMED_DATA.value
_OUTSTATION_DATA: Final = int(LinkControl.PRIMARY | LinkControl.UNCONFIRMED_DATA)
_CONFIRMED_DATA: Final = int(_FROM_MASTER | LinkControl.CONFIRMED_DATA | LinkControl.COUNT_VALID)


class Session:
    """Both ends' state. Each sequence number is that of the next thing to be sent."""

    def __init__(
        self, connection: Connection, master_address: int, outstation: Outstation, practice: Practice, random: Random
    ) -> None:
        self.connection, self.master_address, self.outstation = connection, master_address, outstation
        self.practice, self.random = practice, random
        self.sequence = self.unsolicited_sequence = 0
        self.master_transport = self.outstation_transport = 0
        self.indications = Indication.RESTART.value if outstation.restart_bit_sticks else 0
        self.requests: deque[tuple[int, bytes]] = deque(maxlen=REMEMBERED_REQUESTS)  # sequence numbers and frames
        self._count_bit = 0

    def request(
        self, function: int, objects: bytes = b"", reply: Sequence[bytes] = (b"",), error: int = 0, events: bool = False
    ) -> None:
        """A request and the fragments that answer it. The outstation wants those with events confirmed."""
        sequence = self.tell(function, objects)
        for _ in range(MAX_RETRIES):
            if not self._goes_unanswered(sequence):
                break
            self.connection.wait(_RESPONSE_TIMEOUT + self.connection.line.round_trip)
            if self.practice.retries_same_sequence or function == Function.OPERATE:
                self.sequence = sequence
            sequence = self.tell(function, objects)
        for number, fragment in enumerate(reply):
            final = number == len(reply) - 1
            self.respond(sequence, fragment, error, first=number == 0, final=final, confirm=events or not final)
            sequence = (sequence + 1) % APPLICATION_SEQUENCES

    def tell(self, function: int, objects: bytes = b"", destination: int | None = None) -> int:
        """A request alone. Returns its sequence number."""
        sequence = self.sequence
        self.sequence = (sequence + 1) % APPLICATION_SEQUENCES
        frames = self._from_master(built(Request, sequence=sequence, function=function) + objects, destination)
        self.requests.append((sequence, frames))
        return sequence

    def respond(
        self,
        sequence: int,
        objects: bytes = b"",
        error: int = 0,
        first: bool = True,
        final: bool = True,
        confirm: bool = False,
    ) -> None:
        self._think()
        self._from_outstation(self._response_header(sequence, error, first, final, confirm) + objects)
        if confirm:
            self._from_master(built(Request, sequence=sequence, function=Function.CONFIRM))

    def report(self, objects: bytes) -> None:
        """An unsolicited response, which the outstation repeats until it is confirmed."""
        sequence = self.unsolicited_sequence
        self.unsolicited_sequence = (sequence + 1) % APPLICATION_SEQUENCES
        flags = {"unsolicited": True, "sequence": sequence}
        header = built(
            Response, **flags, confirm=True, function=Function.UNSOLICITED_RESPONSE, indications=self.indications
        )
        for _ in range(1 + MAX_RETRIES):
            self._from_outstation(header + objects)
            self._from_master(built(Request, **flags, function=Function.CONFIRM))
            if not self._lost():
                break
            self.connection.wait(_RESPONSE_TIMEOUT)

    def reset_link(self) -> None:
        self.inject(link_frame(_FROM_MASTER, self.outstation.address, self.master_address))
        self._answer_link(LinkControl.ACK)
        self._count_bit = LinkControl.COUNT_BIT.value

    def probe(self, addresses: Sequence[int]) -> None:
        """Link status requests, in one write."""
        control = _FROM_MASTER | LinkControl.REQUEST_STATUS.value
        self.inject(b"".join(link_frame(control, address, self.master_address) for address in addresses))
        if self.outstation.address in addresses:
            self._answer_link(LinkControl.STATUS)

    def inject(self, data: bytes) -> None:
        self.connection.send(self.connection.client, data)

    def _response_header(
        self, sequence: int, error: int = 0, first: bool = True, final: bool = True, confirm: bool = False
    ) -> bytes:
        return built(
            Response,
            first=first,
            final=final,
            confirm=confirm,
            sequence=sequence,
            function=Function.RESPONSE,
            indications=self.indications | error,
        )

    def _lost(self) -> bool:
        """TCP repairs a loss by itself, unless it happens on the serial line beyond."""
        connection = self.connection
        return (connection.udp or connection.line.serial) and chance(self.random, connection.line.loss)

    def _goes_unanswered(self, sequence: int) -> bool:
        if not self._lost():
            return False
        if self.connection.line.serial and chance(self.random, 0.3):
            noisy = bytearray(self._outstation_frames(self._response_header(sequence))[0])
            noisy[self.random.randrange(len(noisy))] ^= 1 << self.random.randrange(8)
            self.connection.send(self.connection.server, bytes(noisy))
        else:
            self.connection.acknowledge(self.connection.server)
        return True

    def _think(self) -> None:
        self.connection.wait(int(self.outstation.response_time * (1 + self.random.random())))

    def _answer_link(self, control: int) -> None:
        self._think()
        self._deliver([link_frame(int(control), self.master_address, self.outstation.address)])

    def _from_master(self, fragment: bytes, destination: int | None = None) -> bytes:
        confirmed = self.practice.link_confirms and destination is None
        control = _CONFIRMED_DATA | self._count_bit if confirmed else _MASTER_DATA
        destination = self.outstation.address if destination is None else destination
        frames = link_frames(control, destination, self.master_address, self.master_transport, fragment)
        self.master_transport = (self.master_transport + len(frames)) % TRANSPORT_SEQUENCES
        data = b"".join(frames)
        self.inject(data)
        if confirmed:
            self._count_bit ^= LinkControl.COUNT_BIT.value
            self._answer_link(LinkControl.ACK)
        return data

    def _from_outstation(self, fragment: bytes) -> None:
        self._deliver(self._outstation_frames(fragment))

    def _outstation_frames(self, fragment: bytes) -> Sequence[bytes]:
        source = self.outstation.address
        frames = link_frames(_OUTSTATION_DATA, self.master_address, source, self.outstation_transport, fragment)
        self.outstation_transport = (self.outstation_transport + len(frames)) % TRANSPORT_SEQUENCES
        return frames

    def _deliver(self, frames: Sequence[bytes]) -> None:
        connection = self.connection
        if connection.line.serial and not connection.udp and chance(self.random, 0.2):
            data = b"".join(frames)
            cut = self.random.randrange(1, len(data))
            frames = data[:cut], data[cut:]
        elif self.practice.joins_frames and not connection.udp:
            frames = [b"".join(frames)]
        for piece in frames:
            connection.send(connection.server, piece)
        connection.acknowledge(connection.client)
