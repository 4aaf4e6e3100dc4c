"""Five sites, one of which has met a new attack: what each rule learns from it, and what a bad site costs.

python -m benchmarks.federation.bad_site [TRIALS]

The coordinator's own merging, rounding and validation run without a broker. Each trial has its own five plants and one
of three new attacks. Scores: balanced accuracy on the known classes at 40 other plants, and its recall at 6.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.flows.schema import OTHER_ATTACK
from agent.models.bundle import Bundle
from trainer.federation import trial
from trainer.federation.aggregation import Update, subtract
from trainer.federation.flow_task import FlowTask
from trainer.federation.global_model import GlobalModel
from trainer.federation.ledger import Ledger
from trainer.federation.merging import GUARDED, balanced_accuracy, merge

FIRST_PLANT = 2_000  # the defaults were chosen on plants below this
UNSEEN = range(FIRST_PLANT, FIRST_PLANT + 40)
RULES = [GUARDED, "mean", "median", "trimmed"]
FAULTS = ["none", "flip", "scale"]


class Unexported(FlowTask):
    def export(self, weights):
        return Bundle.shipped("flow")  # only the weights are scored


def federate(task, rule, updates):
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder), task.name)
        ledger.create()
        model = GlobalModel(task, task.validation_examples(), Ed25519PrivateKey.generate(), ledger, Path(folder), None)
        model.advance(merge(rule, model.weights, dict(zip("abcde", updates, strict=True)), model.screen).changes, "")
        return model.weights


def update(task, labels, seed):
    start = task.initial_weights()
    return Update(subtract(task.train(start, labels, 0, seed), start), len(labels))


def main(trials="6"):
    task = Unexported()
    known = [window for plant in UNSEEN for window in trial.plant_windows(plant)]
    scores = {(rule, fault): [] for rule in RULES for fault in FAULTS}
    for number in range(int(trials)):
        attack, first = list(trial.NEW_ATTACKS)[number % 3], UNSEEN.stop + 5 * number
        new = [window for plant in UNSEEN[:6] for window in trial.new_attack_windows(plant, attack)]
        labels = [trial.operator_labels(first + site, None if site else attack) for site in range(5)]
        *honest, last = (update(task, own, site) for site, own in enumerate(labels))
        fifth = {
            "none": last,
            "flip": update(task, trial.flipped(labels[-1]), 4),
            "scale": update(trial.Scaling(), labels[-1], 4),
        }
        for (rule, fault), results in scores.items():
            weights = federate(task, rule, [*honest, fifth[fault]])
            results.append((balanced_accuracy(task.recalls(weights, known)), task.recalls(weights, new)[OTHER_ATTACK]))
    print(f"shipped: {balanced_accuracy(task.recalls(task.initial_weights(), known)):.4f} on {len(known)} windows")
    for (rule, fault), results in scores.items():
        accuracies, recalls = zip(*results, strict=True)
        worst = max(clean - ours for (clean, _), ours in zip(scores[rule, "none"], accuracies, strict=True))
        print(
            f"{rule:8} {fault:15} accuracy {fmean(accuracies):.4f}  worst loss {100 * worst:5.2f} points  "
            f"new attack {fmean(recalls):.2f} (least {min(recalls):.2f})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
