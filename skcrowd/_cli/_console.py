"""Messages and progress, on standard error."""

import re
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_FLAGS = {
    "gold": "--control-column",
    "label_map": "--label-map OLD=NEW",
    "missing_values": "--missing",
    "merge_labels": "--no-merge-labels",
}


def respell(message: str) -> str:
    """Put a library message on one line, with its arguments spelled as flags."""
    message = re.sub(r"`([a-z_]+)`", lambda m: _FLAGS.get(m[1], f"--{m[1]}"), message)
    message = re.sub(r"\bduplicates=", "--duplicates ", message)
    message = message.replace("audit_error_bound", "--gold")
    return " ".join(message.split())


def _printable(line: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


class Console:
    """Writes to standard error, and keeps the warnings for the summary."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def say(self, *lines: str) -> None:
        """Print some lines."""
        with suppress(OSError):  # Nobody is listening, and the work should go on.
            for line in lines if sys.stderr else ():
                print(_printable(line), file=sys.stderr, flush=True)

    def error(self, message: str) -> None:
        """Print why the command failed."""
        self.say(f"skcrowd: error: {respell(message)}")

    def warn(self, message: object, *_: Any) -> None:
        """Keep a warning, once."""
        if (text := respell(str(message))) not in self.warnings:
            self.warnings.append(text)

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
