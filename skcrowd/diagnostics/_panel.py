"""Which workers of a small panel are worth keeping."""

import textwrap
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

from .._utils import (
    MISSING,
    arg,
    check_count,
    counted,
    factorize,
    listed,
    locate,
    quoted,
    top_classes,
)
from .._votes import Votes, VotesLike, as_votes, check_index_order, encode_gold
from ..aggregation._iterative import once_an_item
from ..aggregation._protocol import Aggregator, fit_aggregator
from ..aggregation._rating import is_rating_model
from ..aggregation._scale import gold_values
from ..exceptions import InputError
from ._raters import list_ratings, read_in_order
from ._tally import ratio

if TYPE_CHECKING:
    import pandas as pd

# Each worker costs a fit or more.
_MAX_WORKERS = 50
# More items without gold than this would add time, and little information.
_MAX_OTHER_ITEMS = 2000
# Odd, so that the best few can break their ties.
_SIZES = (1, 3, 5, 9, 15)


@dataclass(frozen=True, eq=False)
class Panel:
    """What each worker adds, and a small panel that does as well. Print it for words.

    An error is the share of wrong labels or, for ratings, the mean absolute error.

    Attributes
    ----------
    workers : pandas.DataFrame
        By id: ``error_alone``, on the gold items that the worker voted on;
        ``error_without``, of all the others together; and ``change``, by how much that
        exceeds ``full_error``. A negative change speaks for dropping the worker.
    keep : ndarray
        The ids of the chosen panel, best first.
    error : float
        The cross-validated error of a panel chosen in this way.
    full_error : float
        The error with all workers.
    best_worker : object
        The id of the best worker alone.
    best_worker_error : float
        The cross-validated error of going by the best worker alone.
    n_gold : int
        The number of items behind these figures.
    is_rating : bool
        Whether errors are mean absolute errors.
    """

    workers: "pd.DataFrame"
    keep: NDArray
    error: float
    full_error: float
    best_worker: object
    best_worker_error: float
    n_gold: int
    is_rating: bool

    @property
    def one_beats_all(self) -> bool:
        """Whether the best worker alone erred less than all together."""
        return self.best_worker_error < self.full_error

    def __str__(self) -> str:
        measure = "mean absolute error" if self.is_rating else "error"
        full = format(self.full_error, ".3g" if self.is_rating else ".1%")
        text = f"All the workers together have the {measure} {full}. {compared(self)}"
        return textwrap.fill(text, 84)


def compared(panel: Panel) -> str:
    """Say how smaller panels differ from the whole, without giving any error itself."""
    style = "+z.3g" if panel.is_rating else "+z.1%"
    text = f"On {counted(panel.n_gold, 'gold item')}, "
    if len(panel.keep) == len(panel.workers):
        text += "none of the smaller panels tried does as well as all the workers."
    else:
        text += (
            f"keeping only {listed(panel.keep)} does as well as all "
            f"{len(panel.workers)} workers; cross-validated, such a choice changes the "
            f"error by {panel.error - panel.full_error:{style}}."
        )
    if panel.one_beats_all:
        text += (
            f" The best worker alone, {quoted(panel.best_worker)}, beats all together: "
            f"{panel.best_worker_error - panel.full_error:{style}}, cross-validated."
        )
    return text


class _Losses:
    """Each gold item's loss under a panel. The gold items are the first rows."""

    def __init__(self, aggregator: Aggregator, votes: Votes, gold: ArrayLike) -> None:
        self.aggregator, self.votes = aggregator, votes
        self.checked = checked = votes[: np.size(gold)]
        fitted = fit_aggregator(aggregator, votes)
        items, workers, labels = checked.to_codes()
        self.is_rating = is_rating_model(fitted)
        if is_rating_model(fitted):
            self.truth = gold_values(fitted, gold, len(checked))
            values = list_ratings(fitted, checked).values
            missed = np.abs(values - self.truth[items])
            guessed = np.abs(np.median(values) - self.truth)
        else:
            self.truth = np.asarray(
                encode_gold(gold, len(checked), votes.classes, np.nan)
            )
            missed = labels != self.truth[items]
            guessed = self.truth != votes.votes_per_class.argmax()

        weights = once_an_item(items, workers, np.ones(len(items)))
        self.has_voted, own = np.zeros((2, *checked.shape))
        np.add.at(self.has_voted, (items, workers), weights)
        np.add.at(own, (items, workers), weights * missed)
        # Where a lone worker gave no vote, there is only a guess.
        self.alone = np.where(self.has_voted > 0, own, guessed[:, None])
        self._known = {tuple(range(votes.shape[1])): self._score(fitted, checked)}

    def _score(self, fitted: Aggregator, checked: Votes) -> NDArray:
        if is_rating_model(fitted):
            predicted = fitted.predict(checked)
            return np.abs(gold_values(fitted, predicted, len(checked)) - self.truth)
        top = top_classes(fitted.predict_proba(checked))
        places = locate(checked.classes, np.asarray(fitted.classes_))[self.truth]
        is_top = top[np.arange(len(top)), places] & (places != MISSING)
        return 1 - is_top / top.sum(axis=1)

    def of(self, workers: NDArray) -> NDArray:
        """Return the losses of a panel, fitting it if it is new."""
        key = tuple(sorted(workers.tolist()))
        if len(key) == 1:
            return self.alone[:, key[0]]
        if key not in self._known:
            panel = self.votes.select_workers(self.votes.worker_ids[list(key)])
            fitted = fit_aggregator(self.aggregator, panel)
            self._known[key] = self._score(fitted, panel[: len(self.truth)])
        return self._known[key]

    def rank(self, rows: NDArray) -> NDArray:
        """Order the workers by their own loss on some rows, best first."""
        return np.argsort(self.alone[rows].mean(axis=0), kind="stable")

    def choose(self, rows: NDArray) -> NDArray:
        """Return the fewest of the best workers who do as well as all on some rows."""
        ranked = self.rank(rows)
        goal = self.of(ranked)[rows].mean()
        for size in _SIZES:
            if self.of(ranked[:size])[rows].mean() <= goal:
                return ranked[:size]
        return ranked


def select_panel(
    aggregator: Aggregator,
    votes: VotesLike,
    gold: ArrayLike,
    *,
    cv: int = 5,
    random_state: int | np.random.RandomState | None = 0,
) -> Panel:
    """Find what each worker adds, and a small panel that does as well as all.

    Workers are ranked by their own error on the gold. The panel is the best 1, 3, 5, 9
    or 15, whichever first does as well as all. That choice flatters itself, so it is
    made again in each fold, and scored on the gold left out. The gold chooses and
    scores, and reaches no fit.

    Parameters
    ----------
    aggregator : aggregator
        A clone is fitted to each panel, on the gold items and up to 2,000 others.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes of 2 to 50 workers, who should each have voted on most items.
    gold : array-like of shape (n_items,)
        Known labels of any kind, None or NaN where unknown; best a random sample.
    cv : int, default=5
        The number of folds.
    random_state : int or RandomState, default=0
        Fixes the folds, and the choice of the other items.

    Returns
    -------
    Panel
        Pass its ``keep`` to :meth:`~skcrowd.Votes.select_workers`.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.datasets import make_crowd
    >>> from skcrowd.diagnostics import select_panel
    >>> truth = [0, 1] * 200
    >>> votes = make_crowd(truth, accuracy=[0.6, 0.95, 0.6, 0.6, 0.6], random_state=0)
    >>> panel = select_panel(MajorityVote(), votes, truth)
    >>> panel.keep, panel.one_beats_all
    (array([1]), True)
    """
    import pandas as pd

    check_count("cv", cv, minimum=2)
    missing_values = getattr(aggregator, "missing_values", np.nan)
    if isinstance(aggregator, FrozenEstimator):
        votes = read_in_order(aggregator, votes)
    votes, rng = as_votes(votes, missing_values), check_random_state(random_state)
    votes = votes.select_workers(votes.worker_ids[votes.votes_per_worker > 0])
    if not 2 <= votes.shape[1] <= _MAX_WORKERS:
        raise InputError(
            f"A panel has 2 to {_MAX_WORKERS} workers; these votes have "
            f"{votes.shape[1]:,}. Judge a crowd's workers by worker_table."
        )
    found, _ = factorize(gold, "gold labels", missing_values)
    codes = np.asarray(encode_gold(gold, len(votes), found, missing_values))
    check_index_order(gold, votes.item_ids, "gold")
    rows = np.flatnonzero((codes != MISSING) & (votes.votes_per_item > 0))
    if len(rows) < cv:
        raise InputError(
            f"{arg('gold')} covers {counted(len(rows), 'item')} with votes, too few "
            f"for {cv} folds. Choosing a panel takes about 100."
        )
    others = rng.permutation(np.flatnonzero(codes == MISSING))[:_MAX_OTHER_ITEMS]
    everyone, all_rows = np.arange(votes.shape[1]), np.arange(len(rows))

    from sklearn.model_selection import KFold  # slow to import

    # A poor panel may not converge; its error tells as much.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        losses = _Losses(aggregator, votes[np.r_[rows, others]], found[codes[rows]])
        chosen, best = np.empty((2, len(rows)))
        for train, test in KFold(cv, shuffle=True, random_state=rng).split(rows):
            chosen[test] = losses.of(losses.choose(train))[test]
            best[test] = losses.alone[test, losses.rank(train)[0]]
        keep = losses.choose(all_rows)
        without = np.array([losses.of(np.delete(everyone, w)).mean() for w in everyone])

    full_error = float(losses.of(everyone).mean())
    own_total = (losses.alone * losses.has_voted).sum(axis=0)
    columns = {
        "error_alone": ratio(own_total, losses.has_voted.sum(axis=0), np.nan),
        "error_without": without,
        "change": without - full_error,
    }
    return Panel(
        workers=pd.DataFrame(columns, index=pd.Index(votes.worker_ids, name="worker")),
        keep=votes.worker_ids[keep],
        error=float(chosen.mean()),
        full_error=full_error,
        best_worker=votes.worker_ids.tolist()[keep[0]],
        best_worker_error=float(best.mean()),
        n_gold=len(rows),
        is_rating=losses.is_rating,
    )
