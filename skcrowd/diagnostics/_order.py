"""Tell grades and scores from unordered classes."""

import re

import numpy as np
from numpy.typing import NDArray

from .._votes import Votes, VotesLike, as_votes, thin
from ..metrics import krippendorff_alpha

# The usual wordings, from lowest to highest. Synonyms share a rank.
_SCALES = [
    "strongly disagree/completely disagree < disagree < somewhat disagree/slightly "
    "disagree < neutral/undecided/neither agree nor disagree < somewhat agree/slightly "
    "agree < agree < strongly agree/completely agree",
    "very dissatisfied/very unsatisfied < dissatisfied/unsatisfied < somewhat "
    "dissatisfied < neutral/neither satisfied nor dissatisfied < somewhat satisfied < "
    "satisfied < very satisfied",
    "very unlikely < unlikely < somewhat unlikely < neutral < somewhat likely < likely "
    "< very likely",
    "terrible/awful/very bad/very poor < bad/poor < below average < fair/average/ok/"
    "okay/neutral/acceptable < above average < good < very good/great < excellent < "
    "perfect/outstanding",
    "very negative < negative < somewhat negative/slightly negative < neutral < "
    "somewhat positive/slightly positive < positive < very positive",
    "much worse < worse < slightly worse < same/about the same < slightly better < "
    "better < much better",
    "never < rarely/seldom < sometimes/occasionally < often/frequently < very often/"
    "usually < always",
    "not at all < slightly/a little < somewhat/moderately < very/a lot < extremely",
    "none < very low < low/mild < medium/mid/moderate < high/severe < "
    "very high/critical",
    "irrelevant/not relevant < slightly relevant < somewhat relevant/partially "
    "relevant < relevant < highly relevant/very relevant < perfectly relevant",
]
_LEADING_NUMBER = re.compile(r"\s*([-+]?\d+(?:\.\d+)?)(?!\w)")
# Numbers count as ordered if the ordinal level of alpha explains this share of the
# disagreement. For numbers that are only class codes, it explains about none.
_NEAR_MISS_GAIN = 0.1
_MAX_VOTES = 100_000


def _ranks_of_words(labels: list[str]) -> NDArray | None:
    """Return each label's rank, by the number that it starts with or by its wording."""
    numbers = [_LEADING_NUMBER.match(label) for label in labels]
    if all(numbers):
        return np.array([float(number[1]) for number in numbers if number])
    words = [" ".join(re.split(r"[\s_-]+", label.strip().lower())) for label in labels]
    for scale in _SCALES:
        ranks = {
            word: rank
            for rank, synonyms in enumerate(scale.split(" < "))
            for word in synonyms.split("/")
        }
        if all(word in ranks for word in words):
            return np.array([ranks[word] for word in words])
    return None


def _are_near_misses(votes: Votes) -> bool:
    """Tell whether workers who disagree mostly name neighbouring numbers."""
    sample = votes[thin(len(votes), votes.n_votes, _MAX_VOTES)]
    sample = sample[sample.votes_per_item > 1]
    if np.count_nonzero(sample.votes_per_class) < 2:
        return False
    ordinal, nominal = (
        krippendorff_alpha(sample, level=n) for n in ("ordinal", "nominal")
    )
    return ordinal - nominal > _NEAR_MISS_GAIN * (1 - nominal)


def suggest_order(votes: VotesLike) -> NDArray | None:
    """Return the classes from lowest to highest, or None if they look unordered.

    Three or more labels count as ordered if they are fractional numbers, whole numbers
    whose disagreements are mostly near misses, texts that start with distinct numbers,
    or a usual English wording, such as "disagree", "neutral" and "agree".
    """
    votes = as_votes(votes)
    classes = votes.classes
    if len(classes) < 3:
        return None
    if votes.ordered:
        return classes
    if classes.dtype.kind in "iuf":
        is_fractional = (classes != classes.round()).any()
        return classes if is_fractional or _are_near_misses(votes) else None
    ranks = _ranks_of_words([str(label) for label in classes])
    if ranks is None or len(set(ranks)) < len(classes):
        return None
    return classes[np.argsort(ranks)]
