"""A file for each command, with its `PURPOSE`, `add_flags` and `run`.

They import the work itself, from `_job`, only when they run.
"""

from . import aggregate, classify, sample

COMMANDS = {"aggregate": aggregate, "sample": sample, "classify": classify}
