"""Walk through the rows in blocks, so that memory does not grow with them."""

from collections.abc import Iterator
from typing import TypeAlias

from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import gen_batches

Matrix: TypeAlias = NDArray | sparse.csr_array

BLOCK_ROWS = 1024


def row_slices(n_rows: int, report: str | None = None) -> Iterator[slice]:
    """Yield slices of the rows; print `report` after each tenth of them."""
    for rows in gen_batches(n_rows, BLOCK_ROWS):
        yield rows
        if report and 10 * rows.stop // n_rows > 10 * rows.start // n_rows:
            print(f"{report}: {rows.stop:,} of {n_rows:,} rows", flush=True)
