"""The result of a bound on the error of a set of labels."""

import textwrap
from dataclasses import dataclass, field

from numpy.typing import NDArray

from .._utils import confidence_level, percent_up


@dataclass(frozen=True)
class ErrorBound:
    """An upper bound on an error rate, with what it rests on. Print it to read both.

    Attributes
    ----------
    upper : float
        The error rate is at most this, with probability ``1 - delta``, if the
        assumptions hold.
    estimate : float
        A best guess of the error rate, under the same assumptions.
    delta : float
        The chance that the bound fails although its assumptions hold.
    certified : bool
        True only if the bound rests on gold labels and on no model of the workers.
    warnings : tuple of str
        Signs, found in the data, that the assumptions do not hold.
    assumptions : str
        What the bound rests on.
    n_items : int
        The number of items behind the bound.
    item_upper : ndarray of shape (n_items,) or None
        A bound on each item's chance of a wrong label: held out, among labels as sure
        as its own; otherwise, given who voted on it. None for an audit.
    effective_workers : float or None
        An estimate of how many independent workers an item's votes are worth. None
        for an audit.
    n_wrong : int or None
        How many of an audit's `n_items` counted as wrong. None without gold.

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

    def __str__(self) -> str:
        status = "certified" if self.certified else "not certified"
        claim = (
            f"Error rate at most {percent_up(self.upper)} with "
            f"{confidence_level(self.delta)} confidence ({status}); "
            f"about {self.estimate:.1%}."
        )
        if self.upper >= 1 and self.n_wrong is None:
            claim = f"The votes cannot bound the error rate ({status})."
        lines = [claim, f"Rests on: {self.assumptions}"]
        if self.effective_workers is not None:
            lines.append(
                f"An item's votes are worth about {self.effective_workers:.1f} "
                "independent workers."
            )
        lines += [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join(textwrap.fill(s, 84, subsequent_indent="  ") for s in lines)
