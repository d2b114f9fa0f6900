"""An estimate with its confidence limits."""

import textwrap
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._utils import confidence_level

# One number, or an array with a number for each worker.
Value = TypeVar("Value", bound=float | NDArray)


@dataclass(frozen=True)
class Interval(Generic[Value]):
    """An estimate with limits on both sides. Print it to read its warnings too.

    Attributes
    ----------
    lower, estimate, upper : float
        The limits, and the best guess between them. Unknown limits are NaN.
    delta : float
        The chance, about, that the truth lies outside.
    n_items : int
        The number of gold labels behind it.
    warnings : tuple of str
        Signs that the sample is not random, or not complete.

    Examples
    --------
    >>> from skcrowd.audit import share_interval
    >>> share = share_interval([0.9, 0.1] * 500, [1, 0] * 50 + [None] * 900)
    >>> print(share)
    About 0.5, and from 0.482 to 0.518 with 95% confidence.
    >>> f"{share:.1%}"
    '50.0% (48.2% to 51.8%)'
    """

    lower: Value
    estimate: Value
    upper: Value
    delta: float = 0.05
    n_items: int = 0
    warnings: tuple[str, ...] = ()

    @staticmethod
    def point(estimate: float) -> "Interval[float]":
        """Return an estimate whose limits are unknown.

        Parameters
        ----------
        estimate : float
            The best guess.

        Returns
        -------
        Interval
            Its limits are NaN.
        """
        return Interval(np.nan, float(estimate), np.nan)

    def to_dict(self) -> dict[str, Value]:
        """Return the three numbers, as a job's summary holds them.

        Returns
        -------
        dict
            The keys are "estimate", "lower" and "upper".
        """
        return {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}

    def __format__(self, style: str) -> str:
        if not style:
            return str(self)
        if np.isnan(self.lower):
            return format(self.estimate, style)
        return f"{self.estimate:{style}} ({self.lower:{style}} to {self.upper:{style}})"

    def __str__(self) -> str:
        lines = [
            f"About {self.estimate:.3g}, and from {self.lower:.3g} to {self.upper:.3g} "
            f"with {confidence_level(self.delta)} confidence.",
            *(f"Warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(textwrap.fill(s, 84, subsequent_indent="  ") for s in lines)
