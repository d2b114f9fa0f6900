"""Aggregators that learn from per-worker counts alone, and so from any blocks."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._em import (
    Block,
    Rule,
    Statistics,
    estimate_parameters,
    expect_all,
    grow,
    make_blocks,
    map_rule,
)
from .._utils import join, locate, unique_ids
from .._votes import as_votes, encode_gold, move_columns, warn_of_gaps
from ..exceptions import InputError
from ._base import BaseAggregator


class BlockwiseAggregator(BaseAggregator):
    """Base class of the aggregators that stream, and run on a cluster."""

    _statistics: Statistics

    @abstractmethod
    def _fit_statistics(
        self, expect: Callable[[Rule | None], Statistics], start: Rule | None = None
    ) -> None:
        """Learn from a function that runs the E-step on all items; keep its result.

        EM, if there is any, begins at `start` or else at the vote shares.
        """

    def _skips_lone(self) -> bool:
        """Tell whether items with a single vote stay out of the counts."""
        return False

    def _first_rule(self, blocks: list[Block]) -> Rule | None:
        """Return where a fresh fit starts, if not at the vote shares."""
        return None

    def _fit(self, counts: sparse.csr_array, gold: NDArray | None) -> None:
        blocks = make_blocks(counts, len(self.classes_), gold, self._skips_lone())
        self._fit_statistics(partial(expect_all, blocks), self._first_rule(blocks))

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        gold: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch of items.

        Only per-worker counts are kept from earlier batches, so an item that comes
        twice counts as two items. See :ref:`scale`.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            All the votes on some new items. Votes and data frames may bring new
            workers, and any batch may bring new classes.
        y : object, default=None
            Ignored.
        gold : array-like of shape (n_items,), default=None
            Known labels of this batch, with None or NaN where unknown.
        classes : array-like, default=None
            Classes to allow for even if no vote has named them yet.

        Returns
        -------
        self
            The updated aggregator.
        """
        self._check_parameters()
        is_first = not hasattr(self, "_statistics")
        votes = (
            as_votes(X, self.missing_values, classes) if is_first else self._read_new(X)
        )
        if is_first and not votes.n_votes:
            raise InputError("The first batch has no votes. Pass items that have some.")
        workers, names = votes.worker_ids, votes.classes
        if classes is not None:
            names = join(names, unique_ids(classes, "classes"), "classes")
        if not is_first:
            workers = join(self.worker_ids_, workers, "worker ids")
            names = join(self.classes_, names, "labels")
            if classes is None and len(names) > max(
                len(self.classes_), len(votes.classes)
            ):
                warn_of_gaps(names, self.missing_values)
        names = np.sort(names)
        codes = encode_gold(gold, len(votes), names, self.missing_values)
        counts = move_columns(
            votes._counts,
            locate(votes.worker_ids, workers),
            locate(votes.classes, names),
            (len(workers), len(names)),
        )
        if is_first:
            self._set_ids(workers, names)
            self._fit(counts, codes)
            return self
        places = locate(self.classes_, names)
        self._set_ids(workers, names)
        past = grow(self._statistics, len(workers), places, len(names))
        blocks = make_blocks(counts, len(names), codes, self._skips_lone())
        start = map_rule(*estimate_parameters(past))
        self._fit_statistics(lambda rule: past + expect_all(blocks, rule), start)
        return self
