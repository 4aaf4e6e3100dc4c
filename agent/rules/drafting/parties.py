"""Who acts, and on what: the inventory's names in a phrase, or a blank where any party is not among them."""

import re
from itertools import pairwise
from typing import Final

from agent.rules.directory import ANY, format_target
from agent.rules.drafting import acts
from agent.rules.drafting.marking import Marked

Terms = tuple[str, ...] | None


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_EQUIPMENT: Final = re.compile(
    r"\b(?:outstations?|rtus?|ieds?|plcs?|relays?|breakers?|switches|switchgear|reclosers?|disconnect(?:or)?s?|devices?"
    r"|equipment|controllers?|setpoints?|points?|outputs?|units?|assets?|valves?|pumps?|meters?|regulators?|banks?"
    r"|changers?|isolators?|substations?|plant|apparatus)\b",
    re.IGNORECASE,
)
_LINKS: Final = _words("and or nor , ( ) as well both either neither plus")
_DETERMINERS: Final = _words("the a an any all every each no none of its their our only such named called e g i")
_PLACES: Final = _words("at in on of within inside from behind belonging located to with")
_EVERYONE: Final = _words(
    "none anyone anybody everyone everybody nobody nothing anything one you user users person"
    " persons people staff personnel"
    " device devices host hosts system systems machine machines computer computers equipment source sources party"
    " employee employees individual individuals else other others node nodes client clients whatsoever anywhere"
)
_KINDS: Final = _words(
    "server servers station stations network networks subnet subnets address addresses ip range group role segment lan"
    " vlan zone site team members scada dnp3 dnp authorised authorized approved designated two both itself"
)
_DATA: Final = _words(
    "data values value status statuses telemetry measurements readings events event records logs alarms information"
    " counters inputs input state states position positions operations operation actions action functions function"
    " rights privileges permissions protocol protocols service services interface interfaces port ports purposes use"
    " kind type form means way ability capability changes transfers activity activities work date scans attempts"
    " right permission authority ability"
)
_HARMLESS: Final = _words(
    "be done do does have has is are that which it them these those this so may mustnot must shall not ~ into onto over"
    " via through using used against for by up out off back across between towards toward than but anywhere there"
    " issue issues issued issuing make makes made making perform performed performing initiate initiated initiating"
    " establish established establishing execute executed run running carry carried start started attempt request"
    " collect collected collecting collection retrieve gather acquire obtain receive accept"
    " accepted open opened limited"
    " field remote terminal circuit protection protective distribution intelligent electronic capacitor tap voltage"
    " analog analogue binary digital cold warm direct select new full interactive inbound outbound unencrypted plain"
    " operational connected monitored individual whatever same given company utility ot need needs manage managed"
    " log take browse management administer administration control operation switch supervisory"
    " enabled built embedded local"
)
_ASIDE: Final = re.compile(
    r"(?: ,| \()? (?:including|such as|for example|because|since|so that|so as|in order|as (?:part"
    r"|required|needed|it|they)"
    r"|to (?:ensure|prevent|protect|support|keep|avoid|reduce|maintain|allow|enable|restore|diagnose|perform|carry)"
    r"|for (?!@|the @|any|all)|, which|in accordance|in line|according)\b[^)]*\)?"
)


def is_equipment(phrase: str, marked: Marked) -> bool:
    """Whether it names something that is acted on, going by words such as RTU and relay."""
    names = " ".join(marked.term(word) or word for word in phrase.split())
    return any(found.lower() not in _EVERYONE for found in _EQUIPMENT.findall(names))


def mentions_resource(phrase: str) -> bool:
    return "@" in phrase or _EQUIPMENT.search(phrase) is not None


def without_asides(phrase: str) -> str:
    """Examples and purposes name neither an action nor a party."""
    return _ASIDE.sub("", phrase)


def subjects_in(phrase: str, marked: Marked) -> Terms:
    words = _without_glosses(without_asides(phrase), marked).replace("~", "").split()
    if not any(map(marked.term, words)):
        is_everyone = set(words) & _EVERYONE and set(words) <= _EVERYONE | _DETERMINERS | _LINKS
        return (ANY,) if is_everyone else None
    for party in re.split(r" (?:and|or|nor|,) ", " ".join(words)):
        if "@" not in party and not set(party.split()) <= _LINKS | _DETERMINERS:
            return None
    known = _LINKS | _DETERMINERS | _PLACES | _EVERYONE | _KINDS
    return _named(words, marked) if all(marked.term(word) or word in known for word in words) else None


def resources_in(phrase: str, marked: Marked) -> Terms:
    phrase = re.sub(rf"\b(?:{acts.PROTOCOL})\b", "protocol", _without_glosses(phrase, marked))
    words = phrase.split()
    for index, word in enumerate(words):
        is_verb = index == 0 and len(words) > 1 and words[1] in _DETERMINERS
        if not (is_verb or _is_known(word, marked) or _describes_data(words[index:], marked)):
            return None
    if re.search(r"\b(?:this|that|these|those|said) (?:@|relay|rtu|outstation|device|breaker)", phrase):
        return None
    named = _named(words, marked)
    names_everything = re.search(
        rf"@\d+ (?:or|and|,) (?:any |other |field )*{_EQUIPMENT.pattern}(?! \w+ (?:the )?@)", phrase
    )
    names_everything = names_everything or re.search(rf"{_EQUIPMENT.pattern} (?:or|and|,) (?:\w+ ){{0,2}}@\d+$", phrase)
    return (ANY,) if named == () or names_everything else named


def _without_glosses(phrase: str, marked: Marked) -> str:
    """An address or a name in brackets says exactly which one is meant."""
    phrase = re.sub(r"(?:\b(?!to |from |on |by )\w+ |@\d+ ){1,2}\( (@\d+(?: (?:,|and|or) @\d+)*) \)", _gloss, phrase)
    for match in re.finditer(r"(?:\b(?!to |from |on |by |and |or )[a-z]+ ){1,3}(@\d+)", phrase):
        if (marked.term(match[1]) or "")[0].isdigit() and re.search(r"(?:network|subnet|host|lan) (?:at )?@", match[0]):
            phrase = phrase.replace(match[0], match[1])
    return phrase


def _gloss(match: re.Match[str]) -> str:
    kept = [word for word in match[0].partition("(")[0].split() if acts.VOCABULARY.fullmatch(word)]
    return " ".join([*kept, match[1]])


def _is_known(word: str, marked: Marked) -> bool:
    if marked.term(word) or _EQUIPMENT.fullmatch(word) or acts.VOCABULARY.fullmatch(word):
        return True
    groups = (_LINKS, _DETERMINERS, _PLACES, _DATA, _HARMLESS, _KINDS - {"server", "servers"}, _EVERYONE)
    return any(word in group for group in groups) or (word.endswith("ly") and word not in marked.proper)


def _describes_data(words: list[str], marked: Marked) -> bool:
    """As "disturbance" does in "disturbance records"."""
    for word in words[:4]:
        if word in _DATA or acts.VOCABULARY.fullmatch(word):
            return True
        if word in marked.proper or (_is_known(word, marked) and word not in ("and", "or")):
            return False
    return False


def _named(words: list[str], marked: Marked) -> Terms:
    """Names joined by "and" add up. Otherwise one narrows the other, as in "the relays at Hilltop"."""
    positions = [index for index, word in enumerate(words) if marked.term(word)]
    parties = [[marked.term(words[index]) or ""] for index in positions[:1]]
    for earlier, later in pairwise(positions):
        if set(words[earlier:later]) & {"and", "or", "nor", ",", "well"}:
            parties.append([])
        parties[-1].append(marked.term(words[later]) or "")
    if len(parties) > 1 and any(len(party) > 1 for party in parties):
        if all(len(party) == 1 for party in parties[1:]):  # the relays at Hilltop and Riverside
            parties[1:] = [[*parties[0][:-1], *party] for party in parties[1:]]
        elif all(len(party) == 1 for party in parties[:-1]):  # the RTUs and relays at Hilltop
            parties[:-1] = [[*party, *parties[-1][1:]] for party in parties[:-1]]
    narrowed = [_narrowed(party, marked) for party in parties]
    return tuple(dict.fromkeys(term for terms in narrowed for term in terms)) if all(narrowed) else None


def _narrowed(terms: list[str], marked: Marked) -> list[str]:
    members = [set(marked.directory.targets(term)) for term in terms]
    shared = set.intersection(*members)
    whole = [term for term, targets in zip(terms, members, strict=True) if targets == shared]
    return whole[-1:] or sorted(marked.directory.name_of(target) or format_target(target) for target in shared)
