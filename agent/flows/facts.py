"""The facts that the wire can show. Each is worked out in one place, for features and detectors alike.

A fact below `EVIDENCE_COUNT` is also the index of the evidence feature that counts it.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from agent.dnp3 import names
from agent.flows.schema import EVIDENCE_FEATURES

EVIDENCE_COUNT: Final[i64] = len(EVIDENCE_FEATURES)


def _fact(feature: str) -> i64:
    return EVIDENCE_FEATURES.index(feature)


OPERATES: Final = _fact("operates")
DIRECT_OPERATES: Final = _fact("direct_operates")
COLD_RESTARTS: Final = _fact("cold_restarts")
WARM_RESTARTS: Final = _fact("warm_restarts")
DATA_INITIALIZED: Final = _fact("initialize_data")
APPLICATION_STARTED: Final = _fact("start_application")
APPLICATION_STOPPED: Final = _fact("stop_application")
DISABLED_IN_START_UP: Final = _fact("disable_unsolicited_in_start_up")
DISABLED_OUTSIDE_START_UP: Final = _fact("disable_unsolicited_outside_start_up")
FILE_REQUESTS: Final = _fact("file_requests")
CONFIGURATION_REQUESTS: Final = _fact("configuration_requests")
AUTHENTICATION_MESSAGES: Final = _fact("authentication_messages")
UNKNOWN_FUNCTIONS: Final = _fact("unknown_functions")
START_UP_REQUESTS: Final = _fact("start_up_requests")
BROADCASTS: Final = _fact("broadcasts")
IIN_RESTART: Final = _fact("iin_restart")
IIN_TROUBLE: Final = _fact("iin_trouble")
IIN_CORRUPT: Final = _fact("iin_corrupt_configuration")
IIN_OVERFLOW: Final = _fact("iin_overflow")
IIN_REQUEST_ERRORS: Final = _fact("iin_request_errors")
LINK_ONLY_FRAMES: Final = _fact("link_only_frames")
ADDRESSES_PROBED: Final = _fact("addresses_probed")
ADDRESS_SWEEPS: Final = _fact("address_sweeps")
FUNCTION_SWEEPS: Final = _fact("function_sweeps")
POINT_SWEEPS: Final = _fact("point_sweeps")
BAD_CRCS: Final = _fact("bad_crcs")
MALFORMED_MESSAGES: Final = _fact("malformed_messages")
SEQUENCE_FAULTS: Final = _fact("sequence_faults")
REPEATED_MESSAGES: Final = _fact("repeated_messages")
RETRANSMISSIONS: Final = _fact("retransmissions")
MAC_CHANGES: Final = _fact("mac_changes")
REPLAYS: Final = _fact("replays")

# Facts for detectors alone.
NEWLY_RESTARTED: Final = 50
NEWLY_CORRUPT: Final = 51
NEWLY_OVERFLOWED: Final = 52
PROOF_FAILED: Final = 53
UNSELECTED_OPERATE: Final = 54
FLOOD: Final = 55
CONNECTION_REFUSED: Final = 56
CLOCK_CHANGED: Final = 57
NOT_ROUTINE: Final = 58  # from a master, and not yet cleared by the baseline and the access rules

NO_FACT: Final = -1

_FUNCTIONS_COUNTED: Final = {
    "confirms": (names.CONFIRM,),
    "reads": (names.READ,),
    "writes": (names.WRITE,),
    "selects": (names.SELECT,),
    "operates": (names.OPERATE,),
    "direct_operates": (names.DIRECT_OPERATE, names.DIRECT_OPERATE_NR),
    "freezes": tuple(range(names.IMMEDIATE_FREEZE, names.COLD_RESTART)),
    "cold_restarts": (names.COLD_RESTART,),
    "warm_restarts": (names.WARM_RESTART,),
    "initialize_data": (names.INITIALIZE_DATA,),
    "start_application": (names.INITIALIZE_APPLICATION, names.START_APPLICATION),
    "stop_application": (names.STOP_APPLICATION,),
    "enable_unsolicited": (names.ENABLE_UNSOLICITED,),
    "time_requests": (names.DELAY_MEASURE, names.RECORD_CURRENT_TIME),
    "file_requests": tuple(range(names.OPEN_FILE, names.ACTIVATE_CONFIGURATION)),
    "configuration_requests": (names.SAVE_CONFIGURATION, names.ASSIGN_CLASS, names.ACTIVATE_CONFIGURATION),
    "authentication_messages": (names.AUTHENTICATE_REQUEST, names.AUTHENTICATE_REQUEST_NR, names.AUTHENTICATE_RESPONSE),
    "responses": (names.RESPONSE,),
    "unsolicited_responses": (names.UNSOLICITED_RESPONSE,),
}


def _facts_by_function() -> vec[i64]:
    table = vec[i64]([UNKNOWN_FUNCTIONS] * 256)
    for feature, functions in _FUNCTIONS_COUNTED.items():
        for function in functions:
            table[function] = _fact(feature)
    table[names.DISABLE_UNSOLICITED] = NO_FACT  # which fact it is depends on the start-up
    return table


FACT_OF_FUNCTION: Final = _facts_by_function()


def mask_of(facts: list[i64]) -> i64:
    mask: i64 = 0
    for fact in facts:
        mask |= 1 << fact
    return mask
