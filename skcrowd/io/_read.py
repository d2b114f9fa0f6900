"""From files to votes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from .._utils import about, arg, collected_warnings, listed, quoted, warn
from .._votes import ANONYMOUS, Votes
from ..exceptions import InputError
from ._cells import text_column
from ._checks import Given, warn_of_other_scales, warn_of_unmatched
from ._clean import CleanAnswers, clean_answers
from ._files._frames import has_booleans
from ._files._sources import Data
from ._find import answers_in
from ._formats import FORMATS
from ._formats._base import Answers
from ._labels import LabelRules
from ._numbers import lie_on_scale
from ._open import Opened, open_files
from ._options import NotClassesError
from ._profile import SAMPLE_ROWS
from ._questions import check_used, rules_for, rules_for_one
from ._reading import AnswerColumns, Names, Request
from ._verdict_columns import mark_unparsed, with_verdicts
from ._votes import item_columns, items_in_last_file, known_labels, no_votes, votes_of


@dataclass(frozen=True, eq=False)
class VoteFile:
    """What :func:`read_votes` found.

    Attributes
    ----------
    votes : Votes
        The votes, with a row for every item, in the order of their ids.
    gold : ndarray of shape (n_items,) or None
        The known label of each row of `votes`, and None where it is unknown. It is
        None itself if the file has no known labels.
    dropped : dict of str to int
        How many rows or cells did not become votes, by reason.
    format : str
        The format that was read.
    question : str or None
        The question that was read, where the file names it.
    columns : dict of str to str
        The column that was read for each role, where the format does not fix it.
    anonymous : bool
        Whether the file names no workers. One column of `votes` then holds them all.
    item_data : data frame
        The columns asked for with ``keep``, as text, in the rows of `votes`.
    item_text : data frame
        Likewise the columns that are likely to hold each item's text or link.
    in_last_file : ndarray of shape (n_items,) or None
        Which items the last path holds, if several paths were read.
    answer_columns : tuple or None
        The columns of the prompt and of the system, if a job compares systems.
    unparsed : list of dict or None
        How many of each judge's outputs gave no verdict.
    """

    votes: Votes
    gold: np.ndarray | None = field(repr=False)
    dropped: dict[str, int]
    format: str
    question: str | None
    _rules: LabelRules = field(repr=False)
    columns: dict[str, str] = field(repr=False)
    anonymous: bool = field(default=False, repr=False)
    item_data: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    item_text: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    in_last_file: np.ndarray | None = field(default=None, repr=False)
    _before_exclusion: Votes | None = field(default=None, repr=False)
    answer_columns: AnswerColumns | None = field(default=None, repr=False)
    unparsed: list[dict[str, object]] | None = field(default=None, repr=False)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if "_columns" in state:  # the first format
            vars(self)["columns"] = vars(self).pop("_columns")
            vars(self)["item_data"] = pd.DataFrame(index=self.votes.item_ids)
        vars(self).setdefault("item_text", self.item_data[[]])

    @property
    def all_votes(self) -> Votes:
        """The votes as they were before a job excluded any worker."""
        return self.votes if self._before_exclusion is None else self._before_exclusion

    @property
    def option(self) -> str | None:
        """The option of a multi-select question that was read as yes or no."""
        return self._rules.option

    @property
    def name(self) -> str:
        """The question and its option, as :func:`read_questions` lists them."""
        question = self.question or "label"
        return question if self.option is None else f"{question}: {self.option}"

    @property
    def inferred_scale(self) -> bool | None:
        """Whether a job found numbers to lie on a scale; None if it did not ask."""
        return self._rules.numeric if self._rules.is_inferred else None

    @property
    def from_platform(self) -> bool:
        """Whether this is a platform's export, whose `gold` is control questions."""
        return self.format in FORMATS and FORMATS[self.format].is_platform

    def labels_of(self, cells: Iterable[object]) -> np.ndarray:
        """Read known answers by the rules by which the votes were read.

        Parameters
        ----------
        cells : iterable
            Answers as a file would spell them.

        Returns
        -------
        ndarray of objects
            Each one's class, or None for no answer. One that nobody voted for keeps its
            text, or is a number if the classes are.
        """
        return self._rules.gold_labels(text_column(cells))

    def are_classes(self, labels: pd.Series) -> np.ndarray:
        """Tell which labels a vote could have.

        Parameters
        ----------
        labels : pandas.Series
            Labels, as :meth:`labels_of` gives them.

        Returns
        -------
        ndarray of bool
            For scores, any number could be a vote.
        """
        return self._rules.are_classes(labels)


def vote_file_of(
    votes: Votes, *, numeric: bool = False, may_be_scores: bool = False
) -> VoteFile:
    """Wrap ready votes; with ``numeric``, a known label may be any number."""
    rules = LabelRules.of_classes(votes.classes.tolist(), votes.ordered, numeric)
    if may_be_scores and votes.classes.dtype.kind in "iuf" and not votes.ordered:
        items, _, labels = votes[:SAMPLE_ROWS].to_codes()
        rules.numeric = lie_on_scale(items, votes.classes[labels])
        rules.is_inferred = True
    is_anonymous = votes.worker_ids.tolist() == [ANONYMOUS]
    kept = pd.DataFrame(index=pd.Index(votes.item_ids, name="item"))
    return VoteFile(votes, None, {}, "votes", None, rules, {}, is_anonymous, kept, kept)


def _with_kind(
    rules: LabelRules, clean: CleanAnswers, answers: Answers, are_grades: bool
) -> LabelRules:
    """Return rules that read numbers as what the votes show: scores, or codes."""
    if rules.option or answers.is_multiple:
        return rules
    by_cell = rules.numbers(clean.cells)
    if not np.isfinite(by_cell).any():
        return rules
    cast = np.flatnonzero(clean.is_counted & ~np.isnan(by_cell)[clean.codes])
    # The first items are enough to tell, and do not depend on the order of the rows.
    if len(cast) > SAMPLE_ROWS:
        items = clean.items.codes[cast]
        cast = cast[items <= np.partition(items, SAMPLE_ROWS)[SAMPLE_ROWS]]
    if "times" in answers.rows:
        cast = np.repeat(cast, answers.rows["times"].to_numpy()[cast])
    numbers = by_cell[clean.codes[cast]]
    if 2 * (is_number := np.isfinite(numbers)).sum() <= len(numbers):
        return rules
    if are_grades:  # of systems, so that numbers are no codes
        is_scale = not np.isin(numbers[is_number], [0, 1]).all()
        return replace(rules, numeric=is_scale, is_inferred=True)
    name = answers.columns.get("label") or answers.question or ""
    items = clean.items.codes[cast[is_number]]
    is_scale = lie_on_scale(items, numbers[is_number], name)
    return replace(rules, numeric=is_scale, are_codes=not is_scale, is_inferred=True)


def vote_files_of(
    opened: Opened,
    format: str,
    answers: Answers,
    request: Request,
    asked: LabelRules,
    is_alone: bool,
) -> tuple[list[VoteFile], set[Given]]:
    """Return a question's votes, or each of its options', and what matched no cell."""
    unparsed = mark_unparsed(answers, request)
    clean = clean_answers(answers.rows, asked.missing)
    # The text of the ids is most of a large file's memory.
    parsed = {"item", "worker", "label"} & set(answers.rows)
    rows = answers.rows = answers.rows.drop(columns=list(parsed))
    pa.default_memory_pool().release_unused()
    if request.may_be_scores:
        asked = _with_kind(asked, clean, answers, request.system is not None)
    if is_alone:
        each = rules_for_one(clean.counts, asked) if request.may_guess else [asked]
    else:
        each = rules_for(clean.counts, asked, request.option, answers.is_multiple)
    items, is_anonymous, found = clean.items, clean.workers is None, []
    of_items = item_columns(rows, items, request.group)
    in_last = items_in_last_file(rows, items)
    for rules in each:
        dropped = opened.dropped + clean.dropped
        labels = clean.class_codes(rules.learn(clean.counts), rules.classes)
        dropped["no label"] += int((clean.is_counted & (labels < 0)).sum())
        if labels.max(initial=-1) < 0:
            raise no_votes(dropped)
        votes = votes_of(rows, clean, labels, rules, request.duplicates)
        warn_of_other_scales(votes, format == "survey")
        if not is_anonymous:
            dropped["repeated vote"] = int((labels >= 0).sum()) - votes.n_votes
        gold = known_labels(items, rows["gold"], rules) if "gold" in rows else None
        read = dict(+dropped), format, answers.question, rules, answers.columns
        file = VoteFile(votes, gold, *read, is_anonymous, *of_items, in_last)
        columns = request.answer_columns
        found.append(replace(file, answer_columns=columns, unparsed=unparsed))
    known = rows["gold"].unique() if "gold" in rows else ()
    return found, each[-1].unmatched([*clean.cells, *known])


def _read_each(
    opened: Opened,
    format: str,
    questions: Sequence[Answers],
    request: Request,
    asked: LabelRules,
) -> list[VoteFile]:
    """Read the questions that have classes, and give a warning that they share once."""
    found: list[VoteFile] = []
    warned: dict[str, list[str]] = {}
    unmatched, failures = [], []
    for answers in questions:
        name = answers.question or "label"
        try:
            with collected_warnings() as caught, about(f"question {quoted(name)}"):
                files, odd = vote_files_of(
                    opened, format, answers, request, asked, False
                )
        except NotClassesError as error:
            if request.label:
                raise
            failures.append(error)
            continue
        found += files
        unmatched.append(odd)
        for message in dict.fromkeys(caught):
            warned.setdefault(message, []).append(name)
    # If only constant columns are left, such as an image's size, say why.
    is_constant = all(len(file.votes.classes) < 2 for file in found)
    if failures and (not found or (is_constant and request.may_guess)):
        raise failures[0]
    if not found:
        raise no_votes(opened.dropped)
    check_used(asked, request.option, [vote_file._rules for vote_file in found])
    for failure in failures:
        warn(f"Left out {failure.args[0]}")
    for message, names in warned.items():
        is_general = len(names) == len(unmatched)
        warn(message if is_general else f"In {listed(names, 3)}: {message}")
    warn_of_unmatched(set.intersection(*unmatched))
    return found


def votes_in(opened: Opened, request: Request) -> dict[str, VoteFile]:
    """Return the votes on each question that the request picks, by its name."""
    rules = LabelRules.of(request, has_booleans(opened.files[0].source.frame))
    format, questions = answers_in(opened, request)
    if len(questions) > 1 and not (request.every_question or request.may_guess):
        raise InputError(f"{arg('label')} names several questions. Use read_questions.")
    with about(opened.name):
        if request.every_question or len(questions) > 1:
            rules = replace(rules, option=None)
            found = _read_each(opened, format, questions, request, rules)
        else:
            found, odd = vote_files_of(
                opened, format, questions[0], request, rules, True
            )
            warn_of_unmatched(odd)
    return {file.name: file for file in found}


def _votes_at(path: Data | Sequence[Data], request: Request) -> dict[str, VoteFile]:
    opened = open_files(path, request)
    return votes_in(opened, with_verdicts(opened, request))


def read_votes(
    path: Data | Sequence[Data],
    *,
    format: str = "auto",
    item: Names = None,
    worker: str | None = None,
    label: Names = None,
    extract: str | None = None,
    raters: Names = None,
    option: str | None = None,
    blank: str = "missing",
    gold: str | None = None,
    keep: Names = None,
    exclude: Names = None,
    missing_values: Collection[object] | str | float | None = None,
    label_map: Mapping[object, object] | None = None,
    merge_labels: bool = True,
    order: Sequence[object] | None = None,
    numeric: bool = False,
    duplicates: str = "last",
    encoding: str | None = None,
    sheet: Names = None,
) -> VoteFile:
    """Read the votes on one question from a table or a platform's export.

    Read more in :doc:`/files`.

    Parameters
    ----------
    path : path, list of paths or data frame
        CSV, TSV, Excel, Parquet, JSON or JSON Lines, or a folder or ZIP archive of
        them. Several files are one job. A data frame (pandas or polars) is read as the
        same table in a file would be, with an index of ids as its first columns.
    format : str, default="auto"
        A layout ("long", "wide", "survey", "counts", "nested") or a platform ("mturk",
        "toloka", "appen", "label_studio", "zooniverse", "prodigy", "doccano",
        "argilla", "sagemaker", "fastchat", "promptfoo", "inspect", "openai_batch"). By
        default the columns decide, where they can.
    item : str or list of str, optional
        The column of item ids, if it has no usual name, or the columns that make up
        an item. In a survey, the columns that are items.
    worker : str, optional
        The column of worker ids, ``"@file"`` for one file to a worker, ``"@none"`` for
        anonymous votes, or ``"@outer"`` for nested JSON with the workers outermost.
    label : str, optional
        The column or question to read. For MTurk, ``*`` in `label` and `item` stands
        for the number of each item in a HIT, and in a survey for the item. In a table
        of counts, a list of the classes' columns.
    extract : str, optional
        Where a judge's prose has its verdict: a regular expression, or the name of a
        JSON field. The :ref:`usual forms <verdicts_in_prose>` need none.
    raters : str or list of str, optional
        The raters' columns in a wide table: names, prefixes or patterns with ``*``.
    option : str, optional
        The option of a multi-select question to read, as ``"yes"`` or ``"no"``.
    blank : {"missing", "no"}, default="missing"
        Whether an empty cell of a multi-select is no vote, or selects nothing.
    gold : str, optional
        The column of known labels, if it has no usual name. Label Studio's
        ``"ground_truth"`` and Zooniverse's ``"gold_standard"`` take the answers so
        marked as gold and not as votes.
    keep : str or list of str, optional
        Columns of the items' data to return. ``"@text"`` stands for those that are
        likely to hold an item's text or link.
    exclude : str or list of str, optional
        Columns to leave out, by name or by a pattern with ``*``.
    missing_values : value or list of values, optional
        What means no vote, besides an empty cell. By default ``NA`` and ``NaN``.
    label_map : dict, optional
        Labels to rename, old to new. Map one to None to drop its votes.
    merge_labels : bool, default=True
        Whether labels that differ only in case or form (1, 1.0 and TRUE) are one class.
    order : list, optional
        Every label from lowest to highest, where they are grades.
    numeric : bool, default=False
        Whether the labels are scores: any numbers, of which no two need be the same.
    duplicates : {"last", "first", "all", "error"}, default="last"
        Which to keep when a worker votes twice on an item: by a column of their times,
        or else in the file's order.
    encoding : str, optional
        The text encoding. UTF-8, UTF-16 and Windows-1252 are found without it.
    sheet : str or list of str, optional
        The sheet of a workbook, if several hold tables. Several are read as files are.

    Returns
    -------
    VoteFile
        The votes, the known labels and a tally of what was dropped.

    Raises
    ------
    InputError
        If the file is ambiguous or broken. The message names the argument to pass.

    See Also
    --------
    read_questions : Read every question in one pass.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.io import read_votes
    >>> rows = [("007", "a", "cat"), ("007", "b", "dog"), ("008", "a", None)]
    >>> result = read_votes(pd.DataFrame(rows, columns=["Task", "Rater", "Answer"]))
    >>> result.votes.item_ids.tolist()
    ['007', '008']
    >>> result.votes.n_votes, result.dropped
    (2, {'no label': 1})
    """
    request = Request.of(locals(), kind="classes")
    if len(request.option) > 1:
        raise InputError(f"{arg('option')} names several. Use read_questions.")
    (vote_file,) = _votes_at(path, request).values()
    return vote_file


def read_questions(
    path: Data | Sequence[Data],
    *,
    format: str = "auto",
    item: Names = None,
    worker: str | None = None,
    label: Names = None,
    extract: str | None = None,
    raters: Names = None,
    option: Names = None,
    blank: str = "missing",
    gold: str | None = None,
    keep: Names = None,
    exclude: Names = None,
    missing_values: Collection[object] | str | float | None = None,
    label_map: Mapping[object, object] | None = None,
    merge_labels: bool = True,
    order: Sequence[object] | None = None,
    numeric: bool = False,
    duplicates: str = "last",
    encoding: str | None = None,
    sheet: Names = None,
) -> dict[str, VoteFile]:
    """Read every question of a table or a platform's export, in one pass.

    A multi-select gives one yes-or-no question for each option. Free text is left out,
    with a warning. Read more in :doc:`/files`.

    Parameters
    ----------
    path, format, item, worker
        As in :func:`read_votes`.
    label : str or list of str, optional
        The questions to read. By default, all.
    extract, raters : optional
        As in :func:`read_votes`.
    option : str or list of str, optional
        The options to read, of the questions that have them. By default, all.
    blank, gold, keep, exclude, missing_values, label_map, merge_labels : optional
        As in :func:`read_votes`.
    order, numeric, duplicates, encoding, sheet : optional
        Likewise; `order` and `numeric` apply to the questions whose labels they fit.

    Returns
    -------
    dict of str to VoteFile
        By the question's name, which for an option is ``"question: option"``.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.io import read_questions
    >>> rows = [(1, "a", "good", "late|rude"), (1, "b", "bad", "late")]
    >>> table = pd.DataFrame(rows, columns=["id", "worker", "mood", "tags"])
    >>> questions = read_questions(table)
    >>> list(questions)
    ['mood', 'tags: late', 'tags: rude']
    >>> questions["tags: rude"].votes.to_long()[2].tolist()
    ['yes', 'no']
    """
    request = Request.of(locals(), kind="classes", all_questions=True)
    return _votes_at(path, request)
