"""How many of the evaluation sentences come out of their documents whole.

python benchmarks/whole_sentences.py DATA/policy [--missed]
"""

import re
from collections import Counter
from pathlib import Path

import click

from agent.policy.formats import read_document
from agent.tables import Table


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--missed", is_flag=True, help="Print the sentences that were not found as they are.")
def main(folder: Path, missed: bool) -> None:
    read = {
        path.name: {letters(sentence.text) for sentence in read_document(path.name, path.read_bytes()).sentences}
        for path in (folder / "documents").iterdir()
    }
    labelled = folder / "plant-sentences.model-labelled.csv"
    outcomes: Counter[str] = Counter()
    for row in Table(labelled.read_bytes(), labelled.name, ["source", "text"]):
        found = set().union(*(sentences for name, sentences in read.items() if name.startswith(row["source"])))
        wanted = letters(row["text"])
        outcome = "exact" if wanted in found else "within" if any(wanted in text for text in found) else "broken"
        outcomes[outcome] += 1
        if missed and outcome != "exact":
            click.echo(f"{outcome}\t{row['source']}\t{row['text']}")
    for outcome, meaning in [
        ("exact", "are one sentence of the output"),
        ("within", "lie whole within a longer one, such as a list item with its lead-in"),
        ("broken", "are cut or missing"),
    ]:
        click.echo(
            f"{outcomes[outcome]:4} of {outcomes.total()} ({outcomes[outcome] / outcomes.total():.1%}) {meaning}"
        )


if __name__ == "__main__":
    main()
