"""The wording of messages: arguments, users' values, counts and shares."""

import base64
import hashlib
import inspect
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from ..exceptions import ARGUMENT_MARK, CrowdWarning, InputError, InputWarning

# The flags that are not named after their argument.
_FLAGS = {"merge_labels": "--no-merge-labels", "refine": "--no-refine"}
_LIST_LENGTH = 300  # in characters
_TAG_LENGTH = 5  # two names in 33 million share a tag
_collected: ContextVar[list[str]] = ContextVar("collected")


def arg(name: str, value: str | None = None) -> str:
    """Name an argument in an error or warning; the command shows its flag instead."""
    setting = name if value is None else f"{name}={value}"
    return f"{ARGUMENT_MARK}{setting}{ARGUMENT_MARK}"


def excerpt(text: object, width: int) -> str:
    """Return the start of some prose. For a name, use `shortened`."""
    whole = str(text)
    return whole if len(whole) <= width else whole[: width - 3] + "..."


def shortened(name: object, width: int = 60) -> str:
    """Return a name in at most `width` characters, and still unlike other names.

    A long one keeps both ends, and gains a tag from a hash of the whole. The tag needs
    no list of the other names, and is the same wherever the name is shown.
    """
    text = str(name)
    if len(text) <= width:
        return text
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).digest()
    tag = " #" + base64.b32encode(digest).decode().lower()[:_TAG_LENGTH]
    n_kept = width - len("...") - len(tag)
    return f"{text[: n_kept // 2]}...{text[n_kept // 2 - n_kept :]}{tag}"


def quoted(value: object, width: int = 60) -> str:
    """Return a user's value short, on one line and without control characters."""
    return repr(shortened(value, width))


def listed(values: Iterable[object], limit: int = 20) -> str:
    """Return as many values as fit in a few lines, and how many more there are."""
    values = list(values)
    ends = accumulate(len(quoted(value)) + 2 for value in values[:limit])
    limit = max(1, sum(end <= _LIST_LENGTH for end in ends))
    shown = ", ".join(quoted(value) for value in values[:limit]) or "none"
    if len(values) > limit:
        return f"{shown} and {len(values) - limit:,} more"
    return shown


def preview(values: ArrayLike, limit: int = 10) -> str:
    """Return the first few values as a Python list, where their type matters."""
    array = np.asarray(values)
    shown = [
        quoted(v) if isinstance(v, str) else repr(v) for v in array[:limit].tolist()
    ]
    if len(array) > limit:
        shown.append("...")
    return f"[{', '.join(shown)}]"


def counted(number: int, noun: str) -> str:
    """Return "1 vote" or "2,000 votes"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(share: float) -> str:
    """Return a share as a percentage."""
    return f"{share:.1%}"


def percent_up(bound: float) -> str:
    """Return an upper bound as a percentage that is still one."""
    return percent(math.ceil(round(bound * 1000, 6)) / 1000)


def confidence_level(delta: float) -> str:
    """Return "95%" for 0.05."""
    return f"{100 * (1 - delta):.10g}%"


def warn(message: str, category: type[Warning] = InputWarning) -> None:
    """Warn, pointing at the line that called into this package."""
    if category is InputWarning and (messages := _collected.get(None)) is not None:
        messages.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("skcrowd."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Collect this thread's input warnings; ``catch_warnings`` would mix threads'."""
    token = _collected.set([])
    try:
        yield _collected.get()
    finally:
        _collected.reset(token)


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put a file's name before any complaint about its content."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error.args[0]}") from None


def as_flag(name: str, value: str | None = None) -> str:
    """Spell an argument as the command's flag."""
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    return flag if value is None else f"{flag} {value}"


def with_flags(message: object) -> str:
    """Put a message on one line, with any arguments that it names as flags."""
    if isinstance(message, InputError | InputWarning | CrowdWarning):
        message = message.spelled(as_flag)
    return " ".join(str(message).splitlines())


def printable(line: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
