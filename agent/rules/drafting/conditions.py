"""Conditions that the wire cannot show: approvals, permits, emergencies."""

import re
from typing import Final, Literal

_START: Final = re.compile(
    r"(?:^|(?<= ))(?P<even>even |regardless |whether |including )?(?P<only>only )?(?:"
    r"(?P<unless>unless|until|without|except (?:when|where|if|with|during|under|as|after|while|for \w+ing"
    r"|in an?|in emerg\w+))"
    r"|if|when(?:ever)?|while|once|after|before|during(?! ~)|provided|subject to|(?:as|so) long as"
    r"|on condition|upon|where"
    r"|(?<!the )following|on request|in (?:an? |the )?(?:\w+ )?(?:emergenc\w+|event of|case of|presence|outage)"
    r"|under(?! (?:this|any))"
    r"|(?:with|using|against|on) (?:\S+ ){0,5}?(?:approval|permission|permit|authori[sz]ation|consent|order|ticket|mfa"
    r"|factor|authentication|supervision|escort|agreement|present|instruction|notice|request)s?"
    r"|(?<=only )for (?!@|the @)|(?(even)\w+|(?!)))\b"
)
_MODAL: Final = re.compile(r" (?:may|mustnot|must|shall)\b")
_FORBIDS: Final = re.compile(r"\b(?:mustnot|never|no)\b")
_END: Final = re.compile(r" ;| only (?:by|from) |$")

Condition = Literal["", "if", "only if", "unless"]


def take_condition(clause: str) -> tuple[str, Condition]:
    """The clause without its conditions, and the strongest kind that it had."""
    kind: Condition = ""
    while match := _START.search(clause):
        before, after = clause[: match.start()], clause[match.end() :]
        stop = _END.search(after)
        if not before or before.endswith(", "):
            stop = re.search(" ,", after) or stop
        if before and not _MODAL.search(f" {before}"):
            stop = _MODAL.search(after) or stop
        if not before and "," not in after and (modal := _MODAL.search(after)):
            stop = re.search(r" (?:the |only )*@\d+", after[: modal.start()]) or modal
        end = stop.start() if stop else 0
        clause = f"{before.rstrip(' ,')} {after[end:].lstrip(' ,')}".strip()
        if not match["even"] and kind in ("", "if"):
            is_negative = match["unless"] or (not match["only"] and _FORBIDS.search(after[:end]))
            kind = "unless" if is_negative else "only if" if match["only"] else "if"
    return clause, kind
