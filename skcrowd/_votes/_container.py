"""The container of votes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils import (
    MISSING,
    factorize,
    is_missing,
    locate,
    preview,
    recode,
    unique_ids,
    warn,
)
from ..exceptions import InputError
from ._counts import count_votes, item_totals, list_votes, worker_totals
from ._matrix import read_cells

_MAX_DENSE_CELLS = 100_000_000


def warn_of_gaps(classes: NDArray, missing_values: Any) -> None:
    """Warn of classes that may well have been meant as no vote."""
    labels = set(classes.tolist())
    if is_missing(missing_values) and {-1, 0} <= labels:
        warn(
            "The labels hold both -1 and 0, and each is read as a class. If 0 means no "
            "vote (the -1/0/+1 convention), pass missing_values=0; if -1 does "
            "(Snorkel), pass missing_values=-1; if both are classes, pass "
            f"classes={preview(classes)} to Votes.",
        )
    for text in sorted(labels & {"", "nan"}):
        warn(
            f"The text {text!r} is read as a class. If it means no vote, pass "
            f"missing_values={text!r}; if not, pass classes= to Votes.",
        )


def encode_labels(
    labels: Any, missing_values: Any, classes: ArrayLike | None
) -> tuple[NDArray, NDArray]:
    """Return the sorted classes and each label's code."""
    found, codes = factorize(labels, "labels", missing_values)
    if classes is None:
        if not len(found):
            raise InputError(
                "There are no votes: every label is missing. Check the data and "
                "missing_values."
            )
        warn_of_gaps(found, missing_values)
        return found, codes
    declared = np.sort(unique_ids(classes, "classes"))
    if not len(declared):
        raise InputError("classes is empty. List every label, or pass None.")
    if not is_missing(missing_values) and missing_values in declared.tolist():
        raise InputError(
            f"{missing_values!r} is both missing_values and one of the classes. Take "
            "it out of one."
        )
    places = locate(found, declared)
    if (places == MISSING).any():
        raise InputError(
            f"The labels {preview(found[places == MISSING])} are not among "
            f"classes={preview(declared)}. Add them, or name the one that means no "
            "vote in missing_values."
        )
    return declared, recode(codes, places)


def encode_ids(ids: Any, name: str) -> tuple[NDArray, NDArray]:
    """Return the sorted ids and each entry's code; none may be missing."""
    uniques, codes = factorize(ids, name)
    n_missing = np.count_nonzero(codes == MISSING)
    if n_missing:
        raise InputError(
            f"{n_missing} of the {name} are missing. Give those rows an id, or remove "
            "them."
        )
    return uniques, codes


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
    duplicates : {"last", "first", "all", "error"}, default="last"
        What to do where a sparse matrix stores a cell twice; see :meth:`from_long`.

    Attributes
    ----------
    item_ids : ndarray of shape (n_items,)
        The id of each row.
    worker_ids : ndarray of shape (n_workers,)
        The id of each column.
    classes : ndarray of shape (n_classes,)
        The labels, sorted.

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
    _counts: sparse.csr_array

    def __init__(
        self,
        matrix: Any,
        *,
        missing_values: Any = np.nan,
        classes: ArrayLike | None = None,
        duplicates: str = "last",
    ) -> None:
        if isinstance(matrix, Votes):
            raise TypeError("These are Votes already; use them as they are.")
        rows, columns, labels, self.item_ids, self.worker_ids = read_cells(
            matrix, missing_values, classes
        )
        self._store(rows, columns, labels, missing_values, classes, duplicates)

    @classmethod
    def from_long(
        cls,
        items: ArrayLike,
        workers: ArrayLike,
        labels: ArrayLike,
        *,
        item_ids: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        duplicates: str = "last",
        missing_values: Any = np.nan,
    ) -> Self:
        """Build from three columns with one vote a row.

        Parameters
        ----------
        items, workers, labels : array-like of shape (n_rows,)
            What was voted on, by whom, and how. A missing label is no vote.
        item_ids : array-like, default=None
            The items in the order of the rows of ``X``. It may list items that have
            no vote. By default, the sorted ids.
        classes : array-like, default=None
            Every possible label. By default, those that occur.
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
        """
        votes = cls.__new__(cls)
        votes.item_ids, rows = encode_ids(items, "items")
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
        votes._store(rows, columns, labels, missing_values, classes, duplicates)
        return votes

    def _store(
        self,
        rows: NDArray,
        columns: NDArray,
        labels: Any,
        missing_values: Any,
        classes: ArrayLike | None,
        duplicates: str,
    ) -> None:
        self.classes, codes = encode_labels(labels, missing_values, classes)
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

    @classmethod
    def _from_counts(
        cls,
        counts: sparse.csr_array,
        item_ids: NDArray,
        worker_ids: NDArray,
        classes: NDArray,
    ) -> Self:
        votes = cls.__new__(cls)
        votes._counts, votes.classes = counts, classes
        votes.item_ids, votes.worker_ids = item_ids, worker_ids
        return votes

    @classmethod
    def _from_dense(cls, array: NDArray) -> Self:
        """Undo `__array__`, with places for ids and classes."""
        n_items, n_classes, n_workers = array.shape
        flat = array.transpose(0, 2, 1).reshape(n_items, -1)
        counts = sparse.csr_array(flat).astype(float)
        # The ids are lost, and numbers in their place could match the wrong workers.
        workers = np.array([f"column {n}" for n in range(n_workers)], dtype=object)
        return cls._from_counts(
            counts, np.arange(n_items), workers, np.arange(n_classes)
        )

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
        empty_last_row = sparse.csr_array((1, self._counts.shape[1]))
        padded = sparse.vstack([self._counts, empty_last_row], format="csr")
        return self._from_counts(
            padded[places], distinct[codes], self.worker_ids, self.classes
        )

    def to_long(self) -> tuple[NDArray, NDArray, NDArray]:
        """List the votes, as :meth:`from_long` takes them.

        Returns
        -------
        items, workers, labels : ndarray of shape (n_votes,)
            One entry a vote, ordered by row and then by column.
        """
        items, workers, labels = list_votes(self._counts, len(self.classes))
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
        return self._from_counts(
            self._counts[places], self.item_ids[places], self.worker_ids, self.classes
        )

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
        dense = np.asarray(self._counts.astype(smallest).toarray(), dtype=dtype)
        return dense.reshape(n_items, n_workers, len(self.classes)).transpose(0, 2, 1)

    def __repr__(self) -> str:
        return (
            f"<Votes: {self.n_votes} votes, {self.shape[0]} items, {self.shape[1]} "
            f"workers, classes {preview(self.classes)}>"
        )


def as_votes(
    votes: Any, missing_values: Any = np.nan, classes: ArrayLike | None = None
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
