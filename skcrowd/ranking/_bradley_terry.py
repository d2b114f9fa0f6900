"""The Bradley-Terry estimator."""

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    Stored,
    arg,
    check_count,
    check_number,
    listed,
    locate,
    quoted,
    warn,
)
from ..exceptions import CrowdWarning, InputError
from ._comparisons import Comparisons, check_comparisons
from ._design import Parameters
from ._encoding import LEFT, OUTCOMES, RIGHT
from ._judges import judge_table
from ._rows import opinion_weights, tally, unexplained_share
from ._solver import SCORE_VARIANCE, solve
from ._ties import fit_ties, outcome_probabilities

if TYPE_CHECKING:
    import pandas as pd

_MIN_ALPHA = 1e-9
_HELD_AT_ZERO = 1e12  # a prior precision
# The least share of a feature that the names must leave unexplained. Showing every
# pair in one fixed order leaves under a third of the side; a tenth is the usual limit
# for collinear covariates.
_MIN_SIDE_SHARE = 0.5
_MIN_COVARIATE_SHARE = 0.1


class BradleyTerry(Stored, BaseEstimator):
    """Score things from pairwise comparisons, allowing for each judge's habits.

    The log odds that a judge prefers the left thing, with a tie as half a win, are
    ``reliability * (left score - right score) + side bias + covariates @ biases``.
    Judges are shrunk toward the average judge, by an amount learnt from the data.
    :ref:`ranking` is the guide.

    Parameters
    ----------
    judges : bool, default=True
        Give each judge a reliability, biases and a readiness to call a tie. False is
        the textbook model: one judge, no side bias, and every row of equal weight.
    alpha : float or "auto", default="auto"
        The penalty is ``alpha * sum(scores ** 2)``. "auto" learns it. It is never
        below 1e-9, so that scores are finite.
    max_iter : int, default=300
        The most steps of Fisher scoring.
    tol : float, default=1e-4
        Stop when no parameter moves by more.

    Attributes
    ----------
    names_ : ndarray of shape (n_things,)
        The things, sorted.
    scores_ : ndarray of shape (n_things,)
        Log odds for an average judge, with mean 0 in each part.
    parts_ : ndarray of shape (n_things,)
        Each thing's part of the graph of comparisons; 0 is the largest. Scores of
        different parts cannot be compared.
    biases_ : dict of str to float
        The average judge's log odds for the left "side", and for a unit of each
        covariate.
    confounded_ : list of str
        Those of `biases_` that the data cannot separate from quality.
    warnings_ : tuple of str
        What `fit` warned of.
    n_iter_ : int
        The number of steps taken.
    converged_ : bool
        Whether `tol` was reached.

    Examples
    --------
    >>> from skcrowd.ranking import BradleyTerry, Comparisons
    >>> pairs = Comparisons(list("abbc"), list("bacb"), list("aabb"))
    >>> model = BradleyTerry().fit(pairs)
    >>> model.names_[model.scores_.argsort()[::-1]].tolist()
    ['a', 'b', 'c']
    """

    def __init__(
        self,
        *,
        judges: bool = True,
        alpha: float | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
    ) -> None:
        self.judges = judges
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, comparisons: Comparisons, y: None = None) -> Self:
        """Learn the scores and the judges.

        Parameters
        ----------
        comparisons : Comparisons
            The verdicts. If one side never wins, they are taken to list the winner
            first or last, and no side bias is fitted.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted model. It keeps the comparisons, for its intervals.
        """
        check_comparisons(comparisons)
        check_number("alpha", self.alpha, minimum=0, unless="auto")
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, minimum=0)
        totals = np.bincount(comparisons._outcomes, minlength=3)

        # Covariates are scaled to a mean square of 1, so that units do not matter.
        has_side = self.judges and comparisons.sided and totals[[LEFT, RIGHT]].all()
        self._scales = {"side": 1.0} if has_side else {}
        for name in comparisons.controlled:
            mean_square = np.mean(comparisons.covariates[name] ** 2)
            self._scales[name] = float(np.sqrt(mean_square)) or 1.0

        # Ties and soft preferences make the points vary less than wins and losses.
        points, given = comparisons.points, comparisons.weights
        dispersion = 1 - 4 * points @ (1 - points) / (len(comparisons) + 1)
        # The weights add up to Kish's effective number of rows.
        weights = given * (given.sum() / (given @ given) / dispersion)
        if self.judges:
            weights *= opinion_weights(comparisons)
        self._rows = tally(
            comparisons, weights, self._features(comparisons), self.judges
        )
        design = self._rows.design

        self.confounded_ = [
            name
            for name, feature in zip(self._scales, design.features, strict=True)
            if unexplained_share(self._rows, feature)
            < (_MIN_SIDE_SHARE if name == "side" else _MIN_COVARIATE_SHARE)
        ]
        common_precision = np.full(len(self._scales), 1 / SCORE_VARIANCE)
        if "side" in self.confounded_:
            common_precision[0] = _HELD_AT_ZERO
        score_precision = None
        if not isinstance(self.alpha, str):
            score_precision = 2 * max(self.alpha, _MIN_ALPHA) / dispersion
        self._solution = solve(
            design, score_precision, common_precision, self.max_iter, self.tol
        )
        vector, _, self.n_iter_, self.converged_ = self._solution
        self._ties = fit_ties(design, design.log_odds(vector), dispersion)

        self.names_, self.parts_ = comparisons.names, design.parts
        self.scores_, common, _ = design.split(vector)
        self.biases_ = {
            name: float(value / scale)
            for (name, scale), value in zip(self._scales.items(), common, strict=True)
        }
        self._judge_table: pd.DataFrame | None = None
        self.warnings_ = tuple(self._caveats())
        for message in self.warnings_:
            warn(message, CrowdWarning)
        if not self.converged_:
            warn("The scores were still moving. Raise max_iter.", ConvergenceWarning)
        return self

    def _features(self, comparisons: Comparisons) -> NDArray:
        columns = {"side": float(comparisons.sided)} | comparisons.covariates
        if absent := [name for name in self._scales if name not in columns]:
            raise InputError(
                f"The model controls for {listed(absent)}, which these comparisons "
                f"lack. Pass them in {arg('covariates')}, as 0 for no difference."
            )
        features = np.empty((len(self._scales), len(comparisons)))
        for row, (name, scale) in zip(features, self._scales.items(), strict=True):
            row[:] = columns[name] / scale
        return features

    def _caveats(self) -> list[str]:
        caveats = []
        if self.parts_.any():
            caveats.append(
                f"The things fall into {self.parts_.max() + 1:,} parts that were never "
                "compared with each other. Scores and ranks hold within a part only."
            )
        for name in self.confounded_:
            caveats.append(
                "A bias for one side cannot be told from quality, since the things "
                "mostly kept their sides. The average judge is taken to have none. "
                "Show the pairs in both orders."
                if name == "side"
                else f"A liking for {quoted(name)} cannot be told from quality, since "
                "it hardly varies for a given thing. How the scores are corrected for "
                "it rests largely on the prior."
            )
        return caveats

    @property
    def judges_(self) -> "pd.DataFrame":
        """A data frame that describes each judge; see :meth:`describe_judges`."""
        check_is_fitted(self)
        if self._judge_table is None:
            self._judge_table = self.describe_judges()
        return self._judge_table

    def describe_judges(self, delta: float = 0.05) -> "pd.DataFrame":
        """Tell each judge's reliability and biases, with intervals.

        Parameters
        ----------
        delta : float, default=0.05
            The chance that a value lies outside its interval.

        Returns
        -------
        DataFrame
            Indexed by judge. All but ``n`` and ``tie_rate`` come with ``<name>_lower``
            and ``<name>_upper``, and are NaN where they were not measured.

            - ``reliability``: 1 is the average judge, and 0 one who ignores quality.
            - ``side_bias``: log odds for the left of two equal things.
            - ``left_rate``: the share of wins given to the left.
            - ``consistency``: how often a verdict stands when the order is swapped.
            - ``<covariate>_bias``: log odds for a unit of it, between equal things.
            - ``<covariate>_rate``: the share of wins given to the thing with more.
            - ``self_bias``, if a judge is among the things: ``own_rate``, its share of
              wins by its own verdicts, less ``others_rate``, that by other judges on
              the same pairs. Only the difference has limits.
        """
        check_is_fitted(self)
        return judge_table(self._rows, self._solution, self._scales, delta)

    def predict_proba(self, comparisons: Comparisons) -> NDArray:
        """Give the chance of each verdict. Unseen judges and things count as average.

        Parameters
        ----------
        comparisons : Comparisons
            What is compared, and by whom. The winners are not used.

        Returns
        -------
        ndarray of shape (n_comparisons, 3)
            The chances of left, right and tie; the last is 0 if `fit` saw no tie.
        """
        check_is_fitted(self)
        check_comparisons(comparisons)
        scores, common, own = self._rows.design.split(self._solution.vector)
        judges = comparisons._judges
        known = self._rows.comparisons.worker_ids
        # An unseen id's place is -1, where a 0 is appended.
        judge = locate(judges.ids, known if self.judges else known[:0])[judges.codes]
        left, right = locate(comparisons.names, self.names_)[comparisons._sides]
        scores, own = np.append(scores, 0), np.pad(own, [(0, 0), (0, 1)])
        log_odds = Parameters(scores, common, own).log_odds(
            left, right, judge, self._features(comparisons)
        )
        log_nu = self._ties[0] + np.append(self._ties[1], 0)[judge]
        return outcome_probabilities(log_odds, log_nu).T

    def predict(self, comparisons: Comparisons) -> NDArray:
        """Give the likeliest verdict.

        Parameters
        ----------
        comparisons : Comparisons
            What is compared, and by whom. The winners are not used.

        Returns
        -------
        ndarray of shape (n_comparisons,)
            "left", "right" or "tie".
        """
        return OUTCOMES[self.predict_proba(comparisons).argmax(axis=1)]

    def score(self, comparisons: Comparisons, y: None = None) -> float:
        """Give the mean log likelihood of the verdicts.

        Parameters
        ----------
        comparisons : Comparisons
            The verdicts.
        y : None
            Ignored.

        Returns
        -------
        float
            At most 0; higher is better. Chances are clipped as in ``log_loss``.
        """
        chances = self.predict_proba(comparisons)
        seen = chances[np.arange(len(chances)), comparisons._outcomes]
        return float(np.log(seen.clip(min=np.finfo(float).eps)).mean())


def check_model(model: object) -> BradleyTerry:
    """Require a `BradleyTerry`."""
    if not isinstance(model, BradleyTerry):
        raise InputError(
            f"{arg('model')} must be a BradleyTerry; got {type(model).__name__}."
        )
    return model
