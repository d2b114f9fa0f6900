"""The errors and warnings that skcrowd gives."""

from collections.abc import Callable

__all__ = ["CrowdWarning", "InputError", "InputWarning"]

# Stands on both sides of an argument's name. No path can hold it, and a user's value is
# shown with it escaped.
ARGUMENT_MARK = "\0"


def _in_python(name: str, value: str | None = None) -> str:
    return f"`{name}`" if value is None else f"{name}={value!r}"


class _Message(Exception):
    """A message that knows which of its words are the names of arguments."""

    @property
    def argument(self) -> str | None:
        """The first argument that the message names, if any."""
        parts = super().__str__().split(ARGUMENT_MARK)
        return parts[1].partition("=")[0] if len(parts) > 1 else None

    def spelled(self, spell: Callable[..., str]) -> str:
        """Return the message, with each argument as ``spell(name[, value])`` has it."""
        parts = super().__str__().split(ARGUMENT_MARK)
        parts[1::2] = [spell(*part.split("=", 1)) for part in parts[1::2]]
        return "".join(parts)

    def __str__(self) -> str:
        return self.spelled(_in_python)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class InputError(_Message, ValueError):
    """A mistake in the data or the arguments. The message names the fix.

    Examples
    --------
    >>> from skcrowd.exceptions import InputError
    >>> from skcrowd.bounds import gold_needed
    >>> try:
    ...     gold_needed(margin=5)
    ... except InputError as error:
    ...     print(error.argument)
    margin
    """


class InputWarning(_Message, UserWarning):
    """A guess or a doubt about how the input is to be read.

    Examples
    --------
    >>> import warnings
    >>> from skcrowd import Votes
    >>> from skcrowd.exceptions import InputWarning
    >>> with warnings.catch_warnings(action="ignore", category=InputWarning):
    ...     Votes.from_long([1, 1], [7, 7], ["a", "b"]).n_votes
    1
    """


class CrowdWarning(_Message, UserWarning):
    """Evidence in the votes that a result should not be taken at face value.

    Examples
    --------
    >>> import warnings
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.exceptions import CrowdWarning
    >>> with warnings.catch_warnings(action="ignore", category=CrowdWarning):
    ...     MajorityVote().fit([[0], [1]] * 10, gold=[1, 0] * 10)
    MajorityVote()
    """
