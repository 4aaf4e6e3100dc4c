"""What a few answers teach the shipped model on lab plants that it has never seen.

usage: python benchmarks/learning.py habits [--plot FILE]    error against answers, for three ways to choose questions
       python benchmarks/learning.py novel                   attacks of kinds that the model was not trained on

The lab's own truth answers each question. Every figure comes from later days than the questions.
"""

import argparse
import dataclasses
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from random import Random

import numpy as np

from agent.capture.formats import Reader
from agent.detect.model import FlowModel, to_verdicts
from agent.detect.signatures import KIND_OF_CLASS
from agent.events import Baseline, Window
from agent.flows.schema import NORMAL, OTHER_ATTACK
from agent.learning import answers, budget
from agent.learning.choices import choices
from agent.learning.head import Head
from agent.learning.history import usual_evidence
from agent.learning.learner import Learner
from agent.learning.pool import MIN_DOUBT
from agent.learning.queries import least_confident
from agent.learning.space import Space
from agent.pipeline import Pipeline
from agent.store import Store, labels, questions, windows
from agent.times import DAY, HOUR, SECOND
from trainer.lab.attacks import CLASS_ATTACKS, OTHER_ATTACKS
from trainer.lab.plant import draw_plant
from trainer.lab.scenarios import FIRST_HELD_OUT_SEED, MONDAY, Scenario, draw_attacks
from trainer.lab.simulation import Simulation

ANSWERS = 10
DEVICES = 3
FASTEST_POLL = 60 * SECOND  # keeps days of traffic quick to simulate
ATTACK_RUNS = 100  # of each attack, on each plant
WATCHED_HOURS = 36
PLANTS = (
    ("hourly_disable_unsolicited",),
    ("nightly_restart",),
    ("asset_scan",),
    ("hourly_disable_unsolicited", "load_shedding_test", "wrong_clock"),
    ("nightly_restart", "asset_scan", "workstation_controls"),
)


class Traffic:
    """A plant's windows from the start of a day, with the truth about each. Attacks come at random times."""

    def __init__(self, plant, day, duration, attacks=()):
        random = Random(f"{plant.seed} {day}")
        runs = [
            dataclasses.replace(run, at=random.randrange(duration), device=random.randrange(DEVICES), repeats=1)
            for run in draw_attacks(plant, attacks, duration)
        ]
        simulation = Simulation(Scenario(plant, duration, runs, MONDAY + day * DAY))
        pipeline = Pipeline(baseline=Baseline(hosts=plant.declarations()))
        reader = Reader(pipeline)
        for block in simulation.blocks():
            reader.feed(block)
        events = chain.from_iterable(pipeline.finish())
        self.windows = sorted((event for event in events if isinstance(event, Window)), key=lambda w: w.end)
        self.truth = simulation.labels()

    def habitual(self):
        spans = [span for span in self.truth.spans if span.label == NORMAL]
        return [
            window
            for window in self.windows
            if any(
                (span.client, span.server) == (window.master, window.outstation)
                and span.start <= window.end
                and window.start <= span.end
                for span in spans
            )
        ]

    def hours(self):
        return [list(batch) for _, batch in groupby(self.windows, lambda window: window.end // HOUR)]


class Site:
    """A gateway's store and learner, used as the daemon and an operator use them."""

    def __init__(self, store, model):
        self.store, self.learner = store, Learner(store, model)

    def watch(self, batch):
        scored = self.learner.score(batch)
        with self.store.write() as db:
            windows.add(db, batch, scored.verdicts)
            self.learner.collect(db, scored, batch[-1].end)

    def open_questions(self, per_day, now):
        with self.store.write() as db:
            budget.open_due(db, per_day, now)
            return [questions.get(db, question_id) for question_id in questions.open_ids(db)]

    def answer(self, question, label):
        offered = (choice.label for choice in choices(question.subject))
        with self.store.write() as db:
            answers.answer(db, question.id, next((o for o in offered if kind(o) == kind(label)), labels.UNSURE), "lab")
        self.learner.refit()

    def verdicts(self, batch):
        return self.learner.score(batch).verdicts


@contextmanager
def new_site(model):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "dnpwatch.db")) as store:
        yield Site(store, model)


def kind(label):
    return KIND_OF_CLASS.get(label, label)


def wrong_or_doubted(verdicts):
    return sum(verdict.label != NORMAL or verdict.confidence <= 1 - MIN_DOUBT for verdict in verdicts)


def ours(site, hours, truth, later):
    """The gateway asks as the traffic passes. Returns the errors after each answer."""
    errors = [wrong_or_doubted(site.verdicts(later))]
    for batch in hours:
        site.watch(batch)
        while len(errors) <= ANSWERS and (asked := site.open_questions(ANSWERS, batch[-1].end)):
            site.answer(asked[0], truth.label(asked[0].subject.window))
            errors.append(wrong_or_doubted(site.verdicts(later)))
    return errors


def from_pool(choose, space, store, pool, truth, later):
    """The same head, but `choose` picks each window from all that were watched."""
    placed, placed_later = space.place(pool), space.place(later)
    left, given, errors = list(range(len(pool))), [], []
    for _ in range(ANSWERS + 1):
        head = Head(space, given)
        errors.append(wrong_or_doubted(to_verdicts(head.apply(later, placed_later)[0])))
        window = pool[left.pop(choose(head.apply(pool, placed)[0][left]))]
        with store.read() as db:
            facts = {"label": truth.label(window), "usual": usual_evidence(db, window), "examples": [window]}
        given.insert(0, labels.Label(task="flow", who="lab", time=window.end, about="", **facts))
    return errors


def recognised(site, attacked):
    """By attack, its windows and how many of them are named correctly."""
    tally = defaultdict(lambda: np.zeros(2))
    for window, verdict in zip(attacked.windows, site.verdicts(attacked.windows), strict=True):
        if (truth := attacked.truth.label(window)) != NORMAL:
            tally[kind(truth)] += (1, kind(verdict.label) == kind(truth))
    return tally


def habit_trial(space, seen, later, attacked, seed):
    """The errors after each answer for each way of choosing, and the largest fall in recall after ours."""
    random, hours = Random(seed), seen.hours()
    hours = hours[random.randrange(len(hours) - WATCHED_HOURS) :][:WATCHED_HOURS]
    choosers = {"least confidence": least_confident, "random": lambda rows: random.randrange(len(rows))}
    with new_site(space.model) as site:
        before = recognised(site, attacked)
        errors = {"dnpwatch": ours(site, hours, seen.truth, later)}
        after = recognised(site, attacked)
        for name, choose in choosers.items():
            errors[name] = from_pool(choose, space, site.store, list(chain(*hours)), seen.truth, later)
    return errors, max((100 * (before[name][1] - after[name][1]) / before[name][0], name) for name in before)


def run_habits(model, first_plant, seeds, plot):
    space, curves = Space(model), defaultdict(list)
    for number, habits in enumerate(PLANTS):
        plant = draw_plant(first_plant + number, DEVICES, habits, FASTEST_POLL)
        seen = Traffic(plant, 0, 2 * DAY, CLASS_ATTACKS)
        later = Traffic(plant, 2, 2 * DAY).habitual()
        attacked = Traffic(dataclasses.replace(plant, habits=()), 4, DAY, CLASS_ATTACKS * ATTACK_RUNS)
        errors, falls = zip(*(habit_trial(space, seen, later, attacked, seed) for seed in range(seeds)), strict=True)
        print(f"{' + '.join(habits)}: {errors[0]['dnpwatch'][0]} wrong or doubted verdicts")
        for name in errors[0]:
            rows = np.array([np.pad(trial[name], (0, ANSWERS + 1 - len(trial[name])), "edge") for trial in errors])
            curves[name].append(rows / rows[:, :1].clip(1))
            print(f"  {name:<17} removes {1 - curves[name][-1][:, -1].mean():6.1%}; left, by seed: {rows[:, -1]}")
        print(f"  dnpwatch asked {[len(trial['dnpwatch']) - 1 for trial in errors]} questions")
        print(f"  largest fall in recall, by seed: {[f'{fall:.1f} {name}' if fall else 0 for fall, name in falls]}")
    if plot:
        draw({name: 100 * np.mean(plants, axis=0) for name, plants in curves.items()}, plot)


def draw(curves, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
    for name, by_seed in curves.items():
        (line,) = axes.plot(by_seed.mean(axis=0), marker="o", markersize=4, label=name)
        axes.fill_between(
            range(ANSWERS + 1), by_seed.min(axis=0), by_seed.max(axis=0), color=line.get_color(), alpha=0.15
        )
    axes.set(xlabel="Answers", ylabel="Wrong or doubted verdicts left, %", xticks=range(ANSWERS + 1), ylim=(-3, 105))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def novel_trial(model, attack, seed):
    """Up to three questions about the attack are answered as it recurs; then it comes again on another day."""
    plant = draw_plant(seed, DEVICES, fastest_poll=FASTEST_POLL)
    seen, later = Traffic(plant, 0, 4 * HOUR, [attack] * 6), Traffic(plant, 1, 2 * HOUR, [attack] * 6)
    tally = Counter()
    with new_site(model) as site:
        tally["before"] = int(recognised(site, later)["other_attack"][1])
        for batch in seen.hours():
            site.watch(batch)
            while asked := site.open_questions(ANSWERS, batch[-1].end):
                truth = seen.truth.label(asked[0].subject.window)
                site.answer(asked[0], labels.UNSURE if truth != NORMAL and tally["answers"] == 3 else truth)
                tally["answers"] = min(tally["answers"] + (truth != NORMAL), 3)
                tally["other questions"] += truth == NORMAL
        for window, verdict in zip(later.windows, site.verdicts(later.windows), strict=True):
            group = "normal" if later.truth.label(window) == NORMAL else "attack"
            tally[group] += 1
            tally[f"{group} flagged"] += verdict.label == OTHER_ATTACK
    return tally + Counter(asked=tally["answers"] > 0)


def run_novel(model, seeds):
    for attack in OTHER_ATTACKS:
        if attack not in ("address_takeover", "new_conversation"):  # these are not DNP3, so no window holds them
            total = sum((novel_trial(model, attack, seed) for seed in seeds), Counter())
            print(
                f"{attack:<23} asked on {total['asked']} of {len(seeds)} plants, {total['answers']} answers; "
                f"OTHER_ATTACK {total['before']} -> {total['attack flagged']} of {total['attack']} windows; "
                f"{total['normal flagged']} of {total['normal']} normal; {total['other questions']} more questions",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["habits", "novel"])
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-plant", type=int, default=FIRST_HELD_OUT_SEED + 5_200, help="tune below a million")
    options = parser.parse_args()
    if options.part == "habits":
        run_habits(FlowModel.shipped(), options.first_plant, options.seeds, options.plot)
    else:
        run_novel(FlowModel.shipped(), range(options.first_plant, options.first_plant + options.seeds))
