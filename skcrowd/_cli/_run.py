"""From flags to a job, and from its result to files and the console.

The job is imported only here, when it runs, so that --help is instant.
"""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..exceptions import InputError
from ._console import Progress, say

if TYPE_CHECKING:
    from ..job import Job

_OUTPUTS = ("delivered", "workers", "review", "report")


def job_of(arguments: Namespace) -> "Job":
    """Return the job with a keyword for each flag, or refuse the flags."""
    from .._utils import with_flags
    from ..io._labels import renamings
    from ..job import Job
    from ..job._job import check_runnable

    flags: dict[str, Any] = dict(vars(arguments))
    if arguments.order and len(arguments.order) == 1:
        flags["order"] = [grade.strip() for grade in arguments.order[0].split(",")]
    try:
        flags["label_map"] = renamings(arguments.label_map or ())
        job = Job(**{f.name: flags[f.name] for f in fields(Job) if f.name in flags})
        if arguments.command != "sample":
            check_runnable(job)
    except InputError as error:
        arguments.refuse(with_flags(error))
    return job


def label(arguments: Namespace) -> None:
    """Run the job, write its files, and print its summary."""
    if arguments.json and str(arguments.output) in ("-", "/dev/stdout"):
        arguments.refuse("--json takes standard output, so give -o a file's name")
    from ..io._write import write_json
    from ..job._job import check_outputs_of

    job, progress = job_of(arguments), Progress()
    outputs = {name: vars(arguments)[name] for name in _OUTPUTS}
    outputs |= {"labels": arguments.output, "model": arguments.save_model}
    check_outputs_of(job, **outputs)
    result = job.run(progress=progress)
    if arguments.output is None and not arguments.json:
        result.write(**outputs | {"labels": Path("-")})
    else:
        with progress("Writing"):
            result.write(**outputs)
    if arguments.json:
        write_json(result.summary)
    lines = str(result).splitlines()
    n_warnings = len(result.summary["warnings"])
    say(*(lines[len(lines) - n_warnings :] if arguments.json else lines))


def sample(arguments: Namespace) -> None:
    """Draw the items, and write their sheet."""
    from .._utils import printable
    from ..job._job import check_outputs_of
    from ..job._log import Log
    from ..job._sample import draw_sample

    job, log = job_of(arguments), Log(Progress())
    check_outputs_of(job, labels=arguments.output)
    sheet, lines = draw_sample(
        job, log, arguments.size, arguments.seed, arguments.margin
    )
    sheet.write(arguments.output, "audit")
    say(*map(printable, lines))
