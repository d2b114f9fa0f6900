"""How far the workers agree."""

import math
import shlex
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sklearn.exceptions import UndefinedMetricWarning

from ..._report import Block, Facts, Heading, Section
from ..._votes import Votes, with_columns
from ...bounds._responses import count_voters
from ...diagnostics._order import suggest_order
from ...io._reading import given_options
from ...metrics import krippendorff_alpha
from .._labelling import Labelling
from ._verdict import Guess

# With any of these, a rating model is refused, or would undo a certificate.
_SETTLED = {"model", "scheduler", "gold", "kind"}


# The verdict where there is no overlap, and no gold.
NO_OVERLAP = Guess("No item has a second worker, so nothing shows the error.", "")


def has_overlap(votes: Votes) -> bool:
    """Tell whether any item has two voters, without which nobody can disagree."""
    return bool((count_voters(votes) > 1).any())


def alpha_of(votes: Votes, level: str) -> float | None:
    """Return Krippendorff's alpha, or None where it is undefined."""
    if not has_overlap(votes):
        return None
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        alpha = krippendorff_alpha(votes, level=level)
    return alpha if math.isfinite(alpha) else None


@dataclass(frozen=True)
class Agreement(Section):
    """Krippendorff's alpha by level. The first is the kind's own."""

    alphas: Mapping[str, float | None]
    votes_per_item: float
    suggested_order: list[object] | None = None  # if the labels look like grades
    advises_rating: bool = False

    @classmethod
    def of(cls, labelling: Labelling, *levels: str) -> "Agreement":
        votes, totals = labelling.question.votes, labelling.vote_totals
        if not labelling.is_whole:
            votes = votes[labelling.typical]
        if "ordinal" in levels:
            votes = votes[:]
            votes.ordered = True
        alphas = {level: alpha_of(votes, level) for level in levels}
        return cls(alphas, totals.votes_per_class.sum() / max(totals.n_items, 1))

    @classmethod
    def of_classes(cls, labelling: Labelling, *levels: str) -> "Agreement":
        """Measure it, and offer a rating model if the classes seem to have an order."""
        found, votes = cls.of(labelling, *levels), labelling.question.votes
        order = votes.classes if "ordinal" in levels else suggest_order(votes)
        if order is None or hasattr(labelling.model, "predict_score"):
            return found
        alphas = dict(found.alphas)
        if "ordinal" not in alphas:
            votes = with_columns(votes, votes.worker_ids, order)
            votes.ordered = True
            alphas["ordinal"] = alpha_of(votes, "ordinal")
        is_open = _SETTLED.isdisjoint(given_options(labelling.options))
        return cls(alphas, found.votes_per_item, order.tolist(), is_open)

    @property
    def level(self) -> str:
        return next(iter(self.alphas))

    @property
    def alpha(self) -> float | None:
        return self.alphas[self.level]

    @property
    def _if_grades(self) -> float | None:
        return self.alphas.get("ordinal") if self.level == "nominal" else None

    def lines(self) -> Iterator[str]:
        if self.alpha is None:
            return
        line = f"Agreement: Krippendorff's alpha is {self.alpha:.2f} ({self.level})."
        if self._if_grades is not None:
            line += f" If the labels are grades, it is {self._if_grades:.2f} (ordinal)."
        yield line

    def json(self) -> Mapping[str, object]:
        level = "ordinal" if "ordinal" in self.alphas else self.level
        alpha = self.alphas[level]
        return {
            "krippendorff_alpha": self.alphas.get("nominal"),
            "agreement": None if alpha is None else {"level": level, "alpha": alpha},
            "suggested_order": self.suggested_order,
        }

    def blocks(self) -> Iterator[Block]:
        yield Heading("Can I trust these labels?")
        facts = {"votes an item": f"{self.votes_per_item:.1f}"}
        if self.alpha is not None:
            facts[f"agreement (Krippendorff's alpha, {self.level})"] = (
                f"{self.alpha:.2f}"
            )
        if self._if_grades is not None:
            facts["only if the labels are grades (ordinal)"] = f"{self._if_grades:.2f}"
        if self.votes_per_item:
            yield Facts(facts)

    def steps(self) -> Iterator[str]:
        if self.advises_rating and self.suggested_order:
            flags = "--aggregator rating"
            if any(isinstance(grade, str) for grade in self.suggested_order):
                flags += " --order " + shlex.join(map(str, self.suggested_order))
            yield f"If the labels are grades or scores, count near misses with {flags}."
