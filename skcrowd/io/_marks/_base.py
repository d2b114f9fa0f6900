"""What every reader of marks is asked, and what it gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from ...aggregation._marks import BOX, SPAN

# The columns that hold a mark of each kind.
VALUES = {"spans": list(SPAN), "boxes": list(BOX), "text": ["text"]}
# What is known of an item: the text that spans point into, its file, an image's size.
ITEM_DATA = ["text", "source", "width", "height"]


@dataclass(frozen=True)
class Options:
    """How the user asked for the files to be read."""

    kind: str | None = None
    format: str = "auto"
    item: Sequence[str] = ()
    worker: str | None = None
    label: str | None = None
    blank: str = "missing"
    encoding: str | None = None
    sheet: str | None = None
    is_gold: bool = False  # which names no workers


@dataclass
class Rows:
    """A row for each mark, and one with no values for each annotation that has none.

    Beside its kind's values a row has ``item``, ``worker`` and ``label`` as text, and
    ``problem``, which says why it is no valid mark. It may have ``quote``, a span's own
    text, and ``says_none``, which in a table tells "none" from a row left blank.
    `items` has ``item`` and some of `ITEM_DATA`, any number of times an item.
    """

    kind: str
    format: str
    marks: pd.DataFrame
    items: pd.DataFrame
    question: str | None = None
    dropped: Counter[str] = field(default_factory=Counter)
