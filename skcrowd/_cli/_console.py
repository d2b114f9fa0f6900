"""Messages and progress, on standard error."""

import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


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


def say(*lines: str) -> None:
    """Print some lines."""
    with suppress(OSError):  # Nobody is listening, and the work should go on.
        for line in lines if sys.stderr else ():
            print(_fitted(line), file=sys.stderr, flush=True)


def say_error(message: object) -> None:
    """Print why the command failed."""
    from .._utils import printable, with_flags

    say(f"skcrowd: error: {printable(with_flags(message))}")


class Progress:
    """Shows on a terminal what is being done, and for how long so far."""

    def __init__(self) -> None:
        self._titles: list[str] = []

    def _show(self, is_done: threading.Event) -> None:
        start, width = time.monotonic(), 0
        while True:
            line = f"{self._titles[-1]}... {time.monotonic() - start:.0f} s"
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            if is_done.wait(1):
                break
        print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)

    @contextmanager
    def __call__(self, title: str) -> Iterator[None]:
        is_done = threading.Event()
        clock = threading.Thread(target=self._show, args=[is_done], daemon=True)
        self._titles.append(title)
        # A step within a step only changes the title.
        if len(self._titles) == 1 and sys.stderr and sys.stderr.isatty():
            clock.start()
        try:
            yield
        finally:
            is_done.set()
            if clock.is_alive():
                clock.join()
            self._titles.pop()
