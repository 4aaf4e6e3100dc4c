"""Cues in English wording that show where a sentence, a list item or a heading starts and ends."""

import re

MARKER = re.compile(
    r"""(?: (?P<bullet> [•◦▪▫■□●○‣·∙➢➤►✓✔❖☐\uf000-\uf8ff]\s* | [-*+\u2013—o]\s+ )
          | (?P<bracket> (?: \(? (?:\d{1,3}|[a-zA-Z]|[ivx]{2,5}) \) )+ (?:\s+|$) )
          | (?P<number> [A-Z]{0,2}\d{1,3} (?:\.\d{1,3})* \. (?:\s+|$|(?=[A-Z][A-Za-z ]))
                      | [A-Z]{0,2}\d{1,3} (?:\.\d{1,3}){1,5} (?:\s+(?=[A-Z“"(])|$) )
          | (?P<letter> (?:[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5}) \. (?:\s+|$) ) )""",
    re.VERBOSE,
)
_STOP = re.compile(r"[.!?][\"'”\u2019)\]]*$")
_PAUSE = re.compile(r"(?:[:;—]|[;,] (?:and|or|and/or))$")
_DANGLING = re.compile(
    r"(?:,|\b(?:a|an|the|of|to|from|for|by|with|without|in|on|at|as|and|or|nor|that|which|who|is|are|be|not|never|no"
    r"|only|any|all|each|its|their|may|must|shall|should|will|can|cannot|if|unless|when|except|than|through|under))$"
)
_LEADER = re.compile(r"(?:[.·…] ?){4}\s*[\divx]{1,4}$")
_FINITE_VERB = re.compile(r"\b(?:may|must|shall|should|will|can|cannot|is|are|has|have|do|does)\b", re.IGNORECASE)
_SUBORDINATE = re.compile(r" (?:that|which|unless|whose) (?!.*\b(?:must|shall|may)\b)")
_MODAL = re.compile(
    r"\b(?:may|must|shall|cannot|(?:is|are) (?:not )?(?:prohibited|forbidden|allowed))\b", re.IGNORECASE
)
_MAX_TITLE_WORDS = 14


def has_stop(text: str) -> bool:
    return _STOP.search(text[-8:]) is not None


def has_pause(text: str) -> bool:
    """Whether it ends as a lead-in or a list item does."""
    return _PAUSE.search(text[-10:]) is not None


def is_closed(text: str) -> bool:
    return has_stop(text) or has_pause(text)


def is_contents_entry(text: str) -> bool:
    return _LEADER.search(text[-16:]) is not None


def dangles(text: str) -> bool:
    """Whether it ends with a word that cannot end a sentence."""
    return _DANGLING.search(text[-12:]) is not None


def has_finite_verb(text: str) -> bool:
    """Whether its main clause has one, as far as auxiliaries show."""
    return _FINITE_VERB.search(_SUBORDINATE.split(text, 1)[0]) is not None


def could_be_title(text: str) -> bool:
    """Short, and not itself a rule: a statement set in large type is still a statement."""
    return len(text.split()) <= _MAX_TITLE_WORDS and not _MODAL.search(text)


def is_marker(word: str) -> bool:
    return MARKER.fullmatch(word) is not None or MARKER.fullmatch(f"{word} ") is not None


def without_marker(text: str) -> str:
    start = 0
    while marker := MARKER.match(text, start):
        start = marker.end()
    return text[start:]
