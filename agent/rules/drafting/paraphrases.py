"""The ways in which policies permit and forbid, each rewritten to "HEAD may TAIL" or "HEAD mustnot TAIL".

Where the act is the head ("Telnet is prohibited"), the tail starts with "be".
"""

import re
from typing import Final

_BE: Final = r"(?:is|are|remains?|(?:must|shall|should|will|may|can|is to|are to) (?:be|remain))"
_NOT_BE: Final = r"(?:(?:is|are) (?:not|never|no longer)|mustnot be)"
_ALLOWED: Final = r"(?:permitted|allowed|authori[sz]ed|entitled|cleared|approved|able|free|permissible|acceptable)"
_FORBIDDEN: Final = (
    r"(?:prohibited|forbidden|barred|banned|disallowed|denied|blocked|disabled|prevented|precluded|excluded|refused"
    r"|rejected|unauthori[sz]ed|unacceptable|off limits|turned off|switched off|a (?:\w+ )?(?:violation|breach)[^,;]*)"
)
_LIMITED: Final = r"(?:restricted|limited|reserved|confined)"
_RIGHT: Final = r"(?:permission|authority|authori[sz]ation|rights?|privileges?|ability)"
_HAS: Final = r"(?:has|have|holds?|gets?|(?:must|shall|will|may|should) have|" + _BE + " (?:granted|given))"
_LEAVE: Final = r"(?:approval|authori[sz]ation|permission|permit|consent|order|ticket|request|authentication|mfa|sign)"
_ENFORCER: Final = r"^(?:\S+ ){1,4}?(?:(?:must|shall|will) )?"
_NOUN: Final = r"(?:the|any\w*|an?|all|every\w*|@\d+)\b"
_DEED: Final = r"(?!engineering|operating system)\w+ing\b"

_REWRITES: Final = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:strictly|expressly|explicitly|absolutely|hereby|also|ever|always|therefore|generally) ", ""),
        (r"\b(?:solely|exclusively)\b", "only"),
        (r"\b(?:(?:do|perform) )?(?:(?:any|all|each) of )?the following(?: \w+)? : ", ""),
        (r"^(only )?the following(?: \w+)? ((?:may|must|shall|can|are \w+(?: \w+)? (?:to|from))\b.*) : (.*)",
         r"\1\3 \2"),
        (r"^(?:(?:prohibited|forbidden) \w+ (?:include|are)|deny|block|prohibit|disable) (?:: )?(.*)",
         r"\1 is prohibited"),
        (r"\b(?:lacks? (?:the )?\w+|(?:is|are) unable) to\b", "must not"),
        (r"^[^:]*\b(?:prohibited|forbidden|not (?:allowed|permitted))\b[^:]* : (.*)", r"\1 is prohibited"),
        (r"^[^:]*\b(?:following|below)\b[^:]*\b(?:allowed|permitted) : (.*)", r"\1 is permitted"),
        (r"^(?:(?!may|must|shall|not|no\b|only)\w+ ){1,3}: ", ""),
        (r" :", ""),
        (r"^(?:however|(?:for|to|as|per|because|by|in (?:order|addition|accordance|line|general))(?! which)[^,@~]*) , ",
         ""),
        (r"^(?:at|on|in|within|for) ((?:the )?@\d+(?: substation)?) , (.*)", r"\2 at \1"),
        (r"^(?:although|though|while|whilst) (.*\b(?:may|can|is|are)\b.*?) , ", r"\1 but "),
        (r"(?<!~) between (.*?@\d+.*?) and ", r" from \1 to "),
        (r"^(?:under no \w+|at no \w+|in no \w+|on no account) (?:is|are) (.*?) (?:\w+ed )?to ", r"\1 mustnot "),
        (r"\b(?:must|shall|may|can|will) do nothing\b", "mustnot do anything"),
        (r" shall be the only \w+ from which (.*) (?:is|are|may be) \w+$", r" alone may \1"),
        (r"^(?:under no \w+|at no \w+|in no \w+|on no account|never) (?:, )?(?:may|shall|should|must|can|will) "
         r"(.*?(?:@\d+|s|one|body|staff|personnel|host|device|laptop|contractor|vendor|user)) (?!@|or |and )",
         r"\1 mustnot "),
        (r"\b(?:must|shall|should|may|can|will|is|are) (?:, )?(?:under no \w+|at no time|in no \w+)(?: ,)?", "mustnot"),
        (r"\b(?:must|shall|should|may|can|will) (?:not|never|no longer|neither|refrain from|avoid)\b", "mustnot"),
        (r"\b(?:is|are) (?:not|never) to\b|\b(?:does|do) not\b(?! have)|^never\b|(?<!is )(?<!are )(?<!but )\bnever\b",
         "mustnot"),
        (r"^mustnot (?:allow|permit|let) (.*?) to ", r"\1 mustnot "),
        (r"^((?:~ (?:, )?)?)mustnot ", r"\1anyone mustnot "),
        (rf"^it (?:{_BE} {_FORBIDDEN}|{_NOT_BE} {_ALLOWED}) for (.*?) to ", r"\1 mustnot "),
        (rf"^it (?:{_BE} {_FORBIDDEN}|{_NOT_BE} {_ALLOWED}) to ", "anyone mustnot "),
        (rf"^it {_BE} {_ALLOWED} for (.*?) to ", r"\1 may "),
        (rf"^there (?:{_BE} no|mustnot be) (.*)", r"\1 is prohibited"),
        (rf"{_ENFORCER}(?:prohibit|forbid|bar|prevent)s? (.*?) (?:from|to)(?= {_DEED})", r"\1 mustnot"),
        (r"^(?:this|the) (?:policy|standard|company|utility) (?:permit|allow|authori[sz]e)s? (.*?) to ", r"\1 may "),
        (r"^(.*?) (?:must |shall |will |may )?(only )?(?:accept|obey|honou?r)s? (.*?) (only )?from ",
         r"\3 on \1 may be done only by "),
        (r"^(.*?) mustnot (?:accept|obey|honou?r)s? (.*?) from ", r"\2 on \1 mustnot be done by "),
        (r" mustnot (may be done) only by ", r" mustnot be done by "),
        (r"^(.*?) (?:must |shall |will )(?:reject|refuse|ignore) (.*?) from ", r"\2 on \1 mustnot be done by "),
        (rf"{_ENFORCER}(?:prohibits?|forbids?|bans|blocks?|deny|denies) (.*)", r"\1 is prohibited"),
        (rf"^(.*?) {_BE} the (?:only|sole) (?:\S+ ){{1,4}}?(?:{_ALLOWED} to|(?:that|which|who) (?:may|can)"
         rf"|(?:that|which|who) {_BE} {_ALLOWED} to|with (?:the )?{_RIGHT} to|(?:source )?of) ", r"only \1 may "),
        (rf"^the (?:only|sole) (?:\S+ ){{1,4}}?(?:{_ALLOWED} to|(?:that|which) may) (.*) (?:is|are) (.*)",
         r"only \2 may \1"),
        (rf"^(.*?) {_HAS} (?:the )?(?:sole|exclusive) (?:{_RIGHT} (?:to|for|over) )?", r"only \1 may "),
        (r"^(.*?) (?:alone|(?:, )?and "
         r"(?:nobody else|no other \w+|only \S+(?: \S+)?)(?: ,)?) (may|can|is|are|has|shall) ",
         r"only \1 \2 "),
        (rf"\b{_BE} the (?:sole|exclusive) \w+ of\b", "may be done only by"),
        (rf"^(?:the )?{_RIGHT} to (.*?) (?:rests|lies|belongs|{_BE} (?:granted|given|held)) (only )?(?:with|to|by) ",
         r"\1 may be done \2by "),
        (rf"\b(?:{_HAS} no|(?:does|do) not have(?: the)?|mustnot (?:have|be granted|be given)(?: the)?) {_RIGHT} to\b",
         "mustnot"),
        (rf"\b{_HAS} (?:the )?{_RIGHT} to\b", "may"),
        (rf"\b(?:{_HAS} no|(?:does|do) not have|mustnot be (?:granted|given)|{_NOT_BE} granted)\b(?! to)",
         "mustnot have"),
        (rf"\b{_BE} (?:denied|refused)(?= (?:\S+ ){{0,3}}(?:access|{_RIGHT}))", "mustnot have"),
        (rf"\b{_BE} (?:granted|given) (only )?to\b", r"may be done \1by"),
        (rf"\b(?:{_HAS}|{_BE} {_ALLOWED})(?= (?:only )?(?:\S+ ){{0,3}}(?:access|{_RIGHT})\b)(?! (?:only )?to )",
         "may have"),
        (rf"\b{_NOT_BE} {_ALLOWED} to(?! {_NOUN})", "mustnot"),
        (rf"\b{_BE} (only )?{_ALLOWED} (only )?to(?! {_NOUN})", r"may \1\2"),
        (rf"\b{_BE} (?:{_FORBIDDEN}|restricted) (?:from(?= {_DEED})|to(?! {_NOUN}))(?<!restricted to)",
         "mustnot"),
        (rf"\b(?:{_NOT_BE} (?:{_ALLOWED}|enabled)|{_BE} {_FORBIDDEN})\b", "mustnot be done"),
        (rf"\b{_BE} (only )?(?:{_ALLOWED}|available)\b(?<!must be approved)(?<!shall be approved)", r"may \1be done"),
        (rf"\b{_BE} {_LIMITED} (?:only )?(?:to|for) (?=~|(?:an? |the )?(?:emergenc|outage))",
         "may be done only during "),
        (rf"\b{_BE} {_LIMITED} (?:only )?(?:to|for)\b", "may be limited to"),
        (rf"\b{_BE} readonly\b", "may be limited to readonly"),
        (rf"\b(?:requires?|needs?) (?:\S+ ){{0,4}}{_LEAVE} (?:\S+ ){{0,6}}?(?:to|before)(?! (?:the|an?)\b) (.*)",
         r"mustnot \1 without leave"),
        (rf"\b(?:must|shall) (?:obtain|have|get|seek|hold) (?:\S+ ){{0,4}}{_LEAVE} .*?\b(?:before|prior to) (.*)",
         r"mustnot \1 without leave"),
        (rf"\b(?:requires?|needs?) (?:\S+ ){{0,4}}{_LEAVE}\b.*|\b(?:must|shall) be approved\b.*",
         "mustnot be done without leave"),
        (r"\b(?:must|shall|may|can|should) (?:only )?(?:originate|come) (?:only )?(?:from|at)\b",
         "may be done only by"),
        (r"\b(mustnot|may) (?:originate|come) (?:from|at)\b", r"\1 be done by"),
        (r"\b(mustnot|may|must|shall) (only )?(?:take place|occur|happen)\b", r"\1 \2be done"),
        (r"\b(?:must|shall) be (issued|sent|made|performed|initiated|carried out) (?=from )", r"may be \1 only "),
        (r"\b(?:must|shall|should|will|is to|are to)\b(?=.*\bonly\b)|\b(?:can|could)\b", "may"),
        (r"^((?:only|no|nobody|none|neither|nothing)\b.*?) (?:must|shall|should|will|is to|are to)\b", r"\1 may"),
        (r"\b(?:is|are) (only )?(?=\w+(?:ed|en|ent|ade|one) (?:only )?(?:by|from))(?=.*\bonly\b|(?<=only ))",
         r"may \1be "),
        (r"\bbe connected\b", "connect"),
        (r"\b(?:, )?but only\b(?!.*\bmay\b)", "only"),
        (r"  +", " "),
    )
)  # fmt: skip


def paraphrase(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text
