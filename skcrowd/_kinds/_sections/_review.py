"""What is left for experts to check, and what it buys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..._report import Block, Figure, Figures, Heading, Paragraph, Section
from ..._utils import arg, confidence_level, counted, percent, percent_up, warn
from ...exceptions import CrowdWarning
from .._labelling import Labelling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_POINTS = 80  # on the curve


@dataclass(frozen=True)
class Review(Section):
    """The marked units, and the certified error against the number checked."""

    run: Labelling

    @classmethod
    def of(cls, run: Labelling) -> "Review":
        if run.options.max_error is not None and run.is_random and not run.is_done:
            if not run.plan.has_target:
                warn(f"With no gold, {arg('max_error')} can mark nothing.")
            elif run.plan.cut is None:
                warn(run.plan.too_small_warning(), CrowdWarning)
        return cls(run)

    @property
    def _n_marked(self) -> int:
        return 0 if self.run.marked is None else int(self.run.marked.sum())

    @cached_property
    def _promised(self) -> float:
        return self.run.plan.promised(self.run.marked)

    def lines(self) -> Iterator[str]:
        run, options, measure = self.run, self.run.options, self.run.kind.measure
        more = "" if options.corrections is None else "more "
        units = counted(self._n_marked, more + measure.unit)
        is_empty = pd.isna(run.question.corrections).all() and not run.question.unusable
        if options.corrections is not None and is_empty:
            yield f"The --corrections hold no answer yet: {run.kind.how_to_review}."
        if not run.has_goal:
            return
        if run.is_done:
            goal = percent(options.max_error or 0)
            answers = f"{measure.answer}s"
            yield f"The job is done: the {answers} meet the --max-error of {goal}."
        elif run.budget_left == 0:
            yield f"The --budget of {counted(options.budget or 0, 'check')} is spent."
        elif not self._n_marked and run.is_certifiable:
            yield f"Experts need check no more {measure.unit}s."
        elif not self._n_marked:
            yield "Only a random sample can show whether the labels meet the goal."
        elif run.is_certifiable:
            bound = options.max_error if options.budget is None else self._promised
            promise = measure.promise(f"at most {percent_up(bound or 0)}")
            yield (
                f"Once experts check {units}, {promise}, with "
                f"{confidence_level(options.delta)} confidence."
            )
        elif run.trace.status == "incomplete":
            yield f"Marked {units} for experts, to complete the sample."
        else:
            yield f"Marked {units} for experts. Nothing certifies what that will buy."

    def json(self) -> Mapping[str, object]:
        run = self.run
        if not run.has_goal:
            return {"review": None}
        review = {
            "max_error": run.options.max_error,
            "budget": run.options.budget,
            "n_items": self._n_marked,
            "upper": self._promised if run.is_certifiable else None,
            "certified": run.is_certifiable,
            "done": run.is_done,
        }
        return {"review": review}

    def steps(self) -> Iterator[str]:
        run = self.run
        if not self._n_marked:
            return
        units = counted(self._n_marked, run.kind.measure.unit)
        if run.options.corrections is None:
            yield (
                f"Have experts answer the {units} in the sheet that --review writes, "
                "and pass it as --corrections in place of --review."
                f"{run.kind.review_hint}"
            )
        else:
            yield (
                f"Have experts answer the {units} left, which --review writes to a new "
                "sheet, and pass every sheet as --corrections."
            )

    def _draw(self, ax: "Axes") -> None:
        run, plan, measure = self.run, self.run.plan, self.run.kind.measure
        n_checked = int(plan.checked.sum())
        n_more = self._n_marked
        sizes = np.union1d(
            np.linspace(0, len(plan.queue), _N_POINTS, dtype=int), n_more
        )
        curve = plan if plan.is_binary else replace(plan, max_error=None)
        bounds = [curve.promised(plan.queue[:size]) for size in sizes]
        ax.step(n_checked + sizes, bounds, where="post", label="Certified error")
        if self._n_marked:
            ax.plot(n_checked + n_more, self._promised, "o", label="With those marked")
        if run.options.max_error is not None:
            ax.axhline(run.options.max_error, color="0.4", ls=":", label="Target")
        loss = f"Wrong {measure.answer}s" if measure.is_binary else "Error"
        ax.set(xlabel=f"{measure.unit.capitalize()}s checked", ylim=(0, None))
        ax.set_ylabel(f"{loss}, at most")
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.legend()

    def blocks(self) -> Iterator[Block]:
        run = self.run
        has_curve = run.is_certifiable and run.is_whole and not run.checked.all()
        if has_curve or run.has_goal:
            yield Heading("What more checking buys")
            yield from (Paragraph("", lead=line) for line in self.lines())
        if has_curve:
            caption = (
                f"The certified error against the number of {run.kind.measure.unit}s "
                "checked, the least confident first, with every answer in place."
            )
            if run.plan.has_target and not run.plan.is_binary:
                caption += " The curve is for a --budget; a target needs more checks."
            yield Figures([Figure(caption, self._draw, (5.0, 2.4))])
