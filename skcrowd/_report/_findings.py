"""What aggregation found, and its wording for people."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._votes import Votes

FLAGS = ("spammer", "adversary", "copy")
RANDOM_SAMPLE = (
    "The bound assumes that the gold items are a random sample of all items, rightly "
    "labelled. A platform's control questions are not such a sample."
)


@dataclass(frozen=True)
class Findings:
    """A fit and what was learned of it; `summary` is what ``--json`` prints."""

    aggregator: Any
    votes: Votes
    gold: np.ndarray | None
    labels: pd.DataFrame
    workers: pd.DataFrame
    summary: dict[str, Any]


def doubts(worker: Any) -> str:
    """Say what is doubtful in a row of the workers' table."""
    texts = (
        "votes near chance",
        "votes against the rest",
        f"votes in step with {worker['copy_of']}",
    )
    return ", ".join(t for flag, t in zip(FLAGS, texts, strict=True) if worker[flag])
