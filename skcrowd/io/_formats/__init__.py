"""From cells to answers: a file for each format, and the one list of them."""

from ._appen import APPEN
from ._argilla import ARGILLA
from ._base import FILE_NAME as FILE_NAME
from ._base import IN_LAST as IN_LAST
from ._base import KEPT as KEPT
from ._base import NO_WORKER as NO_WORKER
from ._base import SHOWN as SHOWN
from ._base import SPANNED as SPANNED
from ._base import AbsentQuestionError as AbsentQuestionError
from ._base import Answers as Answers
from ._base import Format as Format
from ._base import Request as Request
from ._base import VoteTable as VoteTable
from ._counts import COUNTS
from ._doccano import DOCCANO
from ._doccano import UNMARKED as UNMARKED
from ._judges import FASTCHAT, INSPECT, PROMPTFOO
from ._label_studio import LABEL_STUDIO
from ._long import LONG
from ._marks import NOT_ANNOTATED as NOT_ANNOTATED
from ._marks import OTHER_SHAPE as OTHER_SHAPE
from ._marks import Annotations as Annotations
from ._marks import Mark as Mark
from ._mturk import MTURK
from ._nested import NESTED
from ._nested import OUTER_KEY as OUTER_KEY
from ._prodigy import PRODIGY
from ._readings import pointing_to_comparisons as pointing_to_comparisons
from ._readings import unknown_layout as unknown_layout
from ._sagemaker import SAGEMAKER
from ._sagemaker import select_responses as select_responses
from ._survey import SURVEY
from ._toloka import TOLOKA
from ._wide import WIDE
from ._zooniverse import ZOONIVERSE

# In the order in which they are tried: the surest signs first.
_ORDER = (
    MTURK, TOLOKA, APPEN, LABEL_STUDIO, ZOONIVERSE, PRODIGY, ARGILLA, SAGEMAKER,
    DOCCANO, FASTCHAT, PROMPTFOO, INSPECT, NESTED, SURVEY, LONG, WIDE, COUNTS,
)  # fmt: skip
FORMATS = {format.name: format for format in _ORDER}


def mark_format(table: VoteTable) -> Format | None:
    """Return the format that was asked for, or the platform whose records these are.

    It is None for a plain table. Only some platforms' `Format.marks` can be read.
    """
    if table.asked.format != "auto":
        return None if table.asked.format == "long" else FORMATS[table.asked.format]
    with_marks = (f for f in _ORDER if f.marks and f.marks.detect(table))
    others = (
        f for f in (SAGEMAKER, PROMPTFOO, INSPECT) if f.detect and f.detect(table)
    )
    return next(with_marks, None) or next(others, None)
