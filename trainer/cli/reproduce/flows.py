"""`dnpwatch-train reproduce flows`."""

from pathlib import Path

import click
import msgspec

from agent.flows.schema import PAPER_FEATURES


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="DNPWATCH_DATA",
    default="../shared/data",
    show_envvar=True,
    help="The folder that holds ithaca/balanced-train.csv and ithaca/balanced-test.csv.",
)
@click.option("--seeds", type=click.IntRange(1, 100), default=5, help="How many times to repeat the experiment.")
@click.option("--json", "as_json", is_flag=True, help="Print every model's figures, one JSON object a line.")
def command(data: Path, seeds: int, as_json: bool) -> None:
    """Repeat the intrusion detection paper's experiment on its own columns, without identifiers."""
    from rich.console import Console
    from rich.progress import track

    from trainer.flow import experiment, published
    from trainer.flow.sources import read_table

    training, test = (read_table(data / "ithaca" / f"balanced-{part}.csv") for part in ("train", "test"))
    training, test = training.columns(PAPER_FEATURES), test.columns(PAPER_FEATURES)
    shown = track(range(seeds), "Seeds", console=Console(stderr=True), transient=True)
    results = [result for seed in shown for result in experiment.run(training, test, seed)]
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(results), nl=False)
    else:
        click.echo("\n".join(published.report(results)))
