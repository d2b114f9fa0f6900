"""The whole labelling job: read, fit, label, audit, correct, describe."""

from ._job import Job
from ._job import check_outputs_of as check_outputs_of
from ._job import check_runnable as check_runnable
from ._log import Log as Log
from ._result import JobResult
from ._sample import draw_sample as draw_sample

# The other names serve the command.
__all__ = ["Job", "JobResult"]
