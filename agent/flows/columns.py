"""A window as a row of the ITHACA data set's 100 columns."""

from typing import Final

from agent.events import Window
from agent.flows.schema import PAPER_FEATURES
from agent.times import to_datetime

_DIRECTION: Final = PAPER_FEATURES.index("firstPacketDIR")
_PROTOCOLS: Final = {"TCP": 6, "UDP": 17}


def csv_row(window: Window) -> str:
    """No cell needs quoting: each is a number, an address or a date, which is day first as in the data set, in UTC."""
    flow = window.flow
    numbers = [
        str(int(value)) if value.is_integer() else repr(value) for value in window.features[: len(PAPER_FEATURES)]
    ]
    numbers[_DIRECTION] = "MASTER" if window.features[_DIRECTION] else "OUTSTATION"
    numbers.insert(_DIRECTION - 1, f"{window.frame_src},{window.frame_dst}")
    ends = [flow.src_ip, flow.dest_ip, str(flow.src_port), str(flow.dest_port)]
    date = f"{to_datetime(window.start):%d/%m/%Y %H:%M:%S}"
    return ",".join(["-".join(ends), *ends, str(_PROTOCOLS[flow.proto]), date, *numbers]) + "\n"
