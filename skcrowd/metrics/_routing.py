"""Let scorers ask scikit-learn for `sample_weight`."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sklearn.utils.metadata_routing import MetadataRequest

Scorer = TypeVar("Scorer", bound=Callable[..., float])


def weight_request(owner: str, alias: bool | str | None = True) -> MetadataRequest:
    """Return the request that metadata routing reads."""
    request = MetadataRequest(owner=owner)
    request.score.add_request(param="sample_weight", alias=alias)
    return request


def takes_sample_weight(scorer: Scorer) -> Scorer:
    """Mark a function as wanting the weights, with metadata routing or without."""
    vars(scorer).update(
        get_metadata_routing=partial(weight_request, scorer.__name__),
        # Without routing, a search asks this of every scorer in a dict.
        _accept_sample_weight=lambda: True,
    )
    return scorer
