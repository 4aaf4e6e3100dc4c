"""Function codes and internal indications, by number and by name."""

from typing import Final

from agent.rules.scope import Action

CONFIRM: Final = 0
READ: Final = 1
WRITE: Final = 2
SELECT: Final = 3
OPERATE: Final = 4
DIRECT_OPERATE: Final = 5
DIRECT_OPERATE_NR: Final = 6
IMMEDIATE_FREEZE: Final = 7
FREEZE_CLEAR: Final = 9
FREEZE_AT_TIME_NR: Final = 12
COLD_RESTART: Final = 13
WARM_RESTART: Final = 14
INITIALIZE_DATA: Final = 15
INITIALIZE_APPLICATION: Final = 16
START_APPLICATION: Final = 17
STOP_APPLICATION: Final = 18
SAVE_CONFIGURATION: Final = 19
ENABLE_UNSOLICITED: Final = 20
DISABLE_UNSOLICITED: Final = 21
ASSIGN_CLASS: Final = 22
DELAY_MEASURE: Final = 23
RECORD_CURRENT_TIME: Final = 24
OPEN_FILE: Final = 25
ACTIVATE_CONFIGURATION: Final = 31
AUTHENTICATE_REQUEST: Final = 32
AUTHENTICATE_REQUEST_NR: Final = 33
RESPONSE: Final = 129
UNSOLICITED_RESPONSE: Final = 130
AUTHENTICATE_RESPONSE: Final = 131

NEVER_ANSWERED: Final = (DIRECT_OPERATE_NR, 8, 10, FREEZE_AT_TIME_NR, AUTHENTICATE_REQUEST_NR)

# Internal indications, with the first octet high.
NEED_TIME: Final = 0x1000
DEVICE_TROUBLE: Final = 0x4000
DEVICE_RESTART: Final = 0x8000
FUNCTION_UNSUPPORTED: Final = 0x01
OBJECT_UNKNOWN: Final = 0x02
PARAMETER_ERROR: Final = 0x04
EVENT_OVERFLOW: Final = 0x08
CONFIGURATION_CORRUPT: Final = 0x20

_REQUESTS: Final = (
    *("CONFIRM", "READ", "WRITE", "SELECT", "OPERATE", "DIRECT_OPERATE", "DIRECT_OPERATE_NR"),
    *("IMMEDIATE_FREEZE", "IMMEDIATE_FREEZE_NR", "FREEZE_CLEAR", "FREEZE_CLEAR_NR"),
    *("FREEZE_AT_TIME", "FREEZE_AT_TIME_NR", "COLD_RESTART", "WARM_RESTART", "INITIALIZE_DATA"),
    *("INITIALIZE_APPLICATION", "START_APPLICATION", "STOP_APPLICATION", "SAVE_CONFIGURATION"),
    *("ENABLE_UNSOLICITED", "DISABLE_UNSOLICITED", "ASSIGN_CLASS", "DELAY_MEASURE", "RECORD_CURRENT_TIME"),
    *("OPEN_FILE", "CLOSE_FILE", "DELETE_FILE", "GET_FILE_INFO", "AUTHENTICATE_FILE", "ABORT_FILE"),
    *("ACTIVATE_CONFIGURATION", "AUTHENTICATE_REQUEST", "AUTHENTICATE_REQUEST_NR"),
)
_FUNCTIONS: Final = dict(enumerate(_REQUESTS)) | {
    RESPONSE: "RESPONSE",
    UNSOLICITED_RESPONSE: "UNSOLICITED_RESPONSE",
    AUTHENTICATE_RESPONSE: "AUTHENTICATE_RESPONSE",
}

# By the control octet's PRM bit and function.
_LINK_FUNCTIONS: Final = {
    0x40: "RESET_LINK_STATES",
    0x41: "RESET_USER_PROCESS",
    0x42: "TEST_LINK_STATES",
    0x43: "CONFIRMED_USER_DATA",
    0x44: "UNCONFIRMED_USER_DATA",
    0x49: "REQUEST_LINK_STATUS",
    0x00: "ACK",
    0x01: "NACK",
    0x0B: "LINK_STATUS",
    0x0F: "NOT_SUPPORTED",
}

_INDICATIONS: Final = (
    *("function unsupported", "object unknown", "parameter error", "event buffer overflow"),
    *("already executing", "configuration corrupt", "reserved 2.6", "reserved 2.7"),
    *("broadcast received", "class 1 events", "class 2 events", "class 3 events"),
    *("need time", "local control", "device trouble", "device restart"),
)

_ACTIONS: Final[dict[int, str]] = {
    function: action.value
    for action, functions in (
        (Action.READ, (READ, IMMEDIATE_FREEZE, IMMEDIATE_FREEZE + 1)),
        (Action.WRITE, (WRITE, *range(FREEZE_CLEAR, COLD_RESTART))),
        (Action.CONTROL, tuple(range(SELECT, IMMEDIATE_FREEZE))),
        (Action.RESTART, (COLD_RESTART, WARM_RESTART)),
        (Action.CONFIGURE, (*range(INITIALIZE_DATA, ENABLE_UNSOLICITED), ASSIGN_CLASS, ACTIVATE_CONFIGURATION)),
        (Action.FILE_TRANSFER, tuple(range(OPEN_FILE, ACTIVATE_CONFIGURATION))),
    )
    for function in functions
}


def function_name(function: int) -> str:
    return _FUNCTIONS.get(function) or f"FUNCTION_{function}"


def link_function_name(control: int) -> str:
    return _LINK_FUNCTIONS.get(control & 0x4F) or f"LINK_FUNCTION_{control & 15}"


def indication_names(indications: int) -> list[str]:
    return [name for bit, name in enumerate(_INDICATIONS) if indications >> bit & 1]


def action_of(function: int) -> str:
    """The `Action` that a request amounts to; empty for a session's upkeep, such as confirms and time keeping."""
    return _ACTIONS.get(function, "")
