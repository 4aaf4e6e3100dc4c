"""CAP_NET_RAW, which lets a process read and send raw packets. Python has no call for capabilities."""

import ctypes
import os
from typing import Final

_CAP_NET_RAW: Final = 1 << 13
_CAPABILITY_VERSION_3: Final = 0x20080522
_PR_SET_NO_NEW_PRIVS: Final = 38
_EFFECTIVE, _PERMITTED, _INHERITABLE = range(3)

_libc: Final = ctypes.CDLL(None, use_errno=True)


def may_capture() -> bool:
    return bool(_capabilities()[_EFFECTIVE] & _CAP_NET_RAW)


def give_up_capture() -> None:
    """For good, and for all children too. Capabilities belong to a thread, so call this before starting any."""
    sets = _capabilities()
    for which in (_EFFECTIVE, _PERMITTED, _INHERITABLE):  # the ambient set follows these
        sets[which] &= ~_CAP_NET_RAW
    _check(_libc.capset(_header(), sets))
    _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))


def _capabilities() -> ctypes.Array[ctypes.c_uint32]:
    """The low words of the three sets, then their high words."""
    sets = (ctypes.c_uint32 * 6)()
    _check(_libc.capget(_header(), sets))
    return sets


def _header() -> ctypes.Array[ctypes.c_uint32]:
    return (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
