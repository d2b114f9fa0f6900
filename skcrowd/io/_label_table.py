"""The table of labels that the command line and the cluster path both return."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import best_class, top_classes
from ..aggregation._protocol import Aggregator, tie_shares


def label_table(
    item_ids: NDArray,
    classes: NDArray,
    proba: NDArray,
    n_votes: NDArray,
    aggregator: Aggregator,
) -> pd.DataFrame:
    """Tabulate each item's label, confidence, votes, tie flag and class scores."""
    return pd.DataFrame(
        {
            "item": item_ids,
            "label": classes[best_class(proba, tie_shares(aggregator, proba))],
            "confidence": proba.max(axis=1),
            "n_votes": np.asarray(n_votes, dtype=np.int64),
            "tie": top_classes(proba).sum(axis=1) > 1,
            **{f"score_{name}": proba[:, k] for k, name in enumerate(classes)},
        }
    )


def tie_counts(labels: Any) -> Any:
    """Count the ties that went to each label, in a data frame of pandas or of Dask."""
    return labels["label"][labels["tie"] & (labels["n_votes"] > 0)].value_counts()
