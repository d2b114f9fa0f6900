"""The whole labelling job: read, fit, label, audit, correct, describe."""

from typing import TYPE_CHECKING, Any

from ._job import Job
from ._result import JobResult

if TYPE_CHECKING:
    from ._project._project import Project

__all__ = ["Job", "JobResult", "Project"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a single job starts sooner.
    if name == "Project":
        from ._project._project import Project

        return Project
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
