"""An access rule as people write it, in the inventory's names. `agent.rules.enforcement` turns it into addresses."""

import re
from collections.abc import Sequence
from typing import Final, Literal

from msgspec import Struct, structs

from agent.errors import UserError
from agent.rules import hours
from agent.rules.directory import ANY, Directory
from agent.rules.scope import Action

MAX_RULES: Final = 2_000  # four times the number at which throughput is measured
MAX_TERMS: Final = 200  # in one field; more devices than that deserve a group
MAX_QUOTE: Final = 3_000  # characters: the longest sentence, with its lead-in
MAX_POINT: Final = 0xFFFF_FFFF

Effect = Literal["allow", "deny", "only"]

# As the survey names them. A misspelt protocol would make a rule that never fires, so no others are accepted.
PROTOCOLS: Final = (
    *("ssh", "telnet", "http", "tls", "ftp", "tftp", "rdp", "vnc", "smb", "snmp", "ntp", "syslog", "mqtt"),
    *("modbus", "iec60870", "s7comm", "ethernetip", "opc-ua", "bacnet", "teamviewer", "anydesk"),
)
ACTIONS: Final = (*(action.value for action in Action), *PROTOCOLS)

_VERBS: Final = {ANY: "access", "write": "write to", "file_transfer": "transfer files with"}
_NEEDED: Final = ("effect", "subjects", "actions", "resources", "points", "hours")


class Source(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The statement that a rule enforces."""

    text: str
    document: str = ""
    page: int | None = None
    heading: str = ""

    @property
    def place(self) -> str:
        """Where a reader finds it."""
        within = f"page {self.page}" if self.page else self.heading and f"section {self.heading}"
        return ", ".join(filter(None, [self.document, within]))


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A field that is None is blank, which only a draft may have."""

    effect: Effect | None = None
    subjects: tuple[str, ...] | None = None
    actions: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    except_resources: tuple[str, ...] = ()
    points: str | None = ANY
    hours: str | None = hours.ALWAYS
    source: Source | None = None

    @property
    def blanks(self) -> list[str]:
        return [field for field in _NEEDED if not getattr(self, field)]

    @property
    def terms(self) -> list[str]:
        return [
            term for term in (*(self.subjects or ()), *(self.resources or ()), *self.except_resources) if term != ANY
        ]

    def describe(self) -> str:
        """Such as "Only master may control any outstation.", with each blank in brackets."""
        who = _listed(["anyone" if term == ANY else term for term in self.subjects or ["[who]"]], "and")
        what = _listed(["any outstation" if term == ANY else term for term in self.resources or ["[what]"]], "or")
        if self.except_resources:
            what += f" except {_listed(self.except_resources, 'and')}"
        if self.points != ANY:
            what = f"points {self.points or '[which]'} of {what}"
        when = "" if self.hours == hours.ALWAYS else f", {self.hours or '[when]'}"
        modal = {"allow": "may", "deny": "must not", "only": "may", None: "[may or must not]"}[self.effect]
        start = (
            f"Only {who} may" if self.effect == "only" else f"{who} {modal}".replace("anyone must not", "nobody may")
        )
        return f"{start[0].upper()}{start[1:]} {_verbs(self.actions or ['[do what to]'])} {what}{when}."


def checked(rule: Rule, directory: Directory) -> Rule:
    """The rule in its standard spelling. Raises `UserError` unless it can be enforced as it stands."""
    if rule.blanks:
        raise UserError(f"The rule's {_listed(rule.blanks, 'and')} must be filled in.")
    if rule.except_resources and rule.effect != "deny":
        raise UserError("Only a deny rule takes exceptions. List the resources that are allowed instead.")
    if rule.source and not rule.source.text.strip():
        raise UserError("The rule's source has no text. Quote the statement, or leave the source out.")
    if rule.source and len(rule.source.text + rule.source.document + rule.source.heading) > MAX_QUOTE:
        raise UserError(f"A rule quotes at most {MAX_QUOTE:,} characters.")
    ranges = point_ranges(rule.points or "")
    rule = structs.replace(
        rule,
        subjects=_distinct([directory.spelling(term) for term in rule.subjects or ()]),
        actions=_distinct([_action(action) for action in rule.actions or ()]),
        resources=_distinct([directory.spelling(term) for term in rule.resources or ()]),
        except_resources=_distinct([directory.spelling(term) for term in rule.except_resources]),
        points=ANY
        if ranges is None
        else ", ".join(f"{low}-{high}" if high > low else f"{low}" for low, high in ranges),
        hours=hours.spelling(rule.hours or ""),
    )
    if ANY in rule.except_resources:
        raise UserError("A rule that excepts every resource covers nothing. Name the exceptions, or leave them empty.")
    if ranges and rule.actions != (Action.CONTROL,):
        raise UserError("Only controls name points. Set the action to control alone, or the points to any.")
    return rule


def point_ranges(text: str) -> tuple[tuple[int, int], ...] | None:
    """None for any point."""
    if text.strip().lower() == ANY:
        return None
    ranges = []
    for part in text.split(",", MAX_TERMS):
        match = re.fullmatch(r"\s*(\d{1,10})\s*(?:[-\u2013]\s*(\d{1,10})\s*)?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= MAX_POINT:
            raise UserError(f"{part.strip()[:40]!r} is not a point or a range. Write points as 0-15, 20, or as any.")
        ranges.append((int(match[1]), int(match[2] or match[1])))
    return tuple(ranges)


def _verbs(actions: Sequence[str]) -> str:
    verbs = [_VERBS.get(action, action) for action in actions if action not in PROTOCOLS]
    protocols = [action.upper() for action in actions if action in PROTOCOLS]
    return _listed([*verbs, f"use {_listed(protocols, 'or')} with"] if protocols else verbs, "or")


def _action(text: str) -> str:
    action = "_".join(text.lower().split()).replace("file-", "file_")
    if action != ANY and action not in ACTIONS:
        raise UserError(f"{text[:40]!r} is not an action. Choose from {', '.join(ACTIONS)} or any.")
    return action


def _distinct(terms: list[str]) -> tuple[str, ...]:
    if len(terms) > MAX_TERMS:
        raise UserError(f"A rule lists at most {MAX_TERMS} devices in a field. Give them a group in the inventory.")
    return (ANY,) if ANY in terms else tuple(dict.fromkeys(terms))


def _listed(words: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]
