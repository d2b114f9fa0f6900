"""The container of votes, its arithmetic, and the reading of gold and targets."""

from ._container import (
    ANONYMOUS,
    Votes,
    VotesLike,
    as_votes,
    votes_from_counts,
    with_columns,
)
from ._counts import (
    DUPLICATES,
    by_worker,
    class_totals,
    count_votes,
    has_votes,
    item_totals,
    move_columns,
    report_repeats,
    row_blocks,
    stored_rows,
    thin,
    worker_totals,
)
from ._encoding import categorical_order, encode_ids, encode_labels, warn_of_gaps
from ._features import check_item_order, shows_ids
from ._gold import encode_gold
from ._index import check_index_order, index_of
from ._matrix import read_cells
from ._targets import (
    Target,
    agreement,
    class_shares,
    item_agreement,
    item_weights,
    mean_agreement,
    read_target,
)

__all__ = [
    "ANONYMOUS",
    "DUPLICATES",
    "Target",
    "Votes",
    "VotesLike",
    "agreement",
    "as_votes",
    "by_worker",
    "categorical_order",
    "check_index_order",
    "check_item_order",
    "class_shares",
    "class_totals",
    "count_votes",
    "encode_gold",
    "encode_ids",
    "encode_labels",
    "has_votes",
    "index_of",
    "item_agreement",
    "item_totals",
    "item_weights",
    "mean_agreement",
    "move_columns",
    "read_cells",
    "read_target",
    "report_repeats",
    "row_blocks",
    "shows_ids",
    "stored_rows",
    "thin",
    "votes_from_counts",
    "warn_of_gaps",
    "with_columns",
    "worker_totals",
]
