"""Between class probabilities and the scores that a regressor learns and gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._em import softmax_rows

# Scores beyond this many widths below zero are treated alike, so none underflows.
_DEEPEST = 30


class Link(NamedTuple):
    """How scores of several classes become probabilities.

    A score is floored smoothly at zero, over `width` times the share of an average
    class, and then raised to `power`.
    """

    width: float
    power: float


# Noise in the votes and the regression's shrinkage both flatten the scores. Against
# gold, squaring had about the least log loss, for 3 to 10 classes and clean labels too.
FOR_LABELS = Link(width=0.5, power=2)
# Probabilities that the user gave as `y` should come back nearly unchanged, except that
# none is 0.
FOR_PROBABILITIES = Link(width=0.02, power=1)


def soften(proba: NDArray, temperature: float) -> NDArray:
    """Raise probabilities to ``1 / temperature``, which keeps each row's order."""
    if temperature == 1:
        return proba
    powers = (proba / proba.max(axis=1, keepdims=True)) ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)


def as_columns(scores: NDArray, n_classes: int) -> NDArray:
    """Give a column for each class, where two classes have the second's score only."""
    scores = scores.reshape(len(scores), -1).astype(float)
    return np.column_stack([1 - scores, scores]) if n_classes == 2 else scores


def linked_proba(scores: NDArray, link: Link) -> NDArray:
    """Return probabilities above zero, in the order of the scores."""
    # A row with no positive score is lifted, so that the floor cannot level it.
    scores = scores - scores.max(axis=1, keepdims=True).clip(max=0)
    widths = (scores * scores.shape[1] / link.width).clip(min=-_DEEPEST)
    return softmax_rows(link.power * np.log(np.logaddexp(0, widths)))


def clipped_proba(scores: NDArray) -> NDArray:
    """Return the probabilities of a classifier that release 1 fitted."""
    # No upper clip before the division: it would tie two scores above 1.
    proba, best = scores.clip(min=0), scores.max(axis=1, keepdims=True)
    proba = np.where(best > 0, proba, scores == best)
    return proba / proba.sum(axis=1, keepdims=True)
