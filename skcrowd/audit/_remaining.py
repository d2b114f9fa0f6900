"""Bound the wrong labels that nobody has checked, once experts have checked some.

Sort the labels by falling confidence, and cut the list after the first ``k``. If ``j``
of the sample's ``n`` items are wrong before the cut, then with chance ``1 - delta`` at
most ``u(j) = most_marked(j, n, N) - j`` of the other labels there are wrong. Errors
that experts found before the cut come off, and unchecked labels after it all count.

This holds for a cut that is chosen without the sample's answers, and for any rule that
cuts no later when the sample shows more errors, as `triage` does: the rule and the
limit then cross once, so there is one way to fail.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ._exact import most_marked


def _most_undrawn(n_wrong: int, n_drawn: int, n_items: int, delta: float) -> int:
    return most_marked(n_wrong, n_drawn, n_items, delta) - n_wrong


@dataclass(frozen=True)
class Checks:
    """What is known of each label, from the most confident to the least."""

    drawn: NDArray  # in a random sample that played no part in the labels
    answered: NDArray  # the sample has its answer; the other drawn rows count as wrong
    checked: NDArray  # the answer is known, from the sample or from an expert
    wrong: NDArray  # the label differs from that answer
    delta: float
    n_unlisted: int = 0  # further items, of which nothing is known but their number

    @property
    def n_items(self) -> int:
        return len(self.drawn) + self.n_unlisted

    @property
    def n_unchecked(self) -> int:
        return self.n_items - int(self.checked.sum())

    def _past_sample(self, cut: int) -> int:
        """Move a cut past the sample's rows, whose places are a matter of chance."""
        return cut + int(np.argmin(np.r_[self.drawn[cut:], False]))

    def end_of_unchecked(self) -> int:
        """Return the cut after which experts have checked everything."""
        is_open = ~self.drawn & ~self.checked
        return self._past_sample(np.flatnonzero(is_open).max(initial=-1) + 1)

    def best_cut(self) -> int:
        """Return the cut that promises the tightest bound, blind to the sample.

        An unchecked label after the cut costs 1. Before it, ``m`` errors are estimated
        from one in ``w``, so the bound exceeds them by about ``z * sqrt(w * (w + m))``.
        """
        if self.n_unlisted:
            return len(self.drawn)
        is_open = ~self.drawn & ~self.checked
        n_after = is_open.sum() - np.r_[0, is_open.cumsum()]
        n_found = np.r_[0, (self.wrong & ~self.drawn).cumsum()]
        weight = self.n_items / self.drawn.sum()
        slack = ndtri(1 - self.delta) * np.sqrt(weight * (weight + n_found))
        return self._past_sample(int(np.argmin(n_after + slack)))

    def errors_left(self, cut: int | None = None) -> tuple[int, float]:
        """Return the most errors among the unchecked labels, and an estimate."""
        cut = self.best_cut() if cut is None else cut
        drawn, answered, checked, wrong = (
            mask[:cut] for mask in (self.drawn, self.answered, self.checked, self.wrong)
        )
        n_open = int(np.sum(~drawn & ~checked)) + self.n_unlisted
        n_found, n_seen = int(np.sum(wrong & ~drawn)), int(np.sum(wrong & answered))
        n_blank = int(np.sum(drawn & ~answered))
        sample = int(self.drawn.sum()), self.n_items, self.delta
        # Finding many errors is no evidence of fewer than a clean sample would show.
        most = max(
            _most_undrawn(n_seen + n_blank, *sample) - n_found,
            _most_undrawn(0, *sample),
        )
        most, n_beyond = min(most, n_open), self.n_unchecked - n_open

        n_undrawn = int(np.sum(~drawn)) + self.n_unlisted
        likely = n_seen / max(answered.sum(), 1) * n_undrawn - n_found
        known_beyond = self.wrong[cut:][self.checked[cut:]]
        beyond = known_beyond if len(known_beyond) else self.wrong[self.answered]
        rate_beyond = beyond.mean() if len(beyond) else 0.0
        return most + n_beyond, float(np.clip(likely, 0, most) + n_beyond * rate_beyond)
