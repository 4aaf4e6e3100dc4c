"""The names, roles and groups that a rule may use, and the addresses that each stands for."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import Final

from agent import addresses
from agent.errors import UserError
from agent.rules.scope import Target

ANY: Final = "any"

_ADDRESS: Final = re.compile(r"((?:\d+\.\d+\.|[0-9a-f]*:[0-9a-f]*:)[0-9a-f.:/]*)(?: link (\d{1,5}))?", re.IGNORECASE)
_SPELLINGS: Final = (
    (r"(?<=..)ies$", "y"),
    (r"(?<=ch|sh|ss|.x)es$|(?<=.[^s])s$", ""),
    (r"(?<=..)tre$", "ter"),
    (r"(?<=...)our$", "or"),
    (r"(?<=..[iy])s(?=e|ation)", "z"),
)


class Directory:
    """Letter case, plurals, punctuation and British or American spelling make no difference to a name."""

    def __init__(self, members: Iterable[tuple[str, Target]]) -> None:
        self._spellings: dict[str, str] = {}
        self._targets: dict[str, dict[Target, None]] = {}
        for name, target in members:
            if (key := _key(name)) and key != ANY:
                self._spellings.setdefault(key, name)
                self._targets.setdefault(key, {})[target] = None

    @property
    def names(self) -> list[str]:
        return sorted(self._spellings.values(), key=str.casefold)

    def leading_name(self, words: Iterable[str]) -> tuple[str | None, int]:
        """The longest name that the first words spell, and how many they are."""
        keys = enumerate(accumulate(map(_key, words)), 1)
        return [(None, 0), *((self._spellings[key], count) for count, key in keys if key in self._spellings)][-1]

    def name_of(self, target: Target) -> str | None:
        """A name that stands for this one alone."""
        return next((self._spellings[key] for key, targets in self._targets.items() if [*targets] == [target]), None)

    def targets(self, term: str) -> tuple[Target, ...]:
        """Nothing for a name that is not, or no longer, in the inventory."""
        target = parse_target(term)
        return (target,) if target else tuple(self._targets.get(_key(term), ()))

    def spelling(self, term: str) -> str:
        if term.strip().lower() == ANY:
            return ANY
        if target := parse_target(term):
            return format_target(target)
        if name := self._spellings.get(_key(term)):
            return name
        close = difflib.get_close_matches(_key(term[:100]), self._spellings, n=1)
        remedy = f"Did you mean {self._spellings[close[0]]!r}?" if close else "Add it there, or give its address."
        raise UserError(f"{term[:100]!r} is no name, role or group in the inventory. {remedy}")


def parse_target(term: str) -> Target | None:
    """An address, a subnet or `192.0.2.7 link 4`; None for a name."""
    match = _ADDRESS.fullmatch(term.strip())
    if match is None:
        return None
    return Target(addresses.ip_or_subnet(match[1]), addresses.link_address(int(match[2])) if match[2] else None)


def format_target(target: Target) -> str:
    return target.network if target.address is None else f"{target.network} link {target.address}"


@lru_cache(maxsize=8_192)
def _key(text: str) -> str:
    parts = []
    for word in re.findall(r"\d+|[^\W\d_]+", re.sub(r"['\u2019]s\b", "", text.casefold())):
        for pattern, standard in _SPELLINGS:
            word = re.sub(pattern, standard, word)
        parts.append(f"{word}." if word.isdigit() else word)  # so that RTU 1-1 is not RTU 11
    return "".join(parts)
