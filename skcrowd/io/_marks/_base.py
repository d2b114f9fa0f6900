"""What every reader of marks gives."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from ...aggregation._marks import BOX, SPAN
from .._reading import Request

# The columns that hold a mark of each kind.
VALUES = {"spans": list(SPAN), "boxes": list(BOX), "text": ["text"]}
# What is known of an item: the text that spans point into, its file, an image's size.
SIZE = ["width", "height"]
ITEM_DATA = ["text", "source", *SIZE]


Options = Request  # the name by which older pickles of a MarkFile know it


@dataclass
class Rows:
    """The marks on one question.

    `marks` has a row for each mark, and one with no values for an answer that has none.
    Beside its kind's values it has ``label``, and ``problem``, which says why it is no
    valid mark. It may have ``quote``, a span's own text; ``copy`` and `SIZE`, its
    item's text and size as that row has them; and ``says_none``, which in a table tells
    "none" from a row left blank. `items` has some of `ITEM_DATA`.

    Both are indexed by the row of the source, until `read_rows` gives `marks` an
    ``item`` and a ``worker``, and `items` a row for each item.
    """

    kind: str
    marks: pd.DataFrame
    items: pd.DataFrame
    question: str | None = None
    format: str = "long"
    dropped: Counter[str] = field(default_factory=Counter)
