"""`dnpwatch-train coordinator`: run rounds, ask for one, and see how they went."""

import os
from pathlib import Path
from typing import Final

import click
import msgspec

from agent.errors import UserError
from agent.files import lock_folder
from agent.mqtt.kit import Kit
from agent.times import HOUR, MINUTE
from trainer.federation.aggregation import RULES
from trainer.federation.ledger import Ledger, Request
from trainer.federation.merging import GUARDED
from trainer.federation.report import plot, print_report, read_report
from trainer.federation.rounds import FEDPROX_MU, Rules
from trainer.federation.task import TASKS, load_task

_DEFAULTS: Final = Rules()
_FOLDER: Final = click.Path(file_okay=False, path_type=Path)

state_option = click.option("--state", type=_FOLDER, default="/var/lib/dnpwatch-coordinator", help="The state folder.")
task_option = click.option("--task", type=click.Choice(list(TASKS)), default="flow", help="The model.")
rule_option = click.option(
    "--rule",
    type=click.Choice([GUARDED, *RULES]),
    default=GUARDED,
    help="How updates combine. `guarded` clips and validates each, and keeps what only one site knows.",
)


@click.group()
def command() -> None:
    """Combine the sites' updates into signed global models."""


@command.command()
@click.option("--kit", type=_FOLDER, default="/etc/dnpwatch-coordinator/kit", help="The coordinator's kit.")
@state_option
@click.option("--task", "tasks", type=click.Choice(list(TASKS)), multiple=True, default=["flow"], help="Repeatable.")
@rule_option
@click.option("--quorum", type=click.IntRange(1), default=_DEFAULTS.quorum, help="Accepted answers that a round needs.")
@click.option(
    "--deadline", type=click.IntRange(1), default=_DEFAULTS.deadline // MINUTE, help="Minutes that a round may take."
)
@click.option(
    "--every", type=click.IntRange(0), default=_DEFAULTS.every // HOUR, help="Hours between rounds; 0 for on demand."
)
@click.option(
    "--proximal", type=click.FloatRange(0, 100), help=f"FedProx's mu.  [default: {FEDPROX_MU} for fedprox, else 0]"
)
@click.option(
    "--validation",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with TASK.json for each task, as a gateway's API gives it, to add to the validation set.",
)
def run(
    kit: Path,
    state: Path,
    tasks: tuple[str, ...],
    rule: str,
    quorum: int,
    deadline: int,
    every: int,
    proximal: float | None,
    validation: Path | None,
) -> None:
    """Run rounds on a schedule and on demand. After a kill, it resumes."""
    from trainer.federation.coordinator import Coordinator
    from trainer.federation.service import serve

    rules = Rules(rule=rule, quorum=quorum, deadline=deadline * MINUTE, every=every * HOUR, proximal=proximal)
    own = Kit.load(kit)
    serve(state, lambda: Coordinator(own, state, [load_task(name) for name in set(tasks)], rules, validation))


@command.command("round")
@state_option
@task_option
def ask_for_round(state: Path, task: str) -> None:
    """Ask for a round now."""
    _ask(state, task, Request())


@command.command()
@click.argument("version", type=click.IntRange(0))
@state_option
@task_option
def restore(version: int, state: Path, task: str) -> None:
    """Go back to global model VERSION, and publish it under a new number. 0 is the shipped model."""
    if version and not (Ledger(state, task).weights / str(version)).exists():
        raise UserError(f"{state} holds no {task} model {version}. `dnpwatch-train coordinator status` lists them.")
    _ask(state, task, Request(restore=version))


@command.command()
@state_option
@click.option(
    "--plot", "picture", type=click.Path(dir_okay=False, path_type=Path), help="Draw the rounds in this file."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(state: Path, picture: Path | None, as_json: bool) -> None:
    """Show members, rounds and figures."""
    report = read_report(state)
    if picture:
        plot(report, picture)
    if as_json:
        click.echo(msgspec.json.encode({"running": _is_running(state), **msgspec.structs.asdict(report)}))
        return
    click.echo("The coordinator is running." if _is_running(state) else "The coordinator is stopped: this is its past.")
    print_report(report)


def _ask(state: Path, task: str, request: Request) -> None:
    rounds = read_report(state).rounds
    if task not in rounds:
        raise UserError(f"The coordinator does not federate the {task} model. Run it with --task {task}.")
    ledger = Ledger(state, task)
    if ledger.request() not in (None, request):
        raise UserError("Another request is still waiting. Try again once the coordinator has taken it.")
    ledger.ask(request)
    latest = rounds[task][-1]
    when = f"once round {latest.number} closes" if latest.outcome == "open" else "now"
    click.echo(f"Round {latest.number + 1} starts {when if _is_running(state) else 'when the coordinator does'}.")


def _is_running(state: Path) -> bool:
    lock = lock_folder(state)
    if lock is not None:
        os.close(lock)
    return lock is None
