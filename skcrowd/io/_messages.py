"""The wording of messages, kept short, and their way to the user from any thread."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

from .._utils import arg as arg
from .._utils import counted as counted
from .._utils import listed as _listed
from .._utils import quoted as quoted
from .._utils import warn as _warn
from ..exceptions import InputError

_LIST_LENGTH = 300  # in characters
_collected: ContextVar[list[str]] = ContextVar("collected")


def listed(values: Iterable[object], limit: int = 20) -> str:
    """Return as many values as fit in a few lines, and how many more there are."""
    values = list(values)
    ends = accumulate(len(quoted(value)) + 2 for value in values[:limit])
    return _listed(values, max(1, sum(end <= _LIST_LENGTH for end in ends)))


def warn(message: str) -> None:
    """Warn the user or, within `collected_warnings`, add to its list."""
    if (messages := _collected.get(None)) is None:
        _warn(message)
    else:
        messages.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings; ``catch_warnings`` would mix all threads'."""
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
