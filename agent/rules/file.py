"""The rule file: TOML that holds rules with the names that they use, so that it works away from the gateway too."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from agent.errors import UserError
from agent.rules import hours
from agent.rules.directory import Directory, format_target, parse_target
from agent.rules.enforcement import RuleSet
from agent.rules.rule import MAX_RULES, Rule, checked
from agent.rules.scope import Prohibition, Target

VERSION: Final = 1
MAX_BYTES: Final = 8 << 20  # the most rules, each with a long quotation

_LISTS: Final = ("subjects", "actions", "resources", "except_resources")


class _Content(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    time_zone: str = ""
    names: dict[str, list[str]] = {}
    rule: list[dict[str, Any]] = []


class RuleFile:
    """Every error names the file, and the rule where there is one."""

    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self._content = self._parse(content)
        self.zone = self._content.time_zone

    def directory(self) -> Directory:
        return Directory((name, self._target(term)) for name, terms in self._content.names.items() for term in terms)

    def rules(self, directory: Directory) -> dict[int, Rule]:
        """By id, which is a rule's position unless it gives one."""
        rules: dict[int, Rule] = {}
        highest = max((entry["id"] for entry in self._content.rule if isinstance(entry.get("id"), int)), default=0)
        for position, entry in enumerate(self._content.rule, 1):
            try:
                rule_id = msgspec.convert(entry.get("id", highest + position), int)
                if rule_id in rules or not 0 < rule_id < 1 << 31:
                    raise UserError("Its id must be a positive number that no other rule has.")
                rules[rule_id] = self._rule(entry, directory)
            except (UserError, msgspec.ValidationError) as error:
                raise UserError(f"{self._name}, rule {position}: {error}") from None
        return rules

    def _parse(self, content: bytes) -> _Content:
        if len(content) > MAX_BYTES:
            raise UserError(f"{self._name} is larger than {MAX_BYTES >> 20} MiB, so it is no rule file.")
        try:
            table = tomllib.loads(content.decode("utf-8-sig"))
            if isinstance(version := table.get("version"), int) and version > VERSION:
                raise UserError(f"{self._name} has format {version}; this dnpwatch reads {VERSION}. Upgrade dnpwatch.")
            parsed = msgspec.convert(table, _Content)
            if parsed.time_zone:
                ZoneInfo(parsed.time_zone)
        except UnicodeDecodeError:
            raise UserError(f"{self._name} is not UTF-8 text. Save it as UTF-8.") from None
        except (ZoneInfoNotFoundError, OSError):
            raise UserError(f"{self._name}: time_zone is not a zone's name, such as America/Chicago.") from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"{self._name} is not a valid rule file: {error}.") from None
        if len(parsed.rule) > MAX_RULES:
            raise UserError(f"{self._name} has more than {MAX_RULES:,} rules. Merge them by using groups.")
        return parsed

    def _rule(self, entry: dict[str, Any], directory: Directory) -> Rule:
        fields = {
            key: [value] if key in _LISTS and isinstance(value, str) else value
            for key, value in entry.items()
            if key != "id"
        }
        if isinstance(effect := fields.get("effect"), str):
            fields["effect"] = effect.strip().lower()
        rule = checked(msgspec.convert(fields, Rule), directory)
        if rule.hours != hours.ALWAYS and not self.zone:
            raise UserError('It has hours, so the file needs a line such as time_zone = "America/Chicago" at its top.')
        return rule

    def _target(self, term: str) -> Target:
        if target := parse_target(term):
            return target
        raise UserError(f"{self._name}: {term[:100]!r} under [names] is not an IP address or subnet.")


def read_prohibitions(path: Path) -> list[Prohibition]:
    with path.open("rb") as stream:
        file = RuleFile(stream.read(MAX_BYTES + 1), str(path))
    directory = file.directory()
    return RuleSet(file.rules(directory), directory, file.zone).prohibitions()


def format_rules(rules: Mapping[int, Rule], directory: Directory, zone: str) -> str:
    lines = ["# Access rules for dnpwatch", f"version = {VERSION}", f"time_zone = {_toml(zone)}", "", "[names]"]
    used = sorted({term for rule in rules.values() for term in rule.terms if not parse_target(term)})
    lines += [f"{_toml(name)} = {_toml(list(map(format_target, directory.targets(name))))}" for name in used]
    for rule_id, rule in rules.items():
        lines += ["", f"# {_toml(rule.describe())[1:-1]}", "[[rule]]", f"id = {rule_id}", *_settings(rule, "")]
    return "\n".join(lines) + "\n"


def _settings(record: msgspec.Struct, prefix: str) -> Iterator[str]:
    for field in msgspec.structs.fields(record):
        value = getattr(record, field.name)
        if isinstance(value, msgspec.Struct):
            yield from _settings(value, f"{field.name}.")
        elif value != field.default:
            yield f"{prefix}{field.name} = {_toml(value)}"


def _toml(value: object) -> str:
    """JSON's numbers, strings and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
