"""Leave-one-out means of a linear smoother, in closed form."""

import numpy as np
from numpy.typing import NDArray

# Where there is no closed form. Three fits on two thirds of the rows cost two on all.
N_FOLDS = 3


def with_ones(Y: NDArray) -> NDArray:
    """Append the column that `without_own_mean` needs."""
    return np.column_stack([Y, np.ones(len(Y))])


def without_own_mean(held_out: NDArray, Y: NDArray) -> NDArray:
    """Take each row out of the mean that `Y` was centred on, too.

    `held_out` holds the leave-one-out means of ``with_ones(Y)``.
    """
    mean_of_others = -Y / max(len(Y) - 1, 1)
    return held_out[:, :-1] + mean_of_others * (1 - held_out[:, -1:])
