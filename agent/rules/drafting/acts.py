"""The actions that a phrase names, and whether a tap could see them."""

import re
from typing import Final

from agent.rules.directory import ANY
from agent.rules.scope import Action

_CHANGE: Final = (
    r"(?:chang|modif|alter|edit|adjust|amend|updat|appl[yi]|push|tamper|overwrit)\w*|set(?! up)|setting(?= (?:the|a))"
)
_MOVE: Final = (
    r"(?:transfer|upload|download|cop[yi]|load|push|pull|retriev|fetch|install|updat|upgrad|flash|send|delet)\w*|sent"
)
_NOT_A_PLACE: Final = r"(?! (?:cent|room|network|system|house|building|cabinet|panel|lan|engineer|zone|list|station))"


def _both(verbs: str, nouns: str) -> str:
    return rf"^(?=.*\b(?:{verbs})\b).*\b(?:{nouns})"


_PROTOCOLS: Final = {
    "ssh": r"ssh|secure shell|sftp|scp",
    "telnet": r"telnet\w*",
    "http": r"http|web(?: based)?(?: \w+)? (?:interfaces?|pages?|servers?|consoles?|ui)|web (?:access|browsers?)",
    "tls": r"https",
    "ftp": r"ftp|file transfer protocol",
    "rdp": r"rdp|remote desktops?",
    "smb": r"smb\w*|windows file shar\w+",
    "snmp": r"snmp\w*",
    "modbus": r"modbus(?: tcp)?",
    **{name: name for name in ("tftp", "vnc", "mqtt", "bacnet", "teamviewer", "anydesk")},
}
PROTOCOL: Final = "|".join(_PROTOCOLS.values())
_FILES: Final = r"files?|firmware|software|images?"
_SETTINGS: Final = r"settings|setting(?! the| an?\b)|configurations?|parameters?|logic"
_CLOCK: Final = r"clocks?|time"
_DNP3: Final[dict[str, str]] = {
    Action.READ: r"read(?:s|ing|only)?|poll\w*|view\w*|monitor\w*|quer(?:y|ie)\w*|interrogat\w+|"
    + _both(r"(?:collect|retriev|gather|acquir|obtain|request|receiv)\w*", r"data|telemetry|values|status|events?")
    + "|"
    + _both(r"(?:collect|retriev|gather|acquir|obtain)\w*", r"measurements|readings"),
    Action.CONTROL: rf"operat(?:e|es|ed|ing(?! system)|ion(?= of))|trip\w*"
    rf"|(?<!access )(?<!security )(?<!change )control(?:s|led|ling)?\b{_NOT_A_PLACE}"
    r"|(?:re)?clos(?:e|es|ed|ing|ure)|open(?:s|ed|ing)?|switch(?:ed|ing)|(?<!the )(?<!any )(?<!\ba )switch"
    r"|(?:de ?)?energi[sz]\w+|actuat(?:e|ed|ing|ion)|(?:raise|lower)|(?:breaker|switch|remote) operations?|"
    + _both(rf"{_CHANGE}|send\w*|sent|issu\w+", "setpoints?"),
    Action.WRITE: r"writ(?:e|es|ing|ten)(?! down)|" + _both(rf"{_CHANGE}|sync\w*", _CLOCK),
    Action.RESTART: r"restart\w*|reboot\w*|reset\w*",
    Action.FILE_TRANSFER: r"(?:up|down)load\w*|" + _both(_MOVE, _FILES),
    Action.CONFIGURE: r"(?:re)?configur(?:e|es|ed|ing)|reconfiguration|(?:re)?program(?:med|ming)|reprogram|"
    + _both(_CHANGE, rf"(?:{_SETTINGS})\b(?! files?)"),
}
# These name an action only where nothing else does: "restart commands" are restarts.
_WEAK: Final = {
    Action.CONTROL: r"command(?:s|ed|ing)?",
    Action.CONFIGURE: r"configuration|(?:make|made|making) (?:any )?changes",
    ANY: r"access\w*|connect\w*|communicat\w+|reach\w*|talk\w*|sessions?|traffic|log(?:s|ged|ging)? ?(?:in|on)(?:to|s)?"
    r"|contact\w*|interact\w*|requests?|messages?|packets?|dnp3?|anything",
}
_OPENS_LINK: Final = re.compile(r"\bopen\w*(?=.*\b(?:sessions?|connections?)\b)|(?<=sessions )(?:\w+ )*opened")
_MEANS: Final = re.compile(
    rf"\b(?:over|via|using|through|by|with|from|on) (?:\S+ ){{0,3}}(?:{PROTOCOL})\b"
    rf"|\b(?:{PROTOCOL}) (?:quer|poll|read|write|command|upload|download|transfer)"
    rf"|\b(?:{PROTOCOL}) (?:\w+ ){{0,3}}(?:to|for) (?!the|any|an?\b|@)"
)
_OFF_THE_WIRE: Final = re.compile(
    r"\b(?:doors?|gates?|locks?|keys?|badges?|cards?|fenc\w+|escort\w*|unescorted|enter\w*|entry|physical\w*|premises"
    r"|rooms?|buildings?|houses?|yards?|cabinets?|enclosures?|cages?|vehicles?|cctv|cameras?|footage|photo\w*"
    r"|passwords?|passphrases?|pins?|credentials?|accounts?|tokens?|certificates?|training|usb|removable|media"
    r"|e ?mails?|mail|paper|print\w*|documents?|drawings?|diagrams?|reports?|contracts?|payroll"
    r"|personnel (?:file|record)s?"
    r"|hr|customer|billing|internet|websites?|cloud|phones?|wi ?fi|visitor logs?|audit (?:logs?|trails?)|backups|tapes?"
    r"|(?:approv|grant|review|revok|authori[sz])(?:e|es|ing)? (?:\w+ )?access|switching (?:permits?|orders?|plans?)"
    r"|manually|by hand|front panel)\b"
)
_PLANT_CUES: Final = re.compile(
    rf"\b(?:{PROTOCOL}|poll\w*|trip\w*|controls|commands?|firmware|setpoints?|telemetry|dnp3?|remote\w*|switching"
    r"|network|points|restart\w*|reboot\w*|(?:protection|relay) settings|alarms|(?:event|fault|disturbance) records)\b"
)

# Words that say what is done, and so name no resource.
VOCABULARY: Final = re.compile(
    "|".join([PROTOCOL, _CHANGE, _MOVE, _FILES, _SETTINGS, _CLOCK, *_WEAK.values(), *_DNP3.values(), r"sync\w*"])
)


def _found(patterns: dict[str, str], phrase: str) -> list[str]:
    return [str(name) for name, pattern in patterns.items() if re.search(rf"(?:^|(?<= ))(?:{pattern})\b", phrase)]


def actions_in(phrase: str) -> tuple[str, ...]:
    protocols = _found(_PROTOCOLS, phrase)
    if protocols and _MEANS.search(phrase):
        return tuple(protocols)
    rest = _OPENS_LINK.sub("", re.sub(rf"\b(?:{PROTOCOL})\b", "", phrase))
    return tuple(_found(_DNP3, rest) + protocols or _found(_WEAK, rest)[:1])


def is_off_the_wire(phrase: str) -> bool:
    return not _found(_PROTOCOLS, phrase) and _OFF_THE_WIRE.search(phrase) is not None


def is_particular_to_plant(phrase: str) -> bool:
    """Whether the wording could only be about outstations, unlike "view", "open" or "access"."""
    return _PLANT_CUES.search(phrase) is not None
