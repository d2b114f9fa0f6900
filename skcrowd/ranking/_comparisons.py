"""The container of pairwise comparisons."""

from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import arg, counted, warn
from .._votes import Votes
from ..exceptions import InputError
from ._encoding import (
    MIRRORED,
    OUTCOMES,
    POINTS,
    TIE,
    Column,
    combine,
    encode,
    encode_covariates,
    encode_outcomes,
    encode_points,
    encode_sides,
    encode_weights,
    pairs_within,
    representatives,
)

if TYPE_CHECKING:
    import pandas as pd


class Comparisons:
    """Verdicts on which of two things is better, one a row.

    scikit-learn splits ``Comparisons`` by row. To keep prompts whole, use
    ``GroupKFold`` with ``groups=comparisons.prompts``. :ref:`ranking` is the guide.

    Parameters
    ----------
    left, right : array-like of shape (n_comparisons,)
        The names of the two things, in the order in which they were shown.
    winner : array-like of shape (n_comparisons,)
        "left", "right", "tie", or the winner's own name.
    workers : array-like of shape (n_comparisons,), default=None
        The judges, be they people or models. By default, one anonymous judge.
    prompts : array-like of shape (n_comparisons,), default=None
        What the two things were compared on. Rows of one prompt are not independent.
    covariates : data frame, dict or array-like of n_comparisons rows, default=None
        Differences, left less right, such as that of log length.
    rankings : array-like of shape (n_comparisons,), default=None
        The ranking that each row was cut from, if any; see :meth:`from_rankings`.
    points : array-like of shape (n_comparisons,), default=None
        The left thing's share of each win, for soft preferences. By default it is 1, 0
        or a half, as `winner` says.
    weights : array-like of shape (n_comparisons,), default=None
        How many wins each verdict counts for, in win rates and scores.

    Attributes
    ----------
    names : ndarray of shape (n_things,)
        The things that occur, sorted.
    covariates : dict of str to ndarray of shape (n_comparisons,)
        The covariates by name.
    controlled : list of str
        The covariates that a model controls for, so that its scores compare things as
        if they were equal in those. At first, all. The others only describe the judges.
    sided : bool
        Whether left and right are places in which the things were shown.

    Examples
    --------
    >>> from skcrowd.ranking import Comparisons
    >>> pairs = Comparisons(["a", "b", "c"], ["b", "c", "a"], ["left", "tie", "a"])
    >>> pairs
    <Comparisons: 3 comparisons, 3 things, 1 judge>
    >>> pairs[1:].winner.tolist()
    ['tie', 'right']
    """

    _points: NDArray | None = None
    _weights: NDArray | None = None

    @property
    def has_turns(self) -> bool:
        """Whether prompts are "question | turn", so that a question is a cluster."""
        return False

    def __init__(
        self,
        left: ArrayLike,
        right: ArrayLike,
        winner: ArrayLike,
        *,
        workers: ArrayLike | None = None,
        prompts: ArrayLike | None = None,
        covariates: Any = None,
        rankings: ArrayLike | None = None,
        points: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.names, self._sides = encode_sides(left, right)
        n_rows = len(self)
        self._outcomes = encode_outcomes(winner, self.names, self._sides)
        self._workers = encode(workers, "workers", n_rows)
        self._prompts = encode(prompts, "prompts", n_rows)
        self._rankings = encode(rankings, "rankings", n_rows)
        self._points = encode_points(points, self._outcomes)
        self._weights = encode_weights(weights, n_rows)
        self.covariates = encode_covariates(covariates, n_rows)
        self.controlled = [*self.covariates]
        self.sided = True
        if n_same := int((self._sides[0] == self._sides[1]).sum()):
            warn(
                f"In {counted(n_same, 'row')} a thing is compared with itself. That "
                "tells of the judge's side bias, and nothing of the thing."
            )

    @classmethod
    def from_rankings(
        cls,
        rankings: ArrayLike,
        names: ArrayLike,
        ranks: ArrayLike,
        *,
        workers: ArrayLike | None = None,
        prompts: ArrayLike | None = None,
    ) -> Self:
        """Cut full or partial rankings into all their pairs.

        The pairs remember their ranking, since they are not independent.

        Parameters
        ----------
        rankings, names, ranks : array-like of shape (n_entries,)
            For each ranked thing: the ranking's id, the thing, and its rank. The
            lowest rank is the best, and equal ranks tie. A thing with a missing rank
            was shown and not placed: it loses to every thing that was.
        workers, prompts : array-like of shape (n_entries,), default=None
            Each entry's judge and prompt. Entries that differ in either belong to
            different rankings.

        Returns
        -------
        Comparisons
            With no sides.

        Examples
        --------
        >>> from skcrowd.ranking import Comparisons
        >>> Comparisons.from_rankings([7, 7, 7], ["a", "b", "c"], [2, 1, 2]).winner
        array(['right', 'tie', 'left'], dtype=object)
        """
        things = Column.of(names, "names")
        n_entries = len(things.codes)
        judges = encode(workers, "workers", n_entries)
        topics = encode(prompts, "prompts", n_entries)
        keys = [Column.of(rankings, "rankings", n_entries), judges, topics]
        group = combine(*(key.codes for key in keys if key))
        first, second, winner = pairs_within(group, things, ranks)
        comparisons = cls(
            things.values[first],
            things.values[second],
            winner,
            workers=judges.values[first] if judges else None,
            prompts=topics.values[first] if topics else None,
            rankings=group[first],
        )
        comparisons.sided = False
        return comparisons

    @property
    def shape(self) -> tuple[int, int]:
        """The number of comparisons, and 3: left, right and winner."""
        return len(self), 3

    @property
    def left(self) -> NDArray:
        """Each row's left thing."""
        return self.names[self._sides[0]]

    @property
    def right(self) -> NDArray:
        """Each row's right thing."""
        return self.names[self._sides[1]]

    @property
    def winner(self) -> NDArray:
        """Each row's "left", "right" or "tie"."""
        return OUTCOMES[self._outcomes]

    @property
    def points(self) -> NDArray:
        """The left thing's share of each row's win."""
        return POINTS.take(self._outcomes) if self._points is None else self._points

    @property
    def weights(self) -> NDArray:
        """How many wins each row counts for."""
        return np.ones(len(self)) if self._weights is None else self._weights

    @property
    def workers(self) -> NDArray | None:
        """Each row's judge, if known."""
        return self._workers.values if self._workers else None

    @property
    def prompts(self) -> NDArray | None:
        """Each row's prompt, if known."""
        return self._prompts.values if self._prompts else None

    @property
    def worker_ids(self) -> NDArray:
        """The judges that occur, sorted."""
        return self._judges.ids

    @property
    def _judges(self) -> Column:
        return self._workers or Column.anonymous(len(self))

    @property
    def _clusters(self) -> Column | None:
        """The groups of rows that are independent of each other, if known."""
        if not (self._prompts and self.has_turns):
            return self._prompts or self._rankings
        questions = [str(prompt).rpartition(" | ")[0] for prompt in self._prompts.ids]
        ids, codes = np.unique(questions, return_inverse=True)
        return Column(ids, codes[self._prompts.codes])

    def _pair_codes(self) -> NDArray:
        """Number the rows by prompt and pair, in whichever order it was shown."""
        prompts = [self._prompts.codes] if self._prompts else []
        return combine(*prompts, self._sides.min(axis=0), self._sides.max(axis=0))

    def _pairs(self) -> tuple[NDArray, NDArray, NDArray]:
        """Return the pairs' ids, each row's pair, and its outcome for sorted names."""
        pair = self._pair_codes()
        rows = representatives(pair)
        parts = [*self.names[np.sort(self._sides[:, rows], axis=0)]]
        if self._prompts:
            parts.append(self._prompts.values[rows])
        ids = zip(*(part.tolist() for part in parts), strict=True)
        is_sorted = self._sides[0] <= self._sides[1]
        outcomes = np.where(is_sorted, self._outcomes, MIRRORED[self._outcomes])
        return np.fromiter(ids, object, len(rows)), pair, outcomes

    def _without_self_comparisons(self) -> Self:
        differ = self._sides[0] != self._sides[1]
        return self if differ.all() else self[differ]

    def to_votes(self) -> Votes:
        """Make an item of each pair on each prompt, in whichever order it was shown.

        A judge's verdicts on both orders are repeated votes of one worker, so that an
        aggregator takes them for one opinion.

        Returns
        -------
        Votes
            An item's id is ``(left, right)`` or ``(left, right, prompt)``, with the
            names in sorted order. The labels are "left", "right" and, if any, "tie".

        Examples
        --------
        >>> from skcrowd.ranking import Comparisons
        >>> swapped = Comparisons(["a", "b"], ["b", "a"], ["b", "b"], workers=[7, 7])
        >>> [column.tolist() for column in swapped.to_votes().to_long()]
        [[('a', 'b'), ('a', 'b')], [7, 7], ['right', 'right']]
        """
        rows = self._without_self_comparisons()
        ids, pair, outcomes = rows._pairs()
        votes = Votes.from_long(
            pair,
            rows.workers,
            OUTCOMES[outcomes],
            classes=OUTCOMES if TIE in outcomes else OUTCOMES[:TIE],
            duplicates="all",
        )
        votes.item_ids = ids
        return votes

    def to_frame(self) -> "pd.DataFrame":
        """List the comparisons.

        Returns
        -------
        DataFrame
            ``left``, ``right`` and ``winner``; then ``worker``, ``prompt``,
            ``ranking``, ``points``, ``weight`` and the covariates, where known.
        """
        import pandas as pd

        known = {
            "worker": self._workers,
            "prompt": self._prompts,
            "ranking": self._rankings,
        }
        amounts = {"points": self._points, "weight": self._weights}
        return pd.DataFrame(
            {"left": self.left, "right": self.right, "winner": self.winner}
            | {name: column.values for name, column in known.items() if column}
            | {name: x for name, x in amounts.items() if x is not None}
            | self.covariates
        )

    def __len__(self) -> int:
        return self._sides.shape[1]

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):  # scikit-learn asks for [rows, ...]
            rows, *rest = rows
            if any(key not in (Ellipsis, slice(None)) for key in rest):
                raise IndexError("Comparisons are indexed by row only.")
        rows = np.atleast_1d(np.arange(len(self))[rows])
        part = copy(self)
        things = Column(self.names, self._sides.T).take(rows)
        part.names, part._sides = things.ids, things.codes.T
        part._outcomes = self._outcomes[rows]
        part._workers = self._workers and self._workers.take(rows)
        part._prompts = self._prompts and self._prompts.take(rows)
        part._rankings = self._rankings and self._rankings.take(rows)
        part._points = None if self._points is None else self._points[rows]
        part._weights = None if self._weights is None else self._weights[rows]
        part.covariates = {name: x[rows] for name, x in self.covariates.items()}
        return part

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.column_stack([self.left, self.right, self.winner])

    def __repr__(self) -> str:
        return (
            f"<Comparisons: {counted(len(self), 'comparison')}, "
            f"{counted(len(self.names), 'thing')}, "
            f"{counted(len(self.worker_ids), 'judge')}>"
        )


def check_comparisons(value: Any, name: str = "comparisons") -> None:
    """Require `Comparisons` of at least one row."""
    if not isinstance(value, Comparisons):
        raise InputError(
            f"{arg(name)} must be Comparisons; got {type(value).__name__}. Build them "
            "with Comparisons(left, right, winner) or skcrowd.io.read_comparisons."
        )
    if not len(value):
        raise InputError(f"{arg(name)} has no rows. Pass at least one comparison.")
