"""Things that a plant does on purpose and that look like attacks, until an operator says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Final

from agent.flows.schema import NORMAL
from agent.times import DAY, HOUR, SECOND
from trainer.lab import attacks, objects
from trainer.lab.attacks import Attack, Script
from trainer.lab.layers import Function
from trainer.lab.master import Master
from trainer.lab.plant import Host, Plant


@dataclass(frozen=True)
class Habit:
    script: Script
    period: int
    first: int  # after midnight, UTC
    actor: Callable[[Plant], Host] | None = None  # the master, in its own session, by default


def _pause_unsolicited(session: Master) -> None:
    session.request(Function.DISABLE_UNSOLICITED, objects.EVENT_CLASSES)
    session.freeze()
    session.request(Function.ENABLE_UNSOLICITED, objects.EVENT_CLASSES)


HABITS: Final = {
    "hourly_disable_unsolicited": Habit(Script(NORMAL, "disable_unsolicited", _pause_unsolicited), HOUR, HOUR // 6),
    "nightly_restart": Habit(
        Script(NORMAL, "warm_restart", partial(attacks.restart, Function.WARM_RESTART)), DAY, 2 * HOUR
    ),
    "asset_scan": Habit(
        Script(NORMAL, "address_sweep", attacks.sweep_addresses), 6 * HOUR, HOUR // 2, lambda plant: plant.asset_tool
    ),
    "load_shedding_test": Habit(Script(NORMAL, "control_burst", attacks.switch_many), DAY, 5 * HOUR),
    "wrong_clock": Habit(Script(NORMAL, "clock_change", attacks.shift_clock), 12 * HOUR, 3 * HOUR),
    "daily_switching": Habit(Script(NORMAL, "first_point", Master.switch), DAY, 7 * HOUR),
    "workstation_controls": Habit(
        Script(NORMAL, "first_action", Master.switch), DAY, 10 * HOUR, lambda plant: plant.workstation
    ),
}

_STAGGER: Final = 20 * SECOND  # between one device's turn and the next


def schedule(plant: Plant, start: int, duration: int) -> list[Attack]:
    """Each of the plant's habits, on every device."""
    runs = []
    for name in plant.habits:
        habit = HABITS[name]
        actor = habit.actor(plant) if habit.actor else None
        for device in range(len(plant.devices)):
            at = (habit.first + device * _STAGGER - start) % habit.period
            repeats = len(range(at, duration, habit.period))
            runs.append(Attack(name, at, "host" if actor else "session", device, repeats, habit.period, actor))
    return runs
