"""What every reader of marks gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ...aggregation._marks import BOX, SPAN

# The columns that hold a mark of each kind.
VALUES = {"spans": list(SPAN), "boxes": list(BOX), "text": ["text"]}
# What is known of an item: the text that spans point into, its file, an image's size.
ITEM_DATA = ["text", "source", "width", "height"]


@dataclass(frozen=True)
class Options:
    """How the marks were read, so that their gold can be read alike."""

    item: Sequence[str] = ()
    label: str | None = None
    blank: str = "missing"
    encoding: str | None = None


@dataclass
class Rows:
    """The marks on one question. Both tables are indexed by the row of the source.

    `marks` has a row for each mark, and one with no values for an answer that has none.
    Beside its kind's values it has ``label``, and ``problem``, which says why it is no
    valid mark. It may have ``quote``, a span's own text, and ``says_none``, which in a
    table tells "none" from a row left blank. `items` has some of `ITEM_DATA`.
    """

    kind: str
    marks: pd.DataFrame
    items: pd.DataFrame
    question: str | None = None
