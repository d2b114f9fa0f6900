"""How many delivered labels can be wrong, and which ones experts should check."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..audit._remaining import Checks
from ..audit._triage import Cut, allowed_errors, find_cut
from ._labelling import Labelling


class ReviewPlan:
    """The bound on one question's errors, as a function of what is checked."""

    def __init__(self, labelling: Labelling) -> None:
        self.labelling, self.options = labelling, labelling.options
        self.checked = pd.notna(labelling.answers)
        self.proved_wrong = labelling.is_wrong(labelling.delivered)

    @cached_property
    def _order(self) -> NDArray:
        """The rows that the sample speaks for, the most confident first."""
        run, table = self.labelling, self.labelling.refitted
        rows = np.flatnonzero(run.tested | ~run.question.drawn)
        has_classes = "confidence" in table
        doubt = -table["confidence"] if has_classes else run.kind.uncertainty(table)
        return rows[np.argsort(doubt.to_numpy()[rows], kind="stable")]

    @cached_property
    def _checks(self) -> Checks:
        run, order = self.labelling, self._order
        return Checks(
            drawn=run.tested[order],
            answered=(run.tested & pd.notna(run.question.gold))[order],
            checked=self.checked[order],
            wrong=run.is_wrong(run.refitted)[order],
            delta=self.options.delta,
            n_unlisted=run.totals.n_unfetched,
        )

    @cached_property
    def cut(self) -> Cut | None:
        """Where the labels that meet `max_error` end."""
        if self.options.max_error is None or not self.labelling.tested.any():
            return None
        checks = self._checks
        n_allowed = allowed_errors(self.options.max_error, checks.n_items)
        failed = checks.drawn & (checks.wrong | ~checks.answered)
        return find_cut(checks.drawn, failed, n_allowed, checks.delta)

    def _queue(self, cut: Cut | None = None) -> NDArray:
        """Return the unchecked rows in the order in which checking them helps most."""
        run, order = self.labelling, self._order[cut.position if cut else 0 :]
        undrawn = order[~run.tested[order]][cut.n_spared if cut else 0 :]
        # A blank row of the sample counts as a whole error.
        rows = np.r_[np.flatnonzero(run.question.drawn), undrawn[::-1]]
        return rows[~self.checked[rows]]

    def _mask(self, rows: NDArray) -> NDArray:
        mask = np.zeros(len(self.checked), bool)
        mask[rows] = True
        return mask

    def errors_left(self, checking: NDArray | None = None) -> tuple[int, float | None]:
        """Bound and estimate the errors in what stays unchecked after these rows."""
        run = self.labelling
        checked = self.checked if checking is None else self.checked | checking
        n_unchecked = run.n_labels - int(checked.sum())
        if not (run.is_certifiable and n_unchecked):
            return n_unchecked, None if n_unchecked else 0.0
        checks, position = replace(self._checks, checked=checked[self._order]), None
        if self.cut is not None and checked[self._queue(self.cut)].all():
            position = min(self.cut.position, checks.end_of_unchecked())
        most, likely = checks.errors_left(position)
        n_untested = n_unchecked - checks.n_unchecked
        return most + n_untested, likely

    @cached_property
    def upper(self) -> float:
        """The highest share of the delivered labels that can be wrong."""
        n_wrong = self.errors_left()[0] + int(self.proved_wrong.sum())
        return n_wrong / self.labelling.n_labels

    @property
    def is_done(self) -> bool:
        """Whether the delivered labels meet `max_error`."""
        max_error = self.options.max_error
        return max_error is not None and round(self.upper - max_error, 9) <= 0

    @property
    def has_corrections(self) -> bool:
        return bool(pd.notna(self.labelling.question.corrections).any())

    @cached_property
    def budget_left(self) -> int | None:
        """The budget, less the corrections that experts have made."""
        if self.options.budget is None:
            return None
        question = self.labelling.question
        n_spent = np.sum(pd.notna(question.corrections) & pd.isna(question.gold))
        return max(self.options.budget - int(n_spent), 0)

    @property
    def has_goal(self) -> bool:
        """Whether there is a budget, or a `max_error` and the gold that it needs."""
        return self.cut is not None or self.budget_left is not None

    @cached_property
    def marked(self) -> NDArray | None:
        """The items for experts, if any were asked for."""
        if self.budget_left is None and self.options.max_error is None:
            return None
        is_corrected = self.options.corrections is not None
        if not self.has_goal or (self.is_done and is_corrected):
            return np.zeros(len(self.checked), bool)
        marked = self._mask(self._queue(self.cut)[: self.budget_left])
        # Their answers are in the sample, so a budget is not spent on them.
        return marked | self.proved_wrong if self.budget_left is None else marked

    def promised(self, checking: NDArray | None) -> float:
        """Return the bound once these rows, and the sample, have their answers."""
        return self.errors_left(checking)[0] / self.labelling.n_labels

    def curve(self, n_points: int = 80) -> tuple[NDArray, NDArray]:
        """Return numbers of further checks, and the bound that each will buy."""
        queue = self._queue()
        sizes = np.linspace(0, len(queue), n_points).astype(int)
        n_marked = 0 if self.marked is None else np.sum(self.marked & ~self.checked)
        sizes = np.union1d(sizes, n_marked)
        return sizes, np.array([self.promised(self._mask(queue[:n])) for n in sizes])
