"""`dnpwatch-train lab`: labelled captures of simulated plants."""

from pathlib import Path
from typing import Final

import click

from agent.errors import UserError
from agent.times import MINUTE

MAX_MINUTES: Final = 366 * 24 * 60  # a year of one plant is already tens of gigabytes


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--plants", type=click.IntRange(1), default=8, help="How many captures to write, one for each plant.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first plant's seed; the next counts up from it.")
@click.option("--minutes", type=click.IntRange(1, MAX_MINUTES), default=15, help="The length of each capture.")
@click.option("--devices", type=click.IntRange(1), default=4, help="Outstation devices in each plant.")
@click.option("--attack", "attacks", multiple=True, metavar="NAME", help="Run this attack, not a random choice.")
@click.option("--habit", "habits", multiple=True, metavar="NAME", help="Give each plant this odd but harmless habit.")
@click.option("--quiet-plant", is_flag=True, help="No attacks, and faults and switching only every few days.")
@click.option(
    "--into",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Splice one attack into each copy of this capture, and simulate no plant.",
)
def command(
    folder: Path,
    plants: int,
    seed: int,
    minutes: int,
    devices: int,
    attacks: tuple[str, ...],
    habits: tuple[str, ...],
    quiet_plant: bool,
    into: Path | None,
) -> None:
    """Write captures of simulated plants into FOLDER, each with its labels.

    Nothing is sent on any network. docs/lab.md lists the attacks and habits.
    """
    from rich.console import Console
    from rich.progress import track

    from trainer.lab.attacks import ATTACKS, CLASS_ATTACKS
    from trainer.lab.habits import HABITS
    from trainer.lab.plant import MAX_DEVICES, draw_plant
    from trainer.lab.scenarios import Scenario, busy_scenario
    from trainer.lab.simulation import record
    from trainer.lab.splice import Recording

    attacks, habits = _known(attacks, list(ATTACKS), "attack"), _known(habits, list(HABITS), "habit")
    if devices > MAX_DEVICES:
        raise UserError(f"A plant has at most {MAX_DEVICES} devices. Write more plants instead.")
    if quiet_plant and attacks:
        raise UserError("A quiet plant has no attacks. Leave out --quiet-plant or --attack.")
    if into and (quiet_plant or habits):
        raise UserError("Only attacks are spliced into a capture. Leave out --quiet-plant and --habit.")
    recording = Recording(into) if into else None
    folder.mkdir(parents=True, exist_ok=True)
    progress, duration = Console(stderr=True), minutes * MINUTE
    seeds = range(seed, seed + plants)
    for plant_seed in track(seeds, "Simulating", console=progress, transient=True, disable=not progress.is_terminal):
        capture = folder / f"plant-{plant_seed}.pcap"
        if recording:
            labels = recording.record(attacks or CLASS_ATTACKS, plant_seed, capture)
        else:
            plant = draw_plant(plant_seed, devices, habits)
            labels = record(
                Scenario(plant, duration) if quiet_plant else busy_scenario(plant, duration, attacks), capture
            )
        names = dict.fromkeys(span.name for span in labels.spans)
        click.echo(f"{capture}: {', '.join(names) or 'no attack'}")


def _known(given: tuple[str, ...], names: list[str], what: str) -> tuple[str, ...]:
    spelling = {name.lower(): name for name in names}
    try:
        return tuple(spelling[name.lower().replace("-", "_")] for name in given)
    except KeyError as error:
        raise UserError(f"There is no {what} named {error}. Choose from {', '.join(names)}.") from error
