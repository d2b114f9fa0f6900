"""The result of a bound on the error of a set of labels."""

import textwrap
from dataclasses import dataclass, field

from numpy.typing import NDArray

from .._utils import confidence_level, percent, percent_up


@dataclass(frozen=True)
class ErrorBound:
    """An upper bound on an error rate, with what it rests on. Print it to read both.

    Unless it is certified, it is a cautious estimate and promises nothing.

    Attributes
    ----------
    upper : float
        The error rate exceeds this with probability ``delta``, or less, if the
        assumptions hold.
    estimate : float
        A best guess of the error rate, under the same assumptions.
    delta : float
        The chance that the bound fails although its assumptions hold.
    certified : bool
        True only if the bound rests on a random sample of gold labels, and on no model
        of the workers.
    warnings : tuple of str
        Signs, found in the data, that the assumptions do not hold.
    assumptions : str
        What the bound rests on.
    n_items : int
        The number of items behind the bound.
    item_upper : ndarray of shape (n_items,) or None
        A bound on each item's chance of a wrong label: held out, among labels of like
        confidence; otherwise, given who voted on it. None for an audit.
    effective_workers : float or None
        An estimate of how many independent workers an item's votes are worth. None
        for an audit.
    n_wrong : int or None
        How many of an audit's `n_items` counted as wrong. None without gold.
    agreement : float or None
        How often two votes on an item agree. None for an audit, or with no such pair.
    panel_size : int
        The number of workers, if the same 25 or fewer judge most items; otherwise 0.

    Examples
    --------
    >>> from skcrowd.bounds import audit_error_bound
    >>> print(audit_error_bound([1] * 100, [1] * 95 + [0] * 5))
    Error rate at most 10.3% with 95% confidence (certified); about 5.0%.
    Rests on: 100 gold labels that are right, were drawn at random and played no part
      in making the predictions.
    """

    upper: float
    estimate: float
    delta: float
    certified: bool
    warnings: tuple[str, ...] = ()
    assumptions: str = ""
    n_items: int = 0
    item_upper: NDArray | None = field(default=None, repr=False, compare=False)
    effective_workers: float | None = None
    n_wrong: int | None = field(default=None, compare=False)
    agreement: float | None = field(default=None, compare=False)
    panel_size: int = field(default=0, compare=False)

    @property
    def headline(self) -> str:
        """The finding in words, which promise something only if it is certified."""
        about, upper = percent(self.estimate), percent_up(self.upper)
        if self.certified:
            return (
                f"Error rate at most {upper} with {confidence_level(self.delta)} "
                f"confidence (certified); about {about}."
            )
        if self.effective_workers is None:
            return f"The error rate may be about {about} (not certified)."
        if self.upper >= 1:
            return "The votes cannot bound the error rate (not certified)."
        text = (
            f"The workers' disagreement suggests that about {about} of the labels are "
            f"wrong, perhaps {upper} (not certified). Mistakes that they share come on "
            "top."
        )
        if self.panel_size and self.agreement is not None:
            return (
                f"Two votes of these {self.panel_size} workers agree "
                f"{percent(self.agreement)} of the time. To know the error, check a "
                f"random sample. {text}"
            )
        return text

    def __str__(self) -> str:
        lines = [self.headline, f"Rests on: {self.assumptions}"]
        if self.effective_workers is not None:
            lines.append(
                f"An item's votes are worth about {self.effective_workers:.1f} "
                "independent workers."
            )
        lines += [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join(textwrap.fill(s, 84, subsequent_indent="  ") for s in lines)
