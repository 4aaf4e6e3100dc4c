"""How a window differs from the usual windows of its link, in an operator's words."""

from collections.abc import Sequence
from statistics import median
from typing import Final

from agent.events import Window
from agent.flows.schema import FEATURES
from agent.learning.history import MIN_LENGTH
from agent.times import SECOND

MAX_LISTED: Final = 5
RATIO: Final = 2.0  # a smaller change is not worth a line
RARE: Final = 0.1  # a value that more of the link's windows reach is usual too

# The most telling first.
_COUNTS: Final = {
    "cold_restarts": "Cold restart commands",
    "warm_restarts": "Warm restart commands",
    "stop_application": "Commands to stop an application",
    "initialize_data": "Commands to reset data",
    "disable_unsolicited_outside_start_up": "Commands to stop event reports, outside a start-up",
    "replays": "Messages that look replayed",
    "mac_changes": "Changes of hardware (MAC) address",
    "addresses_probed": "Link addresses tried",
    "function_sweeps": "Runs through many different commands",
    "point_sweeps": "Runs through many points",
    "broadcasts": "Broadcasts",
    "configuration_requests": "Configuration commands",
    "file_requests": "File requests",
    "unknown_functions": "Commands that DNP3 does not define",
    "direct_operates": "Direct controls",
    "operates": "Operate commands",
    "selects": "Select commands",
    "writes": "Writes",
    "freezes": "Counter freezes",
    "start_application": "Commands to start an application",
    "time_requests": "Clock requests",
    "iin_restart": "Replies that report a restart",
    "iin_trouble": "Replies that report device trouble",
    "iin_corrupt_configuration": "Replies that report a corrupt configuration",
    "iin_overflow": "Replies that report lost events",
    "iin_request_errors": "Requests that the outstation rejected",
    "malformed_messages": "Malformed messages",
    "bad_crcs": "Damaged frames",
    "sequence_faults": "Messages out of sequence",
    "start_up_requests": "Start-up requests",
    "enable_unsolicited": "Commands to start event reports",
    "authentication_messages": "Authentication messages",
    "link_only_frames": "Link checks",
    "unsolicited_responses": "Unprompted event reports",
    "retransmissions": "Retransmissions",
    "reads": "Polls",
    "responses": "Replies",
}
_MEASURES: Final = {
    **{name: (text, 1, "{:,.0f}") for name, text in _COUNTS.items()},
    "APPpktLenMAX": ("Largest message", 1, "{:,.0f} bytes"),
    "FlowIAT_MEAN": ("Average pause between packets", SECOND, "{:.3g} s"),
}


def differences(window: Window, history: Sequence[Window]) -> list[str]:
    if len(history) < MIN_LENGTH:
        return ["These two hosts have hardly been seen together, so nothing is usual for them yet."]
    found = [line for name in _MEASURES if (line := _difference(name, window, history))]
    return found[:MAX_LISTED] or [f"Nothing: it is like this link's last {len(history)} windows."]


def _difference(name: str, window: Window, history: Sequence[Window]) -> str:
    value, earlier = _value(window, name), [_value(each, name) for each in history]
    usual = median(earlier)
    if value > RATIO * usual:
        as_far = sum(each >= value for each in earlier)
    elif value < usual / RATIO:
        as_far = sum(each <= value for each in earlier)
    else:
        return ""
    if as_far > RARE * len(earlier) and usual:
        return ""
    text, unit, form = _MEASURES[name]
    if usual:
        return f"{text}: {form.format(value / unit)}, usually {form.format(usual / unit)}."
    before = sum(each > 0 for each in earlier)
    return f"{text}: {form.format(value / unit)}. Seen in {before or 'none'} of the last {len(earlier)} windows."


def _value(window: Window, name: str) -> float:
    return window.features[FEATURES.index(name)]
