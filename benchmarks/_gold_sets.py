"""Every set of real votes that has gold, as the bounds and the audits read it."""

import numpy as np
from _common import DATA

NAMES = sorted(
    (path.parent.name for path in (DATA / "votes").glob("*/truth.csv")), key=str.lower
)


def is_llm_panel(name: str) -> bool:
    return "llm" in name


def draw(n_items: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Mark a random sample of the rows."""
    return rng.permutation(n_items) < size
