"""One verdict for each pair."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils import locate, recode, top_classes
from .._votes import Votes, encode_gold
from ..aggregation import CalibratedAggregator, MajorityVote
from ..aggregation._protocol import fit_aggregator
from ._comparisons import Comparisons, check_comparisons
from ._encoding import LEFT, MIRRORED, OUTCOMES, RIGHT, TIE

if TYPE_CHECKING:
    import pandas as pd


def verdicts(
    comparisons: Comparisons, *, aggregator: Any = None, gold: ArrayLike | None = None
) -> "pd.DataFrame":
    """Decide each pair on each prompt, from the verdicts on that pair alone.

    A judge's verdicts on both orders count as one opinion.

    Parameters
    ----------
    comparisons : Comparisons
        The judges' verdicts.
    aggregator : estimator, default=None
        A clone of it weighs the judges. By default ``CalibratedAggregator()``, or for
        one judge ``MajorityVote()``.
    gold : array-like of shape (n_pairs,), default=None
        Any known winners, random or not, in the rows of the result; None elsewhere.
        The aggregator learns from them, and still decides from the verdicts alone.

    Returns
    -------
    DataFrame
        A row for each item of :meth:`Comparisons.to_votes`: ``prompt`` if known,
        ``left``, ``right``, ``winner`` ("left", "right" or "tie"), ``confidence`` and
        ``n``, the number of verdicts. An even split is a tie.

    Examples
    --------
    >>> from skcrowd.ranking import Comparisons, verdicts
    >>> pairs = Comparisons(list("abab"), list("baba"), list("bbba"))
    >>> verdicts(pairs)
      left right winner  confidence  n
    0    a     b  right        0.75  4
    """
    import pandas as pd

    check_comparisons(comparisons)
    votes = comparisons.to_votes()
    # Each pair is fitted both ways round, so that how its names sort does not matter.
    items, workers, labels = votes.to_codes()
    outcomes = locate(votes.classes, OUTCOMES)[labels]
    both_ways = Votes.from_long(
        np.r_[items, items + len(votes)],
        np.tile(votes.worker_ids[workers], 2),
        OUTCOMES[np.r_[outcomes, MIRRORED[outcomes]]],
        duplicates="all",
    )
    if aggregator is None:
        is_panel = len(votes.worker_ids) > 1
        aggregator = CalibratedAggregator() if is_panel else MajorityVote()
    if gold is not None:
        known = np.asarray(encode_gold(gold, len(votes), OUTCOMES, np.nan))
        known = np.r_[known, recode(known, MIRRORED)]
        is_voted = np.isin(known, locate(both_ways.classes, OUTCOMES))
        gold = np.where(is_voted, OUTCOMES[known], np.array(None))
    fitted = fit_aggregator(aggregator, both_ways, gold)
    chances = np.zeros((len(both_ways), 3))
    found = fitted.predict_proba(both_ways)
    chances[:, locate(fitted.classes_, OUTCOMES)] = found
    chances = (chances[: len(votes)] + chances[len(votes) :, MIRRORED]) / 2

    top = top_classes(chances)
    winner = np.where(top[:, LEFT] == top[:, RIGHT], TIE, top.argmax(axis=1))
    keys = ["left", "right"] + ([] if comparisons.prompts is None else ["prompt"])
    table = pd.DataFrame(votes.item_ids.tolist(), columns=keys)[keys[2:] + keys[:2]]
    return table.assign(
        winner=OUTCOMES[winner], confidence=chances.max(axis=1), n=votes.votes_per_item
    )
