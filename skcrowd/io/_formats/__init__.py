"""From cells to answers: a file for each format, and the one list of them."""

from ._appen import APPEN
from ._argilla import ARGILLA
from ._base import Format, VoteTable
from ._counts import COUNTS
from ._doccano import DOCCANO
from ._documents import BRAT, COCO, CONLL, NER_ANNOTATOR
from ._inspect import INSPECT
from ._judges import FASTCHAT
from ._label_studio import LABEL_STUDIO
from ._long import LONG
from ._mturk import MTURK
from ._nested import NESTED
from ._openai_batch import OPENAI_BATCH
from ._prodigy import PRODIGY
from ._promptfoo import PROMPTFOO
from ._sagemaker import SAGEMAKER
from ._survey import SURVEY
from ._toloka import TOLOKA
from ._wide import WIDE
from ._zooniverse import ZOONIVERSE

# In the order in which they are tried: the surest signs first.
_ORDER = (
    BRAT, CONLL, COCO, NER_ANNOTATOR, MTURK, TOLOKA, APPEN, LABEL_STUDIO, ZOONIVERSE,
    PRODIGY, ARGILLA, SAGEMAKER, DOCCANO, FASTCHAT, PROMPTFOO, INSPECT, OPENAI_BATCH,
    NESTED, SURVEY, LONG, WIDE, COUNTS,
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
