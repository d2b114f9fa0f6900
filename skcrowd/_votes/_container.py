"""The container of votes."""

from copy import copy
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils import MISSING, is_missing, locate, preview, recode, unique_ids
from ..exceptions import InputError
from ._counts import (
    class_totals,
    count_votes,
    item_totals,
    label_totals,
    list_votes,
    move_columns,
    worker_totals,
)
from ._encoding import categorical_order, encode_ids, encode_labels
from ._features import match_ids, split_ids
from ._long import long_columns
from ._matrix import read_cells

ANONYMOUS = "anonymous"
_MAX_DENSE_CELLS = 100_000_000


class Votes:
    """Sparse votes of workers on items.

    A row is an item and a column a worker. Memory follows the number of votes.
    scikit-learn splits ``Votes`` by row, whether as ``X`` or as ``y``. The rules for
    reading input are in :ref:`votes`.

    Parameters
    ----------
    matrix : array-like, sparse matrix or data frame of shape (n_items, n_workers)
        Labels: numbers, strings or booleans. NaN, None, NA and an absent sparse
        entry are no vote. A data frame's index and columns become the ids.
    missing_values : number or str, default=np.nan
        One more value that means no vote.
    classes : array-like, default=None
        Every possible label. By default, those that occur.
    order : array-like, default=None
        In place of `classes`, every label from lowest to highest. An ordered
        Categorical brings its own.
    duplicates : {"last", "first", "all", "error"}, default="last"
        What to do where a sparse matrix stores a cell twice; see :meth:`from_long`.

    Attributes
    ----------
    item_ids : ndarray of shape (n_items,)
        The id of each row.
    worker_ids : ndarray of shape (n_workers,)
        The id of each column.
    classes : ndarray of shape (n_classes,)
        The labels, sorted or in the order that was given.
    ordered : bool
        Whether an order was given.

    Examples
    --------
    >>> from skcrowd import Votes
    >>> votes = Votes([["cat", "cat", None], ["dog", "cat", "dog"]])
    >>> votes
    <Votes: 5 votes, 2 items, 3 workers, classes ['cat', 'dog']>
    >>> votes[[1]].n_votes
    3
    """

    item_ids: NDArray
    worker_ids: NDArray
    classes: NDArray
    ordered = False
    # Whether the user named the items, so features may list them in another order.
    has_ids = False
    _counts: sparse.csr_array

    def __init__(
        self,
        matrix: Any,
        *,
        missing_values: Any = np.nan,
        classes: ArrayLike | None = None,
        order: ArrayLike | None = None,
        duplicates: str = "last",
    ) -> None:
        if isinstance(matrix, Votes):
            raise TypeError("These are Votes already; use them as they are.")
        rows, columns, labels, self.item_ids, self.worker_ids = read_cells(
            matrix, missing_values, order if classes is None else classes
        )
        if order is None and classes is None:
            order = categorical_order(matrix, missing_values)
        self.ordered = order is not None
        self.has_ids = not np.array_equal(self.item_ids, np.arange(len(self.item_ids)))
        self.classes, codes = encode_labels(labels, missing_values, classes, order)
        self._store(rows, columns, codes, duplicates)

    @classmethod
    def from_long(
        cls,
        items: Any,
        workers: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        *,
        item_ids: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        order: ArrayLike | None = None,
        duplicates: str = "last",
        missing_values: Any = np.nan,
    ) -> Self:
        """Build from a data frame, or three columns, with one vote a row.

        Parameters
        ----------
        items, workers, labels : array-like of shape (n_rows,)
            What was voted on, by whom, and how. A missing label is no vote. With
            ``workers=None`` the votes are anonymous: one column holds them all.
            Or, alone, a pandas or polars data frame. Its columns are found by name:
            item or task, worker or annotator, label or answer, and the like.
        item_ids : array-like, default=None
            The items in the order of the rows of ``X``. It may list items that have
            no vote. By default, the sorted ids.
        classes : array-like, default=None
            Every possible label. By default, those that occur.
        order : array-like, default=None
            In place of `classes`, every label from lowest to highest. An ordered
            Categorical brings its own.
        duplicates : {"last", "first", "all", "error"}, default="last"
            Which votes of a repeated (item, worker) pair to keep. "last" warns.
        missing_values : number or str, default=np.nan
            One more label that means no vote.

        Returns
        -------
        Votes
            The votes, with workers in the order of their ids.

        Examples
        --------
        >>> from skcrowd import Votes
        >>> Votes.from_long(["q2", "q1", "q1"], [7, 7, 8], [1, 0, 1]).item_ids.tolist()
        ['q1', 'q2']
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"worker": [7, 8], "task": "q1", "label": [0, 1]})
        >>> Votes.from_long(frame)
        <Votes: 2 votes, 1 items, 2 workers, classes [0, 1]>
        """
        if labels is None:
            if workers is not None:
                raise InputError(
                    "Votes.from_long takes one data frame, or three columns: items, "
                    "workers and labels. For anonymous votes pass None as workers."
                )
            items, workers, labels = long_columns(items)
        votes = cls.__new__(cls)
        votes.has_ids = True
        votes.item_ids, rows = encode_ids(items, "items")
        if workers is None:
            votes.worker_ids, duplicates = np.array([ANONYMOUS], dtype=object), "all"
            columns = np.zeros(len(rows), dtype=np.int32)
        else:
            votes.worker_ids, columns = encode_ids(workers, "workers")
        if item_ids is not None:
            wanted = unique_ids(item_ids, "item_ids")
            places = locate(votes.item_ids, wanted)
            if (places == MISSING).any():
                raise InputError(
                    f"Items {preview(votes.item_ids[places == MISSING])} are not in "
                    f"item_ids={preview(wanted, 3)}. Add them or, to leave their votes "
                    "out, call Votes.from_long(...).reindex(item_ids)."
                )
            votes.item_ids, rows = wanted, recode(rows, places)
        if order is None and classes is None:
            order = categorical_order(labels, missing_values)
        votes.ordered = order is not None
        votes.classes, codes = encode_labels(labels, missing_values, classes, order)
        votes._store(rows, columns, codes, duplicates)
        return votes

    def _store(
        self, rows: NDArray, columns: NDArray, codes: NDArray, duplicates: str
    ) -> None:
        if not len(rows) == len(columns) == len(codes):
            raise InputError(
                "items, workers and labels must have the same length, one entry a "
                f"vote; got {len(rows)}, {len(columns)} and {len(codes)}."
            )
        cast = codes != MISSING
        if not cast.all():
            rows, columns, codes = rows[cast], columns[cast], codes[cast]
        shape = (*self.shape, len(self.classes))
        self._counts = count_votes(rows, columns, codes, shape, duplicates)

    def _replace(self, counts: sparse.csr_array, **ids: NDArray) -> Self:
        votes = copy(self)
        vars(votes).update(ids, _counts=counts)
        return votes

    @property
    def counts(self) -> sparse.csr_array:
        """The store: CSR counts by item and ``worker * n_classes + class``."""
        return self._counts

    @property
    def shape(self) -> tuple[int, int]:
        """The number of items and the number of workers."""
        return len(self.item_ids), len(self.worker_ids)

    @property
    def n_votes(self) -> int:
        """The number of votes."""
        return int(self._counts.data.sum())

    @property
    def votes_per_item(self) -> NDArray:
        """The number of votes on each item."""
        return item_totals(self._counts).astype(int)

    @property
    def votes_per_worker(self) -> NDArray:
        """The number of votes by each worker."""
        return worker_totals(self._counts, len(self.classes)).astype(int)

    @property
    def votes_per_class(self) -> NDArray:
        """The number of votes for each class."""
        return label_totals(self._counts, len(self.classes)).astype(int)

    def class_counts(self) -> NDArray:
        """Count each item's votes for each class.

        Returns
        -------
        ndarray of shape (n_items, n_classes)
            The counts, as floats.
        """
        return class_totals(self._counts, len(self.classes))

    def select_votes(self, mask: ArrayLike) -> Self:
        """Keep some of the votes.

        Parameters
        ----------
        mask : array-like of bool, of shape (n_votes,)
            Which to keep, in the order of :meth:`to_long`.

        Returns
        -------
        Votes
            With the same items, workers and classes.
        """
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.n_votes,):
            raise InputError(
                f"mask must hold True or False for each of the {self.n_votes} votes; "
                f"got {mask.dtype} of shape {mask.shape}."
            )
        counts = self._counts.copy()
        cells = np.repeat(np.arange(counts.nnz), counts.data.astype(np.intp))
        counts.data[:] = np.bincount(cells, mask, counts.nnz)
        counts.eliminate_zeros()
        return self._replace(counts)

    def _worker_places(self, ids: ArrayLike) -> NDArray:
        wanted = unique_ids([ids] if np.isscalar(ids) else list(ids), "ids")  # type: ignore[arg-type]
        places = locate(wanted, self.worker_ids)
        if (places == MISSING).any():
            raise InputError(
                f"The workers {preview(wanted[places == MISSING])} are not among these "
                f"votes' {preview(self.worker_ids, 3)}. Check the ids and their type."
            )
        return places

    def select_workers(self, ids: ArrayLike) -> Self:
        """Keep the votes of some workers.

        Parameters
        ----------
        ids : array-like
            The workers, in the order wanted.

        Returns
        -------
        Votes
            With the same items and classes, even those left with no vote.

        Examples
        --------
        >>> from skcrowd import Votes
        >>> Votes([[1, 1, 0], [0, 1, 0]]).select_workers([0, 2]).n_votes
        4
        """
        kept = self.worker_ids[self._worker_places(ids)]
        if not len(kept):
            raise InputError("No worker would be left. Keep at least one.")
        return with_columns(self, kept, self.classes)

    def drop_workers(self, ids: ArrayLike) -> Self:
        """Leave out the votes of some workers.

        Parameters
        ----------
        ids : array-like
            The workers.

        Returns
        -------
        Votes
            With the same items and classes, even those left with no vote.

        Examples
        --------
        >>> from skcrowd import Votes
        >>> Votes([[1, 1, 0], [0, 1, 0]]).drop_workers([1]).worker_ids
        array([0, 2])
        """
        return self.select_workers(np.delete(self.worker_ids, self._worker_places(ids)))

    def reindex(self, item_ids: ArrayLike) -> Self:
        """Select and order the items by id.

        Parameters
        ----------
        item_ids : array-like
            The rows wanted. An id that these votes lack gets a row with no vote.

        Returns
        -------
        Votes
            One row for each id, with the same workers and classes.
        """
        unique_ids(self.item_ids, "The item_ids of these votes")
        distinct, codes = encode_ids(item_ids, "item_ids")
        places = locate(distinct, self.item_ids)[codes]
        if len(places) and (places == MISSING).all():
            raise InputError(
                f"None of the ids {preview(distinct, 3)} is among these votes' items "
                f"{preview(self.item_ids, 3)}. Check that they are of the same type."
            )
        return self._take(places, distinct[codes])

    def align_features(self, X: Any, on: Any = None) -> tuple[Any, Self]:
        """Line features and votes up by item id, ready for ``fit(X, votes)``.

        The features keep their rows and their order. A row with no vote is not trained
        on, and votes with no row are left out with a warning.

        Parameters
        ----------
        X : data frame, array-like or sparse matrix
            The features, one row an item.
        on : column name, or array-like of shape (n_rows,), default=None
            The column of ids, or the ids themselves. By default, a column that is
            named like "item" or "id" and holds these items, or else a pandas index.

        Returns
        -------
        X : same type as the input
            The features, without the column of ids; pandas keeps it as the index.
        votes : Votes
            A row for each row of `X`.

        Examples
        --------
        >>> import pandas as pd
        >>> from skcrowd import Votes
        >>> votes = Votes.from_long(["a", "b", "b"], [7, 7, 8], [0, 1, 1])
        >>> features = pd.DataFrame({"item": ["b", "c", "a"], "size": [3, 1, 2]})
        >>> X, votes = votes.align_features(features, on="item")
        >>> list(X.columns), votes.votes_per_item.tolist()
        (['size'], [2, 0, 1])
        """
        X, ids = split_ids(X, on, self.item_ids)
        ids, places = match_ids(ids, self.item_ids, self.votes_per_item > 0)
        return X, self._take(places, ids)

    def _take(self, places: NDArray, item_ids: NDArray) -> Self:
        """Select rows; `MISSING` gives one with no vote."""
        empty_last_row = sparse.csr_array((1, self._counts.shape[1]))
        padded = sparse.vstack([self._counts, empty_last_row], format="csr")
        return self._replace(padded[places], item_ids=item_ids)

    def to_codes(self) -> tuple[NDArray, NDArray, NDArray]:
        """List the votes as places in ``item_ids``, ``worker_ids`` and ``classes``.

        Returns
        -------
        items, workers, labels : ndarray of int, of shape (n_votes,)
            One entry a vote, ordered by row and then by column.
        """
        return list_votes(self._counts, len(self.classes))

    def to_long(self) -> tuple[NDArray, NDArray, NDArray]:
        """List the votes, as :meth:`from_long` takes them.

        Returns
        -------
        items, workers, labels : ndarray of shape (n_votes,)
            One entry a vote, ordered by row and then by column.
        """
        items, workers, labels = self.to_codes()
        return self.item_ids[items], self.worker_ids[workers], self.classes[labels]

    def __len__(self) -> int:
        return len(self.item_ids)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):
            rows, *rest = rows
            if not all(
                key is Ellipsis or (isinstance(key, slice) and key == slice(None))
                for key in rest
            ):
                raise IndexError("Votes are indexed by item only: use votes[rows].")
        places = np.atleast_1d(np.arange(len(self))[rows])
        return self._replace(self._counts[places], item_ids=self.item_ids[places])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        # Counts by (item, class, worker). cross_val_predict would recode a 1-D or 2-D
        # array of labels, column by column, and lose the votes; this it leaves whole.
        n_items, n_workers = self.shape
        if n_items * n_workers * len(self.classes) > _MAX_DENSE_CELLS:
            raise InputError(
                f"Votes of {n_items} items x {n_workers} workers are too large to make "
                "dense. scikit-learn tries to when cv is a number: pass a splitter, "
                "such as cv=KFold(5, shuffle=True)."
            )
        smallest = np.min_scalar_type(int(self._counts.data.max(initial=1)))
        dense = self._counts.astype(smallest).toarray()
        # The dtype's metadata survives row selection, so it carries the workers and
        # classes.
        labelled = np.dtype(smallest, metadata={"votes": self[:0]})
        dense = dense.view(labelled) if dtype is None else dense.astype(dtype)
        return dense.reshape(n_items, n_workers, len(self.classes)).transpose(0, 2, 1)

    def __repr__(self) -> str:
        return (
            f"<Votes: {self.n_votes} votes, {self.shape[0]} items, {self.shape[1]} "
            f"workers, classes {preview(self.classes)}>"
        )


VotesLike: TypeAlias = Votes | ArrayLike | sparse.sparray | sparse.spmatrix
SomeVotes = TypeVar("SomeVotes", bound=Votes)


def votes_from_counts(
    counts: sparse.csr_array, item_ids: NDArray, worker_ids: NDArray, classes: NDArray
) -> Votes:
    """Wrap a count matrix, with no check and no copy."""
    return Votes.__new__(Votes)._replace(
        counts, item_ids=item_ids, worker_ids=worker_ids, classes=classes
    )


def votes_from_array(array: NDArray) -> Votes:
    """Undo `Votes.__array__`, on any of its rows. Only the items' ids are lost."""
    n_items, n_classes, n_workers = array.shape
    flat = array.transpose(0, 2, 1).reshape(n_items, -1)
    counts = sparse.csr_array(flat).astype(float)
    # Numbers in place of lost ids could match the wrong items or workers.
    item_ids = np.array([f"row {n}" for n in range(n_items)], dtype=object)
    if array.dtype.metadata:
        return array.dtype.metadata["votes"]._replace(counts, item_ids=item_ids)
    worker_ids = np.array([f"column {n}" for n in range(n_workers)], dtype=object)
    return votes_from_counts(counts, item_ids, worker_ids, np.arange(n_classes))


def with_columns(votes: SomeVotes, worker_ids: NDArray, classes: NDArray) -> SomeVotes:
    """Lay votes out for these workers and classes; any others' are left out."""
    counts = move_columns(
        votes.counts,
        locate(votes.worker_ids, worker_ids),
        locate(votes.classes, classes),
        (len(worker_ids), len(classes)),
    )
    return votes._replace(counts, worker_ids=worker_ids, classes=classes)


def as_votes(
    votes: VotesLike, missing_values: Any = np.nan, classes: ArrayLike | None = None
) -> Votes:
    """Read a vote matrix, unless it is `Votes` already."""
    if not isinstance(votes, Votes):
        return Votes(votes, missing_values=missing_values, classes=classes)
    if not is_missing(missing_values) and missing_values in votes.classes.tolist():
        raise InputError(
            f"missing_values={missing_values!r} is one of these Votes' classes. Pass "
            "missing_values to Votes, not to the aggregator."
        )
    return votes
