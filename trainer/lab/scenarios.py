"""A plant, a stretch of time and the attacks in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random
from typing import Final

from agent.times import DAY, MINUTE, SECOND, from_datetime
from trainer.lab.attacks import CLASS_ATTACKS, OTHER_ATTACKS, Attack, Origin
from trainer.lab.chance import chance, spread
from trainer.lab.plant import Plant, draw_plant

MONDAY: Final = from_datetime(datetime(2025, 3, 3, tzinfo=UTC))
FIRST_HELD_OUT_SEED: Final = 1_000_000  # the benchmarks draw from here up, and nothing trains on those
_HURRY: Final = 25 * MINUTE


@dataclass(frozen=True)
class Scenario:
    plant: Plant
    duration: int
    attacks: Sequence[Attack] = ()
    start: int = MONDAY
    hurry: int | None = None  # the mean time between reconnects, reboots and the like, instead of days


def draw_origin(name: str, random: Random) -> Origin:
    inside: tuple[Origin, ...] = ("session", "spoofed")
    anywhere: tuple[Origin, ...] = ("host", "host", "session", *inside)
    return random.choice(inside if name in ("REPLAY", "address_takeover") else anywhere)


def draw_attacks(plant: Plant, names: Sequence[str], duration: int) -> list[Attack]:
    """Each attack once or repeatedly, on the devices in turn, from an origin that it can have."""
    random = Random(f"attacks {plant.seed}")
    attacks = []
    for number, name in enumerate(names):
        repeats = 1 if name == "flood" or chance(random, 0.4) else spread(random, 2, 30)
        at = random.randrange(duration // 10, duration * 7 // 10)
        interval = spread(random, 2 * SECOND, 3 * MINUTE)
        attacks.append(Attack(name, at, draw_origin(name, random), number % len(plant.devices), repeats, interval))
    return attacks


def busy_scenario(
    plant: Plant, duration: int, names: Sequence[str] = (), choice: Sequence[str] = CLASS_ATTACKS
) -> Scenario:
    """Frequent faults and switching, and the named attacks; with none named, each device suffers one of `choice`."""
    random = Random(f"scenario {plant.seed}")
    names = names or random.sample(choice, min(len(choice), len(plant.devices)))
    return Scenario(plant, duration, draw_attacks(plant, names, duration), MONDAY + random.randrange(DAY), _HURRY)


def training_scenario(seed: int, other_attacks: bool = False) -> Scenario:
    """What `dnpwatch-train lab` writes by default: a small plant in a busy quarter of an hour."""
    choice = CLASS_ATTACKS + (OTHER_ATTACKS if other_attacks else ())
    return busy_scenario(draw_plant(seed, devices=4), 15 * MINUTE, choice=choice)
