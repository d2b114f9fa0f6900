"""Messages and progress, on standard error."""

import shutil
import sys
import textwrap
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..exceptions import CrowdWarning, InputError, InputWarning
from ._reading import FLAGS


def as_flag(name: str, value: str | None = None) -> str:
    """Spell one of the library's arguments as the command's flag."""
    flag = FLAGS.get(name, f"--{name.replace('_', '-')}")
    return flag if value is None else f"{flag} {value}"


def worded(message: object) -> str:
    """Put a message on one line, with any arguments that it names as flags."""
    if isinstance(message, InputError | InputWarning | CrowdWarning):
        message = message.spelled(as_flag)
    return " ".join(str(message).splitlines())


def _printable(line: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _fitted(line: str) -> str:
    """On a terminal, break a long line between words."""
    if not sys.stderr.isatty():
        return line
    indent = " " * (len(line) - len(line.lstrip()) + 2)
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(
        line,
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


class Console:
    """Writes to standard error, and keeps the warnings for the summary."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._topic = ""

    def say(self, *lines: str) -> None:
        """Print some lines."""
        with suppress(OSError):  # Nobody is listening, and the work should go on.
            for line in lines if sys.stderr else ():
                print(_fitted(_printable(line)), file=sys.stderr, flush=True)

    def error(self, message: object) -> None:
        """Print why the command failed."""
        self.say(f"skcrowd: error: {self._topic}{worded(message)}")

    def warn(self, message: object, *_: object) -> None:
        """Keep a warning, once."""
        if (text := self._topic + worded(message)) not in self.warnings:
            self.warnings.append(text)

    def say_warnings(self) -> None:
        """Print the warnings that were kept."""
        self.say(*(f"Warning: {warning}" for warning in self.warnings))

    @contextmanager
    def about(self, question: str | None) -> Iterator[list[str]]:
        """Name a question in the block's messages; yield a list for its warnings."""
        self._topic = "" if question is None else f"{question}: "
        start, own = len(self.warnings), list[str]()
        yield own
        own += [text.removeprefix(self._topic) for text in self.warnings[start:]]
        self._topic = ""  # but not after an error, which is still to be printed

    @contextmanager
    def collecting_warnings(self) -> Iterator[None]:
        """Keep the warnings that are meant for users."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = self.warn  # type: ignore[assignment]
            yield

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """Show on a terminal what is being done, and for how long so far."""
        if not (sys.stderr and sys.stderr.isatty()):
            yield
            return
        start, is_done = time.monotonic(), threading.Event()

        def tick() -> None:
            while True:
                line = f"{title}... {time.monotonic() - start:.0f} s"
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
                if is_done.wait(1):
                    break
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            is_done.set()
            clock.join()
