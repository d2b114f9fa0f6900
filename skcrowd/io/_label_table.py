"""The table of labels that the command line and the cluster path both return."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import top_classes
from .._votes import Votes
from ..aggregation._protocol import likeliest


def label_table(aggregator: Any, votes: Votes, proba: NDArray) -> pd.DataFrame:
    """Tabulate each item's label, confidence, votes, tie flag and class scores."""
    classes = aggregator.classes_
    return pd.DataFrame(
        {
            "item": votes.item_ids,
            "label": classes[likeliest(aggregator, votes, proba)],
            "confidence": proba.max(axis=1),
            "n_votes": np.asarray(votes.votes_per_item, dtype=np.int64),
            "tie": top_classes(proba).sum(axis=1) > 1,
            **{f"score_{name}": proba[:, k] for k, name in enumerate(classes)},
        }
    )


def tie_counts(labels: Any) -> Any:
    """Count the ties that went to each label, in a data frame of pandas or of Dask."""
    return labels["label"][labels["tie"] & (labels["n_votes"] > 0)].value_counts()
