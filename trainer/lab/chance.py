"""Seeded draws that the whole lab uses."""

import math
from random import Random


def spread(random: Random, low: float, high: float) -> int:
    """A whole number from low to high, each order of magnitude as likely as the next."""
    return round(math.exp(random.uniform(math.log(low), math.log(high))))


def chance(random: Random, probability: float) -> bool:
    return random.random() < probability


def pause(random: Random, mean: int) -> int:
    """The time until the next of a series of independent occurrences."""
    return 1 + int(random.expovariate(1 / mean))


def draw_mac(random: Random) -> str:
    """A locally administered address, which is no vendor's."""
    return (b"\x02" + random.randbytes(5)).hex(":")
