"""Reports an outstation that has fallen silent."""

from typing import Final

from mypy_extensions import i64

from agent.detect.alerts import Alerts, outstation_name
from agent.events import Alert
from agent.flows.inventory import NEVER, Inventory
from agent.times import MINUTE, span_text

MISSED_REPORTS: Final = 2
SHORTEST_WAIT: Final = 1 * MINUTE  # for each of the two steps; a reboot or a fail-over takes less than both
_REPORTED: Final = -1


def check_silence(inventory: Inventory, alerts: Alerts, watching_since: i64, now: i64) -> None:
    """Call this only while packets arrive.

    An outstation is first marked overdue, and reported only after as long again. So a gap in the capture, after
    which every outstation looks overdue, reports none.
    """
    for outstation in inventory.outstations.entries.values():
        if not outstation.known or not outstation.rhythm.usual:
            continue
        wait = max(MISSED_REPORTS * outstation.rhythm.usual, SHORTEST_WAIT)
        silence = now - max(outstation.last_heard, watching_since)
        if silence <= wait:
            outstation.overdue_since = NEVER
        elif outstation.overdue_since == NEVER:
            outstation.overdue_since = now
        elif outstation.overdue_since != _REPORTED and now - outstation.overdue_since > wait:
            outstation.overdue_since = _REPORTED
            ip = outstation.host.ip
            summary = (
                f"Nothing has come from {outstation_name(ip, outstation.address)} for {span_text(silence)}; "
                f"it usually reports at least every {span_text(outstation.rhythm.usual)}."
            )
            kind = "outstation_silent"
            alerts.add(Alert(time=now, kind=kind, summary=summary, actor=ip, outstation=ip, address=outstation.address))
