"""The wording of errors and warnings about files.

Messages put an option's name in backticks, and the command line respells it as a flag.
"""

import warnings
from collections.abc import Iterable


def quoted(value: object, width: int = 60) -> str:
    """Return a user's value short, on one line and without control characters."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listed(values: Iterable[object], limit: int = 12) -> str:
    """Return the first few values, and how many more there are."""
    values = list(values)
    shown = ", ".join(quoted(value) for value in values[:limit]) or "none"
    return shown + (f" and {len(values) - limit:,} more" * (len(values) > limit))


def warn(message: str) -> None:
    """Tell the user of a guess or a doubt."""
    warnings.warn(message, UserWarning, stacklevel=2)
