"""What stands in for the truth when a classifier is scored against votes."""

from numpy.typing import NDArray

from .._votes import Votes
from ._crowd import describe_crowd
from ._responses import Responses, winners


def trusted_labels(votes: Votes) -> NDArray:
    """Return, as shares of the classes, what the better half of the voters say.

    Their majority vote has the lowest error, so it gives the tightest bound. With
    correlated errors, though, the majority carries the crowd's bias, which a classifier
    learns too. Their vote shares are then the safer reference.
    """
    responses, n_classes = Responses.from_votes(votes), len(votes.classes)
    ranks = responses.ranks(winners(responses.tally(n_classes)))
    tally = responses.tally(n_classes, 2 * ranks < responses.per_item[responses.item])
    if describe_crowd(votes).is_correlated:
        return tally / tally.sum(axis=1, keepdims=True).clip(1)
    return winners(tally)
