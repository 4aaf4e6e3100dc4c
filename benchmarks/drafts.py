"""Scores the rule drafts on model-labelled statements that the drafting code was not developed on.

python benchmarks/drafts.py [--wrong]
"""

import json
from collections import Counter
from pathlib import Path

import click

from agent.rules import hours
from agent.rules.directory import Directory
from agent.rules.drafting.drafts import draft
from agent.rules.rule import point_ranges
from agent.rules.scope import Target

STATEMENTS = Path(__file__).with_name("drafts.model-labelled.json")
FIELDS = ("effect", "subjects", "actions", "resources", "except_resources", "points", "hours")


def comparable(field: str, value: object) -> object:
    if isinstance(value, list | tuple):
        return set(value)
    if isinstance(value, str) and field in ("points", "hours"):
        return point_ranges(value) or value if field == "points" else hours.spelling(value)
    return value


@click.command()
@click.option("--wrong", is_flag=True, help="Print the statements whose drafts are wrong.")
def main(wrong: bool) -> None:
    test = json.loads(STATEMENTS.read_text())
    directory = Directory(
        (each[key], Target(each["ip"])) for each in test["inventory"] for key in ("name", "role", "group")
    )
    tally: Counter[str] = Counter()
    for label in test["statements"]:
        rule = draft(label["text"], directory)
        if rule is None or not label["observable"]:
            faults = ["observable"] * (label["observable"] != (rule is not None))
        else:
            faults = [
                field for field in FIELDS if comparable(field, getattr(rule, field)) != comparable(field, label[field])
            ]
        tally["wholly right"] += not faults
        tally["wrong only by a blank"] += bool(faults) and all(getattr(rule, field, "") is None for field in faults)
        tally.update(f"wrong in {field}" for field in faults)
        if rule and label["observable"]:
            lifted = {"deny": ("allow", "only"), "only": ("allow",)}.get(label["effect"], ())
            tally["denials turned into permissions"] += rule.effect in lifted
        if wrong and faults:
            click.echo(f"{label['text']}\n    {', '.join(faults)}: {rule.describe() if rule else 'not observable'}")
    for outcome, count in sorted(tally.items()):
        click.echo(f"{count:4} of {len(test['statements'])}  {outcome}")


if __name__ == "__main__":
    main()
