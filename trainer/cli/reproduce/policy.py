"""`dnpwatch-train reproduce policy`."""

from pathlib import Path

import click

from trainer.cli.policy_options import training_options

_LINE = "{:<18}{:<9}{:<17}{:<17}{:<17}{}"


@click.command()
@click.argument("sentences", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@training_options
def command(sentences: Path, epochs: int, student_epochs: int, tuned_layers: int, work: Path) -> None:
    """Train each head centrally and across three clients, beside the paper's table 4; then distil a student.

    SENTENCES is Slankas' data set as CSV, with the columns text, label, random_fold and grouped_fold. Fold 0 is tested.
    The defaults take about 20 minutes on one core. Stop at any time: the same command resumes.
    """
    from msgspec.structs import astuple

    from agent.logs import log_to_stderr
    from trainer.policy import recipes
    from trainer.policy.reproduction import FOLDS, reproduce
    from trainer.policy.sentences import read_sentences

    log_to_stderr()
    corpus = read_sentences(sentences, FOLDS)
    rows = list(reproduce(corpus, recipes.teacher(epochs, tuned_layers), recipes.student(student_epochs), work))
    click.echo(_LINE.format("model", "fold", "accuracy", "recall", "precision", "F1"))
    for row in rows:
        cells = [f"{value:.4f}" for value in astuple(row.ours)]
        if row.paper:
            cells = [f"{cell} ({value:.4f})" for cell, value in zip(cells, astuple(row.paper), strict=True)]
        click.echo(_LINE.format(row.model, row.fold, *cells))
    click.echo(
        f"\nThe paper's figures are in brackets. Teachers: {epochs} epochs, {tuned_layers} of 12 BERT layers tuned. "
        f"Student: {student_epochs} epochs, taught by the central bilstm."
    )
