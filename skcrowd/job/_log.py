"""Keep a run's warnings, and word its messages in the job's own keywords."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from .._utils import arg, warn, with_flags
from ..exceptions import InputError

# Given a step's title, the context in which it runs.
Progress = Callable[[str], AbstractContextManager[object]]


def _rename(message: BaseException, old: str, new: str) -> None:
    if message.args and isinstance(text := message.args[0], str):
        for end in (arg(old)[-1], "="):
            text = text.replace(arg(old)[:-1] + end, arg(new)[:-1] + end)
        message.args = (text, *message.args[1:])


class Log:
    """A run's warnings, and the means to show its progress."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.step: Progress = progress or (lambda title: nullcontext())
        self._warnings: list[Warning] = []
        self._by_question: dict[str | None, list[str]] = {}

    @property
    def texts(self) -> list[str]:
        """Each warning once, as the console has it."""
        return list(dict.fromkeys(map(with_flags, self._warnings)))

    def _keep(self, message: Warning, *_: object) -> None:
        self._warnings.append(message)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep the warnings that are meant for users."""
        with warnings.catch_warnings(), self.renaming("missing_values", "missing"):
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = self._keep  # type: ignore[assignment]
            yield

    @contextmanager
    def renaming(self, old: str, new: str) -> Iterator[None]:
        """Give an argument in the block's messages the name that it has in a job."""
        start = len(self._warnings)
        try:
            yield
        except InputError as error:
            _rename(error, old, new)
            raise
        for message in self._warnings[start:]:
            _rename(message, old, new)

    @contextmanager
    def about(self, question: str | None) -> Iterator[list[str]]:
        """Name a question in the block's messages; yield a list for its warnings."""
        topic = "" if question is None else f"{question}: "
        start, own = len(self._warnings), self._by_question.setdefault(question, [])
        try:
            with self.renaming("missing_values", "missing"):
                yield own
        except InputError as error:
            error.args = (topic + error.args[0],)
            raise
        own[:] = dict.fromkeys([*own, *map(with_flags, self._warnings[start:])])
        for message in self._warnings[start:]:
            message.args = (f"{topic}{message.args[0]}",)

    def repeat(self) -> None:
        """Give each warning once more, to Python."""
        for text, category in {w.args[0]: type(w) for w in self._warnings}.items():
            warn(text, category)
