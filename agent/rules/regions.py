"""Whether sets of acts overlap. Each side of a scope becomes a bit mask, so that a thousand rules compare quickly."""

import ipaddress
from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from agent.rules.hours import DAY_MINUTES
from agent.rules.rule import ACTIONS
from agent.rules.scope import Hours, Scope, Target

_WEEK: Final = 7 * DAY_MINUTES
_LINK_ADDRESSES: Final = 1 << 16

_Spans = list[tuple[int, int]] | None  # half-open; None is everything
Region = tuple[int, ...]


def regions(scopes: Iterable[Scope]) -> dict[Scope, Region]:
    """Only regions from one call compare with each other."""
    sides = {scope: _sides(scope) for scope in scopes}
    masks = []
    for side in zip(*sides.values(), strict=True):
        edges = sorted({edge for spans in side for span in spans or () for edge in span})
        bit = {edge: index for index, edge in enumerate(edges)}
        masks.append([_mask(spans, bit) for spans in side])
    return dict(zip(sides, zip(*masks, strict=True), strict=True))


def overlap(one: Region, other: Region, unless: Iterable[Region] = ()) -> bool:
    """Whether some act lies in both, and outside each of `unless` taken singly."""
    if not all(map(int.__and__, one, other)):
        return False
    shared = list(map(int.__and__, one, other))
    return all(any(side & ~cover for side, cover in zip(shared, region, strict=True)) for region in unless)


def _mask(spans: _Spans, bit: dict[int, int]) -> int:
    mask = -1 if spans is None else 0
    for start, end in spans or ():
        mask |= (1 << bit[end]) - (1 << bit[start])
    return mask


def _sides(scope: Scope) -> tuple[_Spans, ...]:
    return (
        None if scope.actions is None else [(index, index + 1) for index in map(ACTIONS.index, scope.actions)],
        None if scope.subjects is None else [_span(Target(subject)) for subject in scope.subjects],
        None if scope.targets is None else [_span(target) for target in scope.targets],
        None if scope.points is None else [(low, high + 1) for low, high in scope.points],
        _minutes(scope.hours) if scope.hours else [(0, _WEEK)],
    )


@lru_cache(maxsize=8_192)
def _span(target: Target) -> tuple[int, int]:
    network = ipaddress.ip_network(target.network)
    start = ((network.version << 128) + int(network.network_address)) * _LINK_ADDRESSES
    if target.address is None or network.num_addresses > 1:
        return start, start + network.num_addresses * _LINK_ADDRESSES
    return start + target.address, start + target.address + 1


def _minutes(hours: Hours) -> list[tuple[int, int]]:
    length = (hours.end - hours.start) % DAY_MINUTES or DAY_MINUTES
    starts = [day * DAY_MINUTES + hours.start for day in sorted(hours.days)]
    spans = [(start, min(start + length, _WEEK)) for start in starts]
    if starts[-1] + length > _WEEK:
        spans.insert(0, (0, starts[-1] + length - _WEEK))
    if not hours.outside:
        return spans
    edges = [0, *(edge for span in spans for edge in span), _WEEK]
    return list(zip(edges[::2], edges[1::2], strict=True))
