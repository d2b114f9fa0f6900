"""What is left for experts to check, and what it buys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._report import Block, Figure, Figures, Heading, Paragraph, Section
from ..._utils import arg, confidence_level, counted, percent, percent_up, warn
from ...audit._triage import allowed_errors, sample_needed, too_small_warning
from ...exceptions import CrowdWarning
from .._review import ReviewPlan

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Review(Section):
    """The marked items, and the certified error against the number checked."""

    plan: ReviewPlan
    certifies: bool  # scores are not right or wrong, so no bound is on offer

    @classmethod
    def of(cls, plan: ReviewPlan, has_bound: bool = True) -> "Review":
        run, max_error = plan.labelling, plan.options.max_error
        if max_error is not None and not plan.is_done:
            if plan.cut is None:
                warn(f"With no gold, {arg('max_error')} can mark nothing.")
            elif plan.cut.n_passed < 0:
                n_allowed = allowed_errors(max_error, run.n_labels)
                n_needed = sample_needed(n_allowed, run.n_labels, plan.options.delta)
                n_drawn = int(run.tested.sum())
                warn(too_small_warning(n_drawn, n_needed, max_error), CrowdWarning)
        return cls(plan, has_bound and run.is_certifiable)

    @property
    def _n_marked(self) -> int:
        return 0 if self.plan.marked is None else int(self.plan.marked.sum())

    def lines(self) -> Iterator[str]:
        plan, options = self.plan, self.plan.options
        items = counted(self._n_marked, "item")
        if options.corrections is not None:
            items = counted(self._n_marked, "more item")
        if options.corrections is not None and not plan.has_corrections:
            yield "The --corrections hold no answer yet: they go in the column 'known'."
        if not plan.has_goal:
            return
        if plan.is_done:
            goal = percent(options.max_error or 0)
            yield f"The job is done: the labels meet the --max-error of {goal}."
        elif plan.budget_left == 0:
            yield f"The --budget of {counted(options.budget or 0, 'check')} is spent."
        elif not self._n_marked:
            yield "Only a random sample can show whether the labels meet the goal."
        elif self.certifies:
            is_goal = options.budget is None and options.max_error is not None
            bound = options.max_error if is_goal else plan.promised(plan.marked)
            yield (
                f"Once experts check {items}, at most {percent_up(bound or 0)} of the "
                f"labels stay wrong, with {confidence_level(options.delta)} confidence."
            )
        else:
            yield f"Marked {items} for experts. Nothing certifies what that will buy."

    def json(self) -> Mapping[str, object]:
        plan = self.plan
        review = {
            "max_error": plan.options.max_error,
            "budget": plan.options.budget,
            "n_items": self._n_marked,
            "upper": plan.promised(plan.marked) if self.certifies else None,
            "certified": self.certifies,
            "done": plan.is_done,
        }
        return {"review": review if self.plan.has_goal else None}

    def steps(self) -> Iterator[str]:
        plan = self.plan
        if (
            plan.marked is None
            or plan.is_done
            or not np.any(plan.marked & ~plan.checked)
        ):
            return
        items = counted(self._n_marked, "item")
        if plan.options.corrections is None:
            yield (
                f"Have experts answer the {items} in the sheet that --review writes, "
                "and pass it as --corrections in place of --review."
            )
        else:
            yield (
                f"Have experts answer the {items} left, which --review writes to a new "
                "sheet, and pass every sheet as --corrections."
            )

    def _draw(self, ax: "Axes") -> None:
        plan = self.plan
        sizes, bounds = plan.curve()
        n_checked = int(plan.checked.sum())
        ax.step(n_checked + sizes, bounds, where="post", label="Certified error")
        if self._n_marked and plan.marked is not None:
            n_after = np.sum(plan.checked | plan.marked)
            ax.plot(n_after, plan.promised(plan.marked), "o", label="With those marked")
        if plan.options.max_error is not None:
            ax.axhline(plan.options.max_error, color="0.4", ls=":", label="Target")
        ax.set(xlabel="Items checked", ylabel="Wrong labels, at most", ylim=(0, None))
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.legend()

    def blocks(self) -> Iterator[Block]:
        has_curve = (
            self.certifies
            and not self.plan.labelling.totals.n_unfetched
            and not self.plan.checked.all()
        )
        if has_curve or self.plan.has_goal:
            yield Heading("What more checking buys")
            yield from (Paragraph("", lead=line) for line in self.lines())
        if has_curve:
            caption = (
                "The certified error against the number of items checked, the least "
                "confident first, with every answer in place."
            )
            yield Figures([Figure(caption, self._draw, (5.0, 2.4))])
