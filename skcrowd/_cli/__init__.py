"""The ``skcrowd`` command."""

import atexit
import gc
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..exceptions import InputError
from ._console import say, say_error
from ._parser import build_parser

# What a shell reports for a process that these signals end.
_INTERRUPTED, _BROKEN_PIPE = 130, 141
_ALLOCATIONS_A_COLLECTION = 200_000
_BUG = 70  # EX_SOFTWARE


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


def _abandon_output() -> None:
    """Keep Python from failing again when it flushes standard output at exit."""
    if (output := sys.__stdout__) is not None and output is sys.stdout:
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if argv is None:  # The process is ours, and nearly all its objects live to its end.
        gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
        atexit.register(gc.freeze)
    try:
        arguments = build_parser().parse_args(argv)
        if sys.stdout is None and (
            vars(arguments).get("output", "") is None or vars(arguments).get("json")
        ):
            raise InputError("Standard output is closed. Write to a file with -o.")
        # The summary has the warnings that are meant for users.
        with _tidy_termination(), warnings.catch_warnings(action="ignore"):
            return arguments.run(arguments) or 0
    except KeyboardInterrupt:
        say("skcrowd: interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return _BROKEN_PIPE
    except OSError as error:
        say_error(f"{error.filename or 'Output'}: {error.strerror or error}.")
        if error.filename is None:
            _abandon_output()
    except MemoryError:
        say_error("Out of memory. Split the items into smaller files.")
    except InputError as error:
        say_error(error)
    except Exception:
        say(*traceback.format_exc().splitlines())
        say_error("This is a fault in skcrowd, not in your input. Please report it.")
        return _BUG
    return 1
