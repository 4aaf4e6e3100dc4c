"""What outstations say of themselves, and what is done to their clocks."""

from typing import Final

from mypy_extensions import i64

from agent.dnp3.names import (
    CONFIGURATION_CORRUPT,
    DEVICE_RESTART,
    DEVICE_TROUBLE,
    EVENT_OVERFLOW,
    FUNCTION_UNSUPPORTED,
    NEED_TIME,
    OBJECT_UNKNOWN,
    PARAMETER_ERROR,
)
from agent.flows.facts import (
    CLOCK_CHANGED,
    IIN_CORRUPT,
    IIN_OVERFLOW,
    IIN_REQUEST_ERRORS,
    IIN_RESTART,
    IIN_TROUBLE,
    NEWLY_CORRUPT,
    NEWLY_OVERFLOWED,
    NEWLY_RESTARTED,
)
from agent.flows.inventory import NEVER, OutstationState
from agent.flows.observation import Observation
from agent.flows.session import Session
from agent.times import HOUR, MILLISECOND, MINUTE

CLOCK_TOLERANCE: Final = 5 * MINUTE  # far above drift and link delay
_EVERYDAY: Final = 0x1F00  # events waiting, time needed, broadcast received
_ZONE_STEP: Final = 30 * MINUTE
_WIDEST_ZONE: Final = 14 * HOUR


def note_indications(seen: Observation, outstation: OutstationState) -> None:
    indications = seen.fragment.indications
    # A restart bit that is set from the first response on is no news: many masters never clear it.
    before = outstation.indications
    if before < 0:
        before = DEVICE_RESTART
    outstation.indications = indications
    if not indications & ~_EVERYDAY:
        return
    _note_bit(seen, DEVICE_RESTART, before, IIN_RESTART, NEWLY_RESTARTED)
    _note_bit(seen, CONFIGURATION_CORRUPT, before, IIN_CORRUPT, NEWLY_CORRUPT)
    _note_bit(seen, EVENT_OVERFLOW, before, IIN_OVERFLOW, NEWLY_OVERFLOWED)
    if indications & DEVICE_TROUBLE:
        seen.note(IIN_TROUBLE)
    if indications & (FUNCTION_UNSUPPORTED | OBJECT_UNKNOWN | PARAMETER_ERROR):
        seen.note(IIN_REQUEST_ERRORS)


def _note_bit(seen: Observation, bit: i64, before: i64, fact: i64, news: i64) -> None:
    if seen.fragment.indications & bit:
        seen.note(fact)
        if not before & bit:
            seen.note(news)


def note_time_written(seen: Observation, session: Session) -> None:
    """Compares with the previous write where there is one, since the gateway's own clock may be wrong."""
    link = session.link
    outstation = link.outstation
    offset = seen.fragment.written_time * MILLISECOND - seen.time
    previous = outstation.clock_offset
    outstation.clock_offset = offset
    if previous != NEVER:
        seen.amount = offset - previous
        ordinary = _is_small(offset - previous) or (_is_small(offset) and link.trusted(seen.time))
    else:
        seen.amount = offset
        asked = outstation.indications >= 0 and outstation.indications & NEED_TIME != 0
        due = asked or seen.time < session.start_up_ends
        ordinary = _is_small(offset) or (link.trusted(seen.time) and (due or _is_time_zone(offset)))
    if not ordinary:
        seen.note(CLOCK_CHANGED)


def _is_small(offset: i64) -> bool:
    return -CLOCK_TOLERANCE < offset < CLOCK_TOLERANCE


def _is_time_zone(offset: i64) -> bool:
    within = -_WIDEST_ZONE <= offset <= _WIDEST_ZONE
    return within and _is_small((offset + _ZONE_STEP // 2) % _ZONE_STEP - _ZONE_STEP // 2)
