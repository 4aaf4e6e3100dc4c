"""Traffic that holds an attack's own evidence, and that an operator calls normal: a nightly restart, an asset scan.

No model can tell such a habit from the attack, since they are the same bytes, so learning it outright would blind the
gateway. It is accepted only from the same sender, and then only at the same time of day, or together with the same
rare messages where the reference windows show that the attack does not bring those with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from agent import times
from agent.detect.model import Floats
from agent.events import Window
from agent.flows.schema import EVIDENCE_FEATURES, FEATURES
from agent.learning.space import Placed, as_rows, evidence_bits

SLACK: Final = 5 * times.MINUTE  # a scheduled job works through its outstations within about this long
MIN_COMPANY: Final = 2  # kinds of request; one may be a periodic job that fell in the same window by chance
MAX_COMPANY_SHARE: Final = 0.2  # a message that more of the attack's windows hold may be its consequence
MAX_COVERED_SHARE: Final = 0.01  # of the attack's reference windows: a point of recall

# What a sender chooses to do. Replies and line faults come and go by themselves.
_REQUESTS: Final = [
    name
    for name in EVIDENCE_FEATURES
    if name.endswith(("_requests", "operates", "_application"))
    or name in ("writes", "selects", "freezes", "enable_unsolicited")
]


@dataclass(frozen=True)
class Habit:
    sender: str
    evidence: int  # as `Placed.evidence`
    start: int  # of the labelled window
    end: int
    company: tuple[int, ...] = ()  # the features that mark it at any time of day; none where nothing does

    @classmethod
    def of(cls, window: Window, usual: Sequence[str], reference: Placed) -> "Habit":
        evidence = int(evidence_bits(as_rows(window.features))[0])
        attacks = reference.features[(reference.evidence & evidence) != 0] > 0
        unusual = (FEATURES.index(name) for name in _REQUESTS if name not in usual)
        company = [at for at in unusual if window.features[at] > 0 and attacks[:, at].mean() <= MAX_COMPANY_SHARE]
        distinct = len(company) >= MIN_COMPANY and attacks[:, company].all(axis=1).mean() <= MAX_COVERED_SHARE
        return cls(window.master, evidence, window.start, window.end, tuple(company) if distinct else ())

    def covers(self, window: Window, evidence: int) -> bool:
        if window.master != self.sender or evidence != self.evidence:  # a restart with a disable excuses neither alone
            return False
        if self.company:
            return all(window.features[at] > 0 for at in self.company)
        return (window.end - self.start + SLACK) % times.DAY <= self._span + window.end - window.start

    def covers_anywhere(self, features: Floats, evidence: NDArray[np.int64]) -> NDArray[np.bool_]:
        """The rows that it would cover at any time, were they the sender's."""
        if not self.company:
            return np.zeros(len(features), bool)
        return np.asarray((evidence == self.evidence) & (features[:, self.company] > 0).all(axis=1))

    def limits(self) -> str:
        return (
            f"Nothing tells it from the attack, so it counts as normal only from {self.sender} "
            f"at about {times.to_datetime(self.start):%H:%M} UTC."
        )

    @property
    def hour(self) -> int:
        return self.start % times.DAY // times.HOUR

    @property
    def _span(self) -> int:
        return self.end - self.start + 2 * SLACK
