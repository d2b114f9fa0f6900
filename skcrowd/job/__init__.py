"""The whole labelling job: read, fit, label, audit, correct, describe."""

from ._job import Job
from ._result import JobResult

__all__ = ["Job", "JobResult"]
