"""The ``skcrowd`` command."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from ._console import Console
from ._parser import parse

# What a shell reports for a process that these signals end.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Let a request to stop unwind the stack, so that no partial file is left."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    console = Console()
    try:
        arguments = parse(argv)
        with _tidy_termination(), console.collecting_warnings():
            # Imported late, so that --help need not wait for scikit-learn.
            name = "cluster" if arguments.scheduler else arguments.command
            import_module(f"._{name}", __name__).run(arguments, console)
    except KeyboardInterrupt:
        console.say("skcrowd: interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        console.error(f"{subject}{error.strerror or error}.")
    except MemoryError:
        console.error("Out of memory. Split the items into smaller files.")
    except ValueError as error:
        console.error(str(error))
    else:
        return 0
    return 1
