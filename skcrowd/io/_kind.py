"""Tell from a table that has been read which kind of judgement it holds."""

from .._utils import arg, listed, warn
from ._cells import is_filled, matches
from ._comparison_columns import names_comparisons
from ._formats import mark_format
from ._formats._base import VoteTable
from ._marks._table import TEXT_NAMES, layout_of, text_column_of
from ._names import matching, usual_names
from ._profile import Column
from ._reading import given_options

VOTES, COMPARISONS, MARKS = "votes", "comparisons", "marks"

# At most nine digits, so that seconds since 1970 are not taken for a coordinate.
_COORDINATE = r"-?\d{1,9}([., '\xa0]\d{3})*([.,]\d+)?([eE][-+]0?\d)?"
_FEW_CLASSES = 20
_STRAY_REPEATS = 0.05  # A file of timed votes may repeat this share of them.


def _id_columns(table: VoteTable, taken: list[str]) -> tuple[list[str], list[str]]:
    """Return the likeliest columns of the item and of the worker; there may be none."""
    asked, names = table.asked, [name for name in table.names if name not in taken]
    workers = (
        table.found([asked.worker]) if asked.worker else usual_names(names, "worker")
    )
    return table.likely_item(taken), workers[:1]


def _label_column(table: VoteTable, taken: list[str]) -> Column | None:
    """Return the column that would be read as votes, if its name says so."""
    usual = usual_names([name for name in table.names if name not in taken], "label")
    found = table.found(table.asked.label) or [
        n for n in usual if not table[n].is_prose
    ]
    return table[found[0]] if found else None


def _holds_coordinates(table: VoteTable, asks_for_marks: bool) -> bool:
    """Tell marks from votes that come with a time, or with a region to be judged."""
    cells, asked = table.cells, table.asked
    if (layout := layout_of(table)) is None:
        return False
    names = layout.names
    item, worker = _id_columns(table, names)
    if not item or any(matching(names, n) for n in (*asked.item, *asked.label)):
        return False
    is_marked = matches(cells[names[0]], _COORDINATE)
    if 2 * is_marked.sum() <= is_filled(cells[names[0]]).sum():
        return False
    label = _label_column(table, [*names, *item, *worker])
    has_votes = label and not asks_for_marks and label.cells[is_marked].nunique() > 1
    marks = cells.loc[is_marked, [*{*item, *worker, *names}]].drop_duplicates()
    # Where all who saw an item have the same coordinates, those describe the item.
    if not marks.drop_duplicates([*item, *names]).duplicated(item).any():
        return bool(worker) and not has_votes
    if not has_votes or (
        worker and marks.duplicated(item + worker).mean() > _STRAY_REPEATS
    ):
        return True
    warn(
        f"Read as votes on whole items. If the workers marked {listed(names)}, pass "
        f"{arg('kind', layout.kind)}."
    )
    return False


def _holds_text(table: VoteTable) -> bool:
    """Tell whether the workers wrote their answers, and chose no class."""
    labels = table.asked.label
    if (labels and not table.found(labels)) or not (name := text_column_of(table)):
        return False
    column, is_named_text = table[name], matching(TEXT_NAMES, name)
    if not (is_named_text or column.is_free_text):
        return False
    item, worker = _id_columns(table, [name])
    if not (item and worker):
        return False
    others = [n for n in table.names if n not in (name, *item, *worker)]
    if not labels and _label_column(table, [name, *item, *worker]):
        return False
    differing = table.varying([name, *others], table.ids(item))
    few = min(_FEW_CLASSES, len(table.cells) / 2)
    if not labels and any(table[n].n_distinct <= few for n in differing if n != name):
        return False
    if not is_named_text:
        is_worded = column.share(r".*[^-+\d\s.,%eE].*") > 0.5
        return is_worded and column.n_distinct > len(table.cells) / 2
    # A column "caption" that holds only good and bad is a question about captions.
    has_classes = column.n_distinct <= few and not (others or matching(["text"], name))
    is_open = column.is_free_text or not (labels or has_classes)
    return is_open and (name in differing or not others)


def _holds_marks(table: VoteTable, asks_for_marks: bool) -> bool:
    if (format := mark_format(table)) is not None:
        reader = format.marks
        return reader is not None and (asks_for_marks or reader.prevail(table))
    return _holds_coordinates(table, asks_for_marks) or _holds_text(table)


def kind_of(table: VoteTable) -> str:
    """Return `VOTES`, `COMPARISONS` or `MARKS`: by the options, or else the table."""
    if (kind := table.asked.kind) in ("spans", "boxes", "text"):
        return MARKS
    if kind is not None:
        return COMPARISONS if kind == COMPARISONS else VOTES
    given = given_options(table.asked).keys()
    if given & {"left", "right", "winner", "rank", "ranking"}:
        return COMPARISONS
    names_votes = given & {"item", "label", "raters", "format"}
    if not names_votes and names_comparisons(table.names):
        return COMPARISONS
    asks_for_votes = given & {"duplicates", "raters", "option", "order", "numeric"}
    if asks_for_votes or len(table.asked.label) > 1:
        return VOTES
    asks_for_marks = bool(given & {"seen", "drop_invalid"})
    return MARKS if _holds_marks(table, asks_for_marks) else VOTES
