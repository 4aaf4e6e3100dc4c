"""What a coordinator's state folder says of its members and rounds, as tables and as a plot."""

from pathlib import Path
from typing import Final

from msgspec import Struct

from agent.cli.terminal import print_table
from agent.errors import UserError
from agent.times import SECOND, to_datetime
from trainer.federation.ledger import Ledger, Sighting, read_members
from trainer.federation.rounds import Answer, Round
from trainer.federation.task import TASKS

ROUNDS_SHOWN: Final = 12


class Report(Struct):
    members: dict[str, Sighting]
    rounds: dict[str, list[Round]]  # by task


def read_report(folder: Path) -> Report:
    ledgers = {task: Ledger(folder, task) for task in TASKS}
    rounds = {task: ledger.history(state.round) for task, ledger in ledgers.items() if (state := ledger.read())}
    if not rounds:
        raise UserError(f"{folder} holds no coordinator's state. Give the --state of `dnpwatch-train coordinator run`.")
    return Report(read_members(folder).seen, rounds)


def print_report(report: Report) -> None:
    members = (_member_row(name, last) for name, last in sorted(report.members.items()))
    print_table(("member", "state", "since (UTC)", "software", "models"), members)
    for task, rounds in report.rounds.items():
        header = (f"{task} round", "opened (UTC)", "took", "sites", "outcome", "model", "accuracy")
        print_table(header, map(_round_row, rounds[-ROUNDS_SHOWN:]))
        latest = rounds[-1]
        answers = (_answer_row(site, latest.answers.get(site)) for site in sorted({*latest.awaited, *latest.answers}))
        print_table(("site", "labels", f"update to round {latest.number}"), answers)


def plot(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(7 * len(report.rounds), 5.5), layout="constrained")
    columns = figure.subplots(2, len(report.rounds), sharex="col", squeeze=False).T
    for (accuracy, sites), (task, history) in zip(columns, report.rounds.items(), strict=True):
        rounds = [each for each in history if each.accuracy is not None]
        numbers = [each.number for each in rounds]
        accuracy.plot(numbers, [each.accuracy for each in rounds], marker="o")
        low = min(each.accuracy or 0 for each in rounds)
        accuracy.set(title=f"Global {task} model", ylabel="balanced accuracy on validation", ylim=(low - 0.02, 1.002))
        accuracy.grid(alpha=0.3)
        below = [0] * len(rounds)
        for position, (label, colour) in enumerate((("accepted", "C0"), ("rejected", "C3"), ("silent", "0.75"))):
            counts = [_turnout(each)[position] for each in rounds]
            sites.bar(numbers, counts, bottom=below, label=label, color=colour)
            below = [total + count for total, count in zip(below, counts, strict=True)]
        sites.set(xlabel="round", ylabel="sites", ylim=(0, 1.3 * max(*below, 1)))
        sites.legend(ncols=3, loc="upper left", frameon=False)
        for axis in (sites.xaxis, sites.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
    try:
        figure.savefig(path)
    except ValueError as error:
        raise UserError(f"{path}: name a .png, .svg or .pdf file for the plot.") from error


def _member_row(name: str, last: Sighting) -> tuple[object, ...]:
    state = "offline" if not last.online else "not capturing" if last.health.capturing is False else "online"
    models = ", ".join(f"{task}: {model}" for task, model in last.health.models.items())
    return name, state, _minute(last.since), last.health.software, models


def _round_row(each: Round) -> tuple[object, ...]:
    sites = f"{_turnout(each)[0]} of {sum(_turnout(each))}" if each.awaited else ""
    if each.outcome == "open":
        return each.number, _minute(each.opened), "", sites, f"open until {_minute(each.deadline)}"
    took = f"{(each.closed - each.opened) / SECOND:.0f} s" if each.awaited else ""
    return each.number, _minute(each.opened), took, sites, each.outcome, each.version, f"{each.accuracy:.4f}"


def _answer_row(site: str, answer: Answer | None) -> tuple[object, ...]:
    if answer is None:
        return site, "", "no answer"
    if answer.rejection:
        return site, answer.examples, f"rejected: {answer.rejection}"
    if answer.digest is None:
        return site, 0, "none to give"
    return site, answer.examples, "accepted" if answer.share is None else f"accepted, share {answer.share:.2f}"


def _turnout(each: Round) -> tuple[int, int, int]:
    """How many sites were accepted, rejected and silent."""
    rejected = sum(bool(answer.rejection) for answer in each.answers.values())
    return len(each.answers) - rejected, rejected, len(each.awaited - each.answers.keys())


def _minute(moment: int) -> str:
    return f"{to_datetime(moment):%Y-%m-%d %H:%M}"
