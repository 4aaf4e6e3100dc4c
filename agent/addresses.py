"""Addresses as people type them, checked and put into the spelling that the pipeline reports."""

import ipaddress
import re
from typing import Final

from agent.errors import UserError

MAX_LINK_ADDRESS: Final = 0xFFFF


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
