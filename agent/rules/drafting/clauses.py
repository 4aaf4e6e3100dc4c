"""The parts of one paraphrased clause: whether it forbids, who acts, what is done, and what is excepted."""

import re
from dataclasses import dataclass
from typing import Final

from agent.rules.drafting import acts, parties
from agent.rules.drafting.conditions import Condition, take_condition
from agent.rules.drafting.marking import Marked

_MODAL: Final = re.compile(r"(?:^| )(may|mustnot|must|shall)(?: |$)")
_NEXT_CLAUSE: Final = re.compile(
    r" ; (?:however (?:, )?|but |and )?"
    r"| (?:, )?(?:but|yet|though|although|whereas) (?=(?:\S+ ){0,8}?(?:may|mustnot|is|are)\b|not |never |no )"
    r"(?<!nobody but )(?<!anyone but )(?<!none but )(?<!device but )(?<!host but )"
    r"| (?:, )?and (?=may |mustnot |not |never |nothing |no other |nobody )| , (?=not |never )"
    r"| , (?:and|while) (?=(?:\S+ ){1,6}?(?:may|mustnot)\b)"
)
_EXCEPT: Final = re.compile(
    r"(?:^| )(?:[,(] )?(?:except(?: for)?|other than|apart from|besides|aside from|save(?: for)?|but"
    r"|excluding|outside(?: of)?"
    r"|with the exception of|that (?:is|are) not) "
)
_NEGATIVE_START: Final = re.compile(r"^(?:~ )?(?:, )?(?:no|nobody|none|neither|nothing)\b")
_PARTY_END: Final = (
    r"(?= (?:to|into|onto|towards?|against|over|via|through|using|for|may|~|be)\b| ~| on (?!the \S+ (?:net|sub))|$)"
)
_AGENT: Final = re.compile(rf"(?:^| )(only )?by (?!means|{acts.PROTOCOL})(only )?(.+?)( only| alone)?{_PARTY_END}")
_ORIGIN: Final = re.compile(rf"(?:^| )(only )?from (only )?(.+?)( only| alone)?{_PARTY_END}")
_BENEFICIARY: Final = re.compile(rf"(?<=be done) (only )?(?:for|to) (only )?(.+?)( only| alone)?{_PARTY_END}")
_OWNER: Final = re.compile(
    rf"^(?:all |any |the |no )?(?!remote|direct|interactive|us(?:e|ing) |all |any |the |no |only|neither"
    rf"|either|both|un\w+ |in(?:bound|secure))(.+?) (?=(?:remote )?(?:access|{acts.PROTOCOL})\b)"
)


@dataclass
class Clause:
    modal: str = ""  # "may", "mustnot", or another that neither permits nor forbids
    actor: str = ""  # empty where none is named
    deed: str = ""  # the action with its resource
    exception: str = ""
    excepts_actor: bool = False
    only_actor: bool = False
    only_deed: bool = False
    only_hours: bool = False
    condition: Condition = ""


def split_clauses(text: str) -> list[str]:
    """A clause that leaves out its head or its modal gets them from the first."""
    first, *others = _NEXT_CLAUSE.split(text)
    modal = _MODAL.search(first)
    if modal is None and ";" not in text:
        return [text]
    head = first[: modal.start()].removeprefix("only ") if modal else ""
    passive = "be " if modal and first[modal.end() :].startswith("be ") else ""
    clauses = [first]
    for other in others:
        other = re.sub(r"^(?:it|they) ", "", other)
        other = re.sub(r"^(?:not|never) (?:to |be )?", f"mustnot {passive}", other)
        clauses.append(f"{head} {other}" if _MODAL.match(other) else other)
    return clauses


def parse_clause(text: str, marked: Marked) -> Clause:
    text, condition = take_condition(text)
    modal = _MODAL.search(text)
    if modal is None:
        return Clause(deed=text, condition=condition)
    head, tail = text[: modal.start()], text[modal.end() :]
    head, tail = (re.sub(r"^(only )?(?:during )?~ (?:, )?", "", head), re.sub(r"\bonly during ~", "only ~", tail))
    clause = Clause(modal=modal[1], condition=condition, only_hours=bool(re.search(r"only ~|~ only", text + tail)))
    tail = re.sub(r"only ~|~ only", "~", tail)
    if _NEGATIVE_START.match(head):
        clause.modal = "mustnot" if modal[1] != "mustnot" else ""
    head, tail = _settle_voice(head, tail, marked)
    if re.match(r"(?:only )?be\b", tail):
        _parse_passive(clause, head, tail, marked)
    else:
        _parse_active(clause, head, tail, marked)
    if not clause.exception:
        _take_exception(clause, marked)
    clause.deed = parties.without_asides(clause.deed)
    if re.search(r"\b(?:only|readonly)\b", clause.deed):
        clause.only_deed = True
    return clause


def _settle_voice(head: str, tail: str, marked: Marked) -> tuple[str, str]:
    """ "Limited to" and "used to" are followed by a deed where the head is an actor, and otherwise by an actor."""
    if limit := re.match(r"be limited to (.*)", tail):
        if not acts.actions_in(head) and (acts.actions_in(limit[1]) or not parties.is_equipment(head, marked)):
            return head, f"only {limit[1] if acts.actions_in(limit[1]) else 'access ' + limit[1]}"
        if acts.actions_in(limit[1]) or parties.is_equipment(limit[1], marked):
            return head, f"be done only {limit[1]}"
        return head, f"be done only by {limit[1]}"
    if (
        not acts.actions_in(head)
        and (barred := re.match("be done (?:from )?(.*)", tail))
        and acts.actions_in(barred[1])
    ):
        return head, barred[1]
    if not acts.actions_in(head) and (use := re.match(r"(only )?be (?:used|configured) (only )?(?:to|for) (.*)", tail)):
        return head, f"{use[1] or use[2] or ''}{use[3]}"
    return head, tail


def _parse_active(clause: Clause, head: str, tail: str, marked: Marked) -> None:
    clause.only_actor = head.startswith("only ") or head.endswith(" only")
    clause.actor, _, clause.exception = _partition(head)
    if clause.actor == "" and clause.exception:  # "Apart from the master, no device may"
        clause.exception, _, clause.actor = clause.exception.partition(" , ")
        if _NEGATIVE_START.match(clause.actor) and clause.modal == "may":
            clause.modal = "mustnot"
    clause.excepts_actor = bool(clause.exception)
    clause.deed = tail
    origin = _ORIGIN.search(tail)
    takes_from = re.search(
        r"\b(?:read|poll|collect|retriev|download|pull|fetch|gather|obtain|cop|receiv|acquir|quer)", tail
    )
    takes_from = takes_from or re.search(r"\b(?:to or|to and|view\w*|request\w*|transfer\w*) (?:\w+ ){0,3}from", tail)
    if origin and not parties.is_equipment(origin[3], marked) and not takes_from:
        is_only = bool(origin[1] or origin[2] or origin[4] or tail.startswith("only "))
        clause.deed = (tail[: origin.start()] + tail[origin.end() :]).removeprefix("only ")
        if _EXCEPT.search(f"{tail[: origin.start()]} ") and not _partition(f"{tail[: origin.start()]} ")[2]:
            clause.actor, clause.exception, clause.excepts_actor = "anyone", origin[3], True
            clause.deed = _partition(f"{clause.deed} ")[0]
        elif is_only or "@" not in clause.actor:
            clause.actor, _, clause.exception = _partition(origin[3])
            clause.only_actor, clause.excepts_actor = clause.only_actor or is_only, bool(clause.exception)
        else:
            clause.actor += f" in {origin[3]}"


def _parse_passive(clause: Clause, head: str, tail: str, marked: Marked) -> None:
    deed = f"{head} may {tail}"
    main, joint, exception = _partition(deed)
    if re.match(r"(?:by|from) ", exception):
        clause.actor, clause.exception, clause.excepts_actor = "anyone", exception.partition(" ")[2], True
        clause.deed = main
        return
    deed = re.sub(r"(?<=be done )(?:to|for)(?= (?:every|any)(?:one|body))", "by", deed)
    origin, beneficiary = _ORIGIN.search(deed), _BENEFICIARY.search(deed)
    others = [found for found in (origin, beneficiary) if found and not parties.is_equipment(found[3], marked)]
    if agent := _AGENT.search(deed) or next(iter(others), None):
        is_only = bool(agent[1] or agent[2] or agent[4])
        clause.only_actor = is_only or (tail.startswith("only ") and not ("~" in deed or clause.condition))
        clause.actor, joint, clause.exception = _partition(agent[3])
        clause.actor = clause.actor or "anyone" * bool(joint)
        clause.excepts_actor = bool(joint)
        deed = deed[: agent.start()] + deed[agent.end() :]
        deed = deed.replace("may only ", "may ") if clause.only_actor else deed
    elif (owner := _OWNER.match(head)) and not acts.actions_in(owner[1]) and not parties.is_equipment(owner[1], marked):
        clause.actor, deed = owner[1], deed[owner.end() :]
    clause.deed = deed


def _take_exception(clause: Clause, marked: Marked) -> None:
    main, _, exception = _partition(clause.deed)
    exception, _, rest = exception.partition(" may ")
    if exception:
        clause.deed, clause.exception = f"{main} {rest}".strip(), exception
        is_place = re.match("(?:on|at|to|in|those) ", exception) or parties.is_equipment(exception, marked)
        is_open = not clause.actor or "@" not in clause.actor
        clause.excepts_actor = is_open and not is_place and not acts.actions_in(exception)


def _partition(phrase: str) -> tuple[str, str, str]:
    match = _EXCEPT.search(phrase)
    return (phrase[: match.start()], match[0], phrase[match.end() :]) if match else (phrase, "", "")
