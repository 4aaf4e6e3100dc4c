"""The BPF filter that keeps DNP3 away from nfstream, which spends more on a packet than the whole DNP3 path."""

from typing import Final

_TAGGED_IP: Final = 18  # where the IP header starts behind a VLAN tag


def _unwanted(layer: str, ip: int) -> str:
    """IPv4 packets whose payload starts like DNP3, and TCP segments with no payload that neither open nor close."""
    tcp_header = f"(({layer}[{ip + 32}] >> 4) << 2)"
    empty = f"{layer}[{ip + 2}:2] = 20 + {tcp_header}"
    syn_fin_or_rst = f"{layer}[{ip + 33}] & 7 != 0"
    dnp3 = f"{layer}[{ip + 20} + {tcp_header}:2] = 0x0564"
    # A load past the end of a packet rejects it outright, so the payload is read only where there is one.
    tcp = f"{layer}[{ip + 9}] = 6 and (({empty} and not {syn_fin_or_rst}) or (not {empty} and {dnp3}))"
    udp = f"{layer}[{ip + 9}] = 17 and {layer}[{ip + 28}:2] = 0x0564"
    return f"{layer}[{ip}] = 0x45 and (({tcp}) or ({udp}))"


# libpcap's own `vlan` keyword does not compile for every link type.
FILTER: Final = (
    f"not (ip and {_unwanted('ip', 0)}) "
    f"and not (link[12:2] = 0x8100 and link[16:2] = 0x0800 and {_unwanted('link', _TAGGED_IP)})"
)
