"""From a statement's clauses to its draft."""

import re
from typing import Final

from msgspec import structs

from agent.rules import hours
from agent.rules.directory import ANY, Directory
from agent.rules.drafting import acts, parties
from agent.rules.drafting.clauses import Clause, parse_clause, split_clauses
from agent.rules.drafting.marking import Marked, take_points
from agent.rules.drafting.paraphrases import paraphrase
from agent.rules.drafting.timing import take_hours
from agent.rules.rule import Rule
from agent.rules.scope import Action

MAX_CHARACTERS: Final = 600  # a longer sentence has too many clauses to read safely, and gets a blank draft

# A permission is drafted only from wording that has none of these left unexplained.
_DOUBT: Final = re.compile(
    r"\b(?:no|not|mustnot|never|nor|neither|none|nobody|nothing|hardly|rarely|except\w*|only|unless|other than|cease\w*"
    r"|stop\w*|avoid\w*"
    r"|(?:prohibit|forbid|refus|reject|block|disabl|disallow|restrict|limit|refrain|revok|withdr|prevent|exclu|suspend"
    r"|violat|disciplin|unauthori|unable|illegal|penal|terminat|dismiss|prosecut|result|cause|lead)\w*"
    r"|den(?:y|ie[sd])|ban(?:s|ned)?"
    r"|bar(?:s|red)?)\b"
)
_EVERYONE_ELSE: Final = re.compile(r"\b(?:others?|else)\b")
_BLANK: Final = Rule(hours=None)


def draft(sentence: str, directory: Directory) -> Rule | None:
    """None where the statement concerns nothing on the wire."""
    text, when = take_hours(" ".join(sentence[:MAX_CHARACTERS].split()))
    text, points = take_points(text)
    marked = Marked(text, directory)
    wording = " ; ".join(paraphrase(part) for part in marked.text.split(" ; "))
    texts = split_clauses(wording)
    clauses = [parse_clause(text, marked) for text in texts]
    _complete(clauses)
    seen = [(clause, text) for clause, text in zip(clauses, texts, strict=True) if _is_observable(clause, marked)]
    if not seen:
        return None
    if len(sentence) > MAX_CHARACTERS:
        return _BLANK
    drafts = [_draft(clause, when if "~" in text else hours.ALWAYS, marked) for clause, text in seen]
    rule = min(drafts, key=lambda rule: ("deny", "only", None, "allow").index(rule.effect))
    if rule.effect == "allow" and len(seen) < len(clauses) and _DOUBT.search(" ".join(texts[1:])):
        rule = structs.replace(rule, effect=None)
    return structs.replace(rule, points=points)


def _complete(clauses: list[Clause]) -> None:
    """Later clauses refer back: "but must not write to them", "and no other device may", "and nothing else"."""
    first = clauses[0]
    for clause in clauses[1:]:
        if re.match(r"nothing (?:else|more)", clause.deed):
            first.only_deed = True
        elif _EVERYONE_ELSE.search(clause.actor or clause.deed) and (clause.modal == "mustnot" or not clause.modal):
            first.only_actor = first.only_actor or not re.search(
                "other (?!host|device|system|user|source)", clause.deed
            )
            first.only_deed = not first.only_actor
            clause.deed = ""
        elif not acts.actions_in(clause.deed) and not acts.is_off_the_wire(clause.deed):
            if parties.mentions_resource(clause.deed):
                clause.deed = " ".join([*filter(acts.VOCABULARY.fullmatch, first.deed.split()), clause.deed])
            else:
                clause.deed = first.deed
        elif not parties.mentions_resource(clause.deed):
            clause.deed += "".join(f" {word}" for word in first.deed.split() if not acts.VOCABULARY.fullmatch(word))


def _is_observable(clause: Clause, marked: Marked) -> bool:
    deed = clause.deed
    if not (acts.actions_in(deed) or acts.actions_in(clause.exception)) or acts.is_off_the_wire(deed):
        return False
    if acts.actions_in(deed) == (ANY,) and acts.is_off_the_wire(clause.actor):
        return False
    if parties.mentions_resource(deed) or (clause.modal and acts.is_particular_to_plant(deed)):
        return True
    return "@" in clause.actor + clause.exception and parties.resources_in(deed, marked) is not None


def _draft(clause: Clause, when: str | None, marked: Marked) -> Rule:
    is_denial = clause.modal == "mustnot"
    is_restricted = clause.only_hours or clause.only_deed or clause.condition == "only if"
    everyone = (ANY,) if is_denial or is_restricted else None
    rule = Rule(
        effect="deny" if is_denial else None,
        subjects=parties.subjects_in(clause.actor, marked) if clause.actor else everyone,
        actions=acts.actions_in(clause.deed) or None,
        resources=parties.resources_in(clause.deed, marked),
        hours=None if clause.condition else when,
    )
    if is_denial:
        return _with_exception(rule, clause, marked) if clause.exception else rule
    if clause.modal != "may":
        return rule
    return _denial_of_exception(rule, clause, marked) if clause.exception else _permission(rule, clause)


def _with_exception(denial: Rule, clause: Clause, marked: Marked) -> Rule:
    if clause.excepts_actor:
        if denial.subjects != (ANY,):
            return structs.replace(denial, subjects=None)
        timed = denial.hours != hours.ALWAYS  # the others are denied in these hours alone, which `only` cannot say
        subjects = parties.subjects_in(clause.exception, marked)
        return structs.replace(denial, effect="only", subjects=subjects, hours=None if timed else denial.hours)
    if actions := acts.actions_in(clause.exception):
        return structs.replace(denial, actions=_other_actions(actions))
    return _everywhere_but(denial, parties.resources_in(clause.exception, marked))


def _denial_of_exception(rule: Rule, clause: Clause, marked: Marked) -> Rule:
    """ "Everyone but vendors may" forbids vendors."""
    rule = structs.replace(rule, effect="deny")
    if clause.excepts_actor:
        return structs.replace(rule, subjects=parties.subjects_in(clause.exception, marked))
    if actions := acts.actions_in(clause.exception):
        names_resource = parties.mentions_resource(clause.exception)
        resources = parties.resources_in(clause.exception, marked) if names_resource else rule.resources
        return structs.replace(rule, actions=actions, resources=resources)
    return structs.replace(rule, resources=parties.resources_in(clause.exception, marked))


def _permission(rule: Rule, clause: Clause) -> Rule:
    actor = clause.actor.replace("only", "") if clause.only_actor else clause.actor
    if _DOUBT.search(f"{actor} {clause.deed.replace('only', '')}"):
        return rule
    if clause.only_actor:
        return structs.replace(rule, effect="only")
    if clause.condition == "only if" or (clause.only_deed and clause.condition):
        return structs.replace(rule, effect="deny")
    if clause.only_deed and ("readonly" in clause.deed or clause.only_hours or rule.hours == hours.ALWAYS):
        return _limitation(structs.replace(rule, effect="deny"), clause)
    return structs.replace(rule, effect=None if clause.condition == "unless" else "allow")


def _limitation(denial: Rule, clause: Clause) -> Rule:
    """ "May only": what follows the word is all that is allowed, so the rest is denied."""
    before, _, after = clause.deed.partition("only ")
    is_read_only = "readonly" in clause.deed or (denial.actions == (Action.READ,) and not acts.actions_in(before))
    if is_read_only or denial.resources == (ANY,):
        denial = structs.replace(denial, actions=_other_actions(denial.actions or ()))
        return denial if denial.hours == hours.ALWAYS else structs.replace(denial, hours=None)
    if acts.actions_in(after) not in ((), (ANY,)) and acts.actions_in(before):
        return structs.replace(denial, actions=_other_actions(acts.actions_in(after)))
    return _everywhere_but(structs.replace(denial, resources=(ANY,)), denial.resources)


def _everywhere_but(denial: Rule, allowed: parties.Terms) -> Rule:
    if allowed is None or allowed == (ANY,):
        return structs.replace(denial, resources=None)
    return structs.replace(denial, except_resources=allowed)


def _other_actions(allowed: tuple[str, ...]) -> tuple[str, ...] | None:
    """Blank where a protocol is all that is allowed: which others to deny is the operator's choice."""
    others = tuple(action.value for action in Action if action not in allowed)
    return others if len(others) + len(allowed) == len(Action) else None
