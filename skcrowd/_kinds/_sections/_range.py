"""An estimate with its interval."""

from dataclasses import dataclass

from ...audit import Interval


@dataclass(frozen=True)
class Range:
    """An estimate, with its interval where there is gold."""

    estimate: float
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def of(cls, interval: Interval) -> "Range":
        return cls(*map(float, (interval.estimate, interval.lower, interval.upper)))

    def __format__(self, style: str) -> str:
        """Give "12.0% (9.1% to 15.3%)", or the estimate alone."""
        if self.lower is None:
            return format(self.estimate, style)
        return f"{self.estimate:{style}} ({self.lower:{style}} to {self.upper:{style}})"
