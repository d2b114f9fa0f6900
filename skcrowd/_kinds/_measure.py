"""The loss that a verdict bounds, in plain words."""

from dataclasses import dataclass

from .._utils import counted


@dataclass(frozen=True)
class Measure:
    """How to speak of a kind's mean loss."""

    key: str  # its name in the summary
    answer: str = "label"  # what a unit gets
    unit: str = "item"
    # For a loss between 0 and 1: a sentence with the fields "share" and "answers".
    graded_claim: str = ""

    @property
    def is_binary(self) -> bool:
        """Whether an answer is simply right or wrong."""
        return not self.graded_claim

    def claim(self, share: str, n_units: int) -> str:
        """Say that the mean loss is `share`, such as "at most 5.0%"."""
        claim = self.graded_claim or "{share} of the {answers} are wrong"
        return claim.format(share=share, answers=counted(n_units, self.answer))

    def promise(self, share: str) -> str:
        """Say what will be left after a review."""
        if self.is_binary:
            return f"{share} of the {self.answer}s stay wrong"
        return f"the error is {share}"
