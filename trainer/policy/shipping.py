"""The shipped policy model, from the sentences written for the project."""

from pathlib import Path

import msgspec

from agent.models.bundle import Bundle
from trainer.policy.recipes import Recipe
from trainer.policy.runs import Run
from trainer.policy.sentences import DEVELOPMENT, TRAINING, read_sentences, score
from trainer.policy.student import score_bundle, to_bundle


def build_bundle(teacher: Recipe, student: Recipe, folder: Path) -> Bundle:
    """Its metrics are measured on the development sentences, in int8."""
    training, development = read_sentences(TRAINING), read_sentences(DEVELOPMENT)
    taught = Run(teacher, training + development, folder)
    taught.fit(training)
    run = Run(student, training, folder)
    run.distil(taught, training)
    bundle = to_bundle(run.network, run.tokenizer, development)
    metrics = msgspec.structs.asdict(score_bundle(bundle, development))
    metrics["teacher_f1"] = score(development, taught.probabilities(development)).f1
    description = f"Distilled on {len(training):,} model-labelled sentences."
    return Bundle.build(
        msgspec.structs.replace(bundle.manifest, metrics=metrics, description=description), bundle.files
    )
