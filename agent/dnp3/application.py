"""Application fragments: the header, and what the monitor needs from the objects."""

from typing import Final

from mypy_extensions import i64

from agent.dnp3.controls import Command, read_commands
from agent.dnp3.link import digest_of, mix
from agent.dnp3.names import (
    ASSIGN_CLASS,
    AUTHENTICATE_RESPONSE,
    ENABLE_UNSOLICITED,
    FREEZE_AT_TIME_NR,
    IMMEDIATE_FREEZE,
    READ,
    RESPONSE,
    WRITE,
    action_of,
)
from agent.dnp3.objects import (
    ANALOG_OUTPUT,
    AUTHENTICATION,
    CLASS,
    FILE,
    INDICATIONS,
    MALFORMED,
    RELAY_OUTPUT,
    TIME,
    UNKNOWN,
    Header,
)
from agent.net.fields import be16, le48
from agent.rules.scope import Action

NO_TIME: Final = -1
MAX_COMMANDS: Final = 1_024  # kept from one message; a full fragment of the standard size holds 170

# What a fragment's objects include.
STATIC_DATA: Final = 1  # class 0, or all points of a static group: in a READ, an integrity poll
FILE_DATA: Final = 2
PROOF: Final = 4  # Secure Authentication
FAILED_PROOF: Final = 8
PLANT_DATA: Final = 16  # anything but time, internal indications and proof
UNKNOWN_OBJECT: Final = 32
BROKEN_OBJECT: Final = 64

_AUTHENTICATION_ERROR: Final = 7
_KEY_STATUS: Final = 5
_KEY_FAILED: Final = 4


def is_response(function: i64) -> bool:
    return RESPONSE <= function <= AUTHENTICATE_RESPONSE


class Fragment:
    """The latest fragment read; one instance is reused. Its header stands even where its objects cannot be read."""

    def __init__(self, describe: bool) -> None:
        self.header = Header()
        self.describe = describe
        self.sequence: i64 = 0
        self.function: i64 = 0
        self.indications: i64 = 0
        self.contents: i64 = 0
        self.objects_digest: i64 = 0  # not worked out for answers to requests
        self.commands_digest: i64 = 0
        self.written_time: i64 = NO_TIME  # in milliseconds
        self.commands: list[Command] = []
        self.objects: list[str] = []  # only where `describe` is set

    def read(self, data: bytes, at: i64, end: i64) -> bool:
        """False where the fragment is too short for its own header."""
        if at + 2 > end:
            return False
        self.sequence = data[at] & 15
        self.function = data[at + 1]
        self.indications = self.contents = self.commands_digest = 0
        self.written_time = NO_TIME
        if self.commands:
            self.commands = []
        if self.describe:
            self.objects = []
        at += 2
        if is_response(self.function):
            if at + 2 > end:
                return False
            self.indications = be16(data, at)
            at += 2
        self._read_objects(data, at, end)
        return True

    def action(self) -> str:
        if self.contents & FILE_DATA and self.function in (READ, WRITE):
            return Action.FILE_TRANSFER.value
        if self.function == WRITE and not self.contents & (PLANT_DATA | UNKNOWN_OBJECT | BROKEN_OBJECT):
            return ""
        return action_of(self.function)

    def _read_objects(self, data: bytes, at: i64, end: i64) -> None:
        function = self.function
        header = self.header
        with_values = not (
            function == READ
            or IMMEDIATE_FREEZE <= function <= FREEZE_AT_TIME_NR
            or ENABLE_UNSOLICITED <= function <= ASSIGN_CLASS
        )
        if function != RESPONSE:
            self.objects_digest = digest_of(data, at, end)
        while at < end:
            after = header.read(data, at, end, with_values)
            if after == MALFORMED:
                self.contents |= BROKEN_OBJECT
                return
            if self.describe:
                self.objects.append(header.describe())
            if after == UNKNOWN:
                self.contents |= UNKNOWN_OBJECT
                return
            self._take(header, data, at, after)
            at = after

    def _take(self, header: Header, data: bytes, at: i64, after: i64) -> None:
        group = header.group
        if group == AUTHENTICATION:
            self.contents |= PROOF | (FAILED_PROOF if _reports_failure(header, data, after) else 0)
        elif group == TIME:
            if self.function == WRITE and header.bits == 48 and header.count:
                self.written_time = le48(data, header.objects + header.prefix)
        elif group != INDICATIONS:
            self.contents |= PLANT_DATA
            if group == CLASS:
                if header.variation == 1:
                    self.contents |= STATIC_DATA
            elif group in (1, 3, 20, 30):
                self.contents |= STATIC_DATA
            elif group == FILE:
                self.contents |= FILE_DATA
            elif group in (RELAY_OUTPUT, ANALOG_OUTPUT) and header.bits and len(self.commands) < MAX_COMMANDS:
                read_commands(header, data, self.commands)
                del self.commands[MAX_COMMANDS:]
                self.commands_digest = mix(self.commands_digest, digest_of(data, at, after))


def _reports_failure(header: Header, data: bytes, after: i64) -> bool:
    status_at = header.objects + header.prefix + 7  # after the sequence number, the user and the key wrap algorithm
    if header.variation == _KEY_STATUS and header.count and status_at < after:
        return data[status_at] == _KEY_FAILED
    return header.variation == _AUTHENTICATION_ERROR
