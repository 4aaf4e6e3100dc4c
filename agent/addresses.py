"""Addresses and points as people type them, checked and put into the spelling that the pipeline reports."""

import ipaddress
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Final

from agent.errors import UserError

MAX_LINK_ADDRESS: Final = 0xFFFF
MAX_POINTS: Final = 65_536  # all that a two-byte index can name


def ip(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text.strip()))
    except ValueError:
        raise UserError(f"{text!r} is not an IP address. Write it as 192.0.2.7, without leading zeros.") from None


def ip_or_subnet(text: str) -> str:
    try:
        network = ipaddress.ip_network(text.strip())
    except ValueError:
        raise UserError(
            f"{text!r} is not an IP address or subnet. Write it as 192.0.2.7 or 192.0.2.0/24, without leading zeros."
        ) from None
    return str(network.network_address if network.num_addresses == 1 else network)


def mac(text: str) -> str:
    digits = re.sub(r"[:.\-\s]", "", text).lower()
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise UserError(f"{text!r} is not a MAC address. Write it as 00:30:a7:12:34:56.")
    return bytes.fromhex(digits).hex(":")


def link_address(number: int) -> int:
    if not 0 <= number <= MAX_LINK_ADDRESS:
        raise UserError(f"{number} is not a DNP3 link address. Those run from 0 to {MAX_LINK_ADDRESS}.")
    return number


def points(texts: Iterable[str]) -> set[int]:
    """From lists such as "3, 8-15"."""
    found: set[int] = set()
    listed = 0
    for text in (part.strip() for each in texts for part in each.split(",")):
        match = re.fullmatch(r"([0-9]{1,10})(?: *- *([0-9]{1,10}))?", text)
        if match is None:
            raise UserError(f"{text[:40]!r} is no point. Write 3, or 0-15 for a range.")
        span = range(int(match[1]), int(match[2] or match[1]) + 1)
        listed += len(span)
        if not span or listed > MAX_POINTS:
            raise UserError(f"{text!r} is no range of points. Ranges run upwards, over at most {MAX_POINTS:,} in all.")
        found.update(span)
    return found


def ranges(numbers: Iterable[int]) -> str:
    """As `points` reads them."""
    runs = ([point for _, point in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
