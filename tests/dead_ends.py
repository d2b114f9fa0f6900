"""Follow the advice of every error that a reader gives, in any test.

`conftest.py` installs this, so each failing input of the suite is also a test that its
message leads somewhere.
"""

import re
from dataclasses import replace
from functools import wraps

import pytest

from skcrowd import io
from skcrowd._utils import collected_warnings
from skcrowd.exceptions import ARGUMENT_MARK, InputError
from skcrowd.io._reading import RENAMED, given_options
from skcrowd.job import _classify, _labeller, _read
from skcrowd.job._log import Log
from skcrowd.job._project import _project_update

SUGGESTION = re.compile(
    r"(?:[Pp]ass|also|or) `(\w+)(?:=([^`]+))?`(?: in place of `(\w+))?".replace(
        "`", ARGUMENT_MARK
    )
)


def follow(read, given, message, seen=()):
    """Fail unless each suggested option works, or leads to a further question."""
    for name, value, replaced in SUGGESTION.findall(message):
        if not (value := value or name == "drop_invalid") or name == "item":
            continue  # The user has to choose the value.
        if given.get(name) in (value, [value]):
            pytest.fail(f"It asks for {name}={value}, which was given: {message}")
        options = {n: v for n, v in given.items() if n != replaced} | {name: value}
        try:
            with collected_warnings():
                read(options)
        except InputError as error:
            then = error.args[0]
            is_refused = f"{name}{ARGUMENT_MARK} does not work" in then
            if is_refused or ARGUMENT_MARK not in then or then in (message, *seen):
                pytest.fail(f"After {message!r}, {name}={value} gives {then!r}")
            follow(read, options, then, (message, *seen))


def checked_reader(reader):
    @wraps(reader)
    def read(source, **options):
        try:
            return reader(source, **options)
        except InputError as error:
            follow(lambda given: reader(source, **given), options, error.args[0])
            raise

    return read


def checked_job_reader(reader):
    def read(options, log, **others):
        def read_with(given):
            given = {RENAMED.get(name, name): value for name, value in given.items()}
            unset = dict.fromkeys(given_options(options))
            return reader(replace(options, **unset | given), Log(), **others)

        try:
            return reader(options, log, **others)
        except InputError as error:
            follow(read_with, given_options(options), error.args[0])
            raise

    return read


def install():
    for name in ("read_votes", "read_questions", "read_marks", "read_comparisons"):
        setattr(io, name, checked_reader(getattr(io, name)))
    for module in _read, _labeller, _classify, _project_update:
        module.read_files = checked_job_reader(module.read_files)
