"""The shipped policy model's accuracy, and its speed beside the teacher's.

python benchmarks/policy_model.py accuracy DATA/policy/plant-sentences.model-labelled.csv [--wrong]
python benchmarks/policy_model.py speed DATA/policy/plant-sentences.model-labelled.csv
"""

import time
from collections.abc import Callable
from pathlib import Path

import click

from agent.models.bundle import shipped_path
from agent.policy.model import PolicyModel
from trainer.policy.sentences import read_sentences, score

REPEATS = 3  # the fastest counts

sentences_argument = click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))


@click.group()
def main() -> None:
    pass


@main.command()
@sentences_argument
@click.option("--wrong", is_flag=True, help="Print the sentences on which model and label differ.")
def accuracy(path: Path, wrong: bool) -> None:
    sentences, model = read_sentences(path), PolicyModel.shipped()
    probabilities = model.probabilities([sentence.text for sentence in sentences])
    for sentence, probability in zip(sentences, probabilities, strict=True):
        if wrong and (probability >= model.threshold) != sentence.label:
            click.echo(f"{sentence.label:d}\t{probability:.2f}\t{sentence.text}")
    click.echo(f"{len(sentences)} sentences: {score(sentences, probabilities)}")
    click.echo(f"Always yes: F1 {score(sentences, [1.0] * len(sentences)).f1:.3f}")


@main.command()
@sentences_argument
def speed(path: Path) -> None:
    """One thread each, on every third sentence. The teacher may batch; training would not change its speed."""
    import torch

    from trainer.policy import recipes
    from trainer.policy.network import pretrained, pretrained_tokenizer, tokenize
    from trainer.policy.training import apply

    torch.set_num_threads(1)
    texts = sorted({sentence.text for sentence in read_sentences(path)})[::3]
    design = recipes.teacher(epochs=1, tuned_layers=0).design
    teacher, tokenizer, student = pretrained(design).cpu(), pretrained_tokenizer(design), PolicyModel.shipped()
    works: list[Callable[[], object]] = [
        lambda: apply(teacher, lambda batch: teacher(batch)[0], tokenize(tokenizer, texts)),
        lambda: student.probabilities(texts),
    ]
    rounds = [[seconds(work) for work in works] for _ in range(REPEATS)]
    slow, fast = (len(texts) / min(times) for times in zip(*rounds, strict=True))
    click.echo(f"Sentences a second: teacher {slow:.1f}, student {fast:.1f}, {fast / slow:.1f} times as many")
    click.echo(f"Bundle: {shipped_path('policy').stat().st_size / 1e6:.1f} MB")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
