"""From cells to answers: a file for each format, and the one list of them."""

from . import (
    _appen,
    _argilla,
    _counts,
    _doccano,
    _label_studio,
    _long,
    _mturk,
    _nested,
    _prodigy,
    _sagemaker,
    _survey,
    _toloka,
    _wide,
    _zooniverse,
)
from ._base import (
    FILE_NAME,
    KEPT,
    LIKELY_TEXT,
    AbsentQuestionError,
    Answers,
    Columns,
    Format,
)
from ._readings import unknown_layout

# In the order in which they are tried: the surest signs first.
FORMATS = {
    module.FORMAT.name: module.FORMAT
    for module in (
        _mturk,
        _toloka,
        _appen,
        _label_studio,
        _zooniverse,
        _prodigy,
        _argilla,
        _sagemaker,
        _doccano,
        _nested,
        _long,
        _wide,
        _survey,
        _counts,
    )
}

__all__ = [
    "FILE_NAME",
    "FORMATS",
    "KEPT",
    "LIKELY_TEXT",
    "AbsentQuestionError",
    "Answers",
    "Columns",
    "Format",
    "unknown_layout",
]
