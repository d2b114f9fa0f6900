"""The whole labelling job: read, fit, label, audit, correct, describe."""

from ._job import Job
from ._project._project import Project
from ._result import JobResult

__all__ = ["Job", "JobResult", "Project"]
