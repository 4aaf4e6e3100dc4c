"""Running statistics."""

import math

from mypy_extensions import mypyc_attr


@mypyc_attr(acyclic=True)
class Spread:
    """Count, total, variance and range of a series, in constant space. Every statistic of no values is 0."""

    def __init__(self) -> None:
        self.count = 0.0
        self.mean = 0.0
        self.squares = 0.0
        self.low = 0.0
        self.high = 0.0

    def add(self, value: float) -> None:
        if value < self.low or self.count == 0.0:
            self.low = value
        if value > self.high or self.count == 0.0:
            self.high = value
        self.count += 1.0
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)  # Welford: sums of squared microseconds lose precision

    def total(self) -> float:
        """The sum of a series of whole numbers."""
        return float(math.floor(self.mean * self.count + 0.5))

    def variance(self) -> float:
        """The sample variance; -1 for a single value, as in the ITHACA data set."""
        if self.count < 2.0:
            return 0.0 - self.count
        return self.squares / (self.count - 1.0)

    def deviation(self) -> float:
        variance = self.variance()
        return math.sqrt(variance) if variance > 0.0 else variance

    def joined(self, other: "Spread") -> "Spread":
        if self.count == 0.0 or other.count == 0.0:
            return self if other.count == 0.0 else other
        both = Spread()
        both.count = self.count + other.count
        step = other.mean - self.mean
        both.mean = self.mean + step * other.count / both.count
        both.squares = self.squares + other.squares + step * step * self.count * other.count / both.count
        both.low = min(self.low, other.low)
        both.high = max(self.high, other.high)
        return both

    def lowered(self, amount: float) -> "Spread":
        """The same series with `amount` taken from each value."""
        lower = Spread()
        if self.count > 0.0:
            lower.count = self.count
            lower.mean = self.mean - amount
            lower.squares = self.squares
            lower.low = self.low - amount
            lower.high = self.high - amount
        return lower
