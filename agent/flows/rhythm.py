"""How long an outstation usually stays quiet."""

from mypy_extensions import i64, mypyc_attr


@mypyc_attr(acyclic=True)
class Rhythm:
    """Keeps the three longest pauses. The third is the usual one, so that an outage or two does not count."""

    def __init__(self, usual: i64 = 0) -> None:
        self.longest: i64 = usual
        self.second: i64 = usual
        self.usual: i64 = usual

    def add(self, pause: i64) -> None:
        if pause > self.usual:
            self.usual = min(pause, self.second)
            self.second = max(self.second, min(pause, self.longest))
            self.longest = max(self.longest, pause)
