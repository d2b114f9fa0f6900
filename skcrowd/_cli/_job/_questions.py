"""Gather what is known of each question: votes, known answers and the audit's gold."""

import warnings
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import only_classes
from ..._utils import arg, counted, quoted, warn
from ..._votes import Votes
from ...aggregation import BaseAggregator
from ...exceptions import InputError
from ...io import Gold, VoteFile, id_texts
from .. import _reading
from ._saved import as_fitted, class_names


@dataclass(frozen=True)
class Question:
    """One question's input. Arrays have an entry an item, and None where unknown."""

    file: VoteFile
    controls: NDArray  # they only teach
    known: NDArray  # they teach, and replace the label
    gold: NDArray  # a random sample, which certifies
    drawn: NDArray  # the sample's rows, blank ones too
    in_last_file: NDArray | None = None

    @property
    def votes(self) -> Votes:
        """The votes."""
        return self.file.votes

    def select(self, rows: NDArray) -> "Question":
        """Return the same for some of the items."""
        arrays = (self.controls, self.known, self.gold, self.drawn)
        file = replace(self.file, votes=self.votes[rows], gold=None)
        return Question(file, *(array[rows] for array in arrays))

    def without_sample(self) -> "Question":
        """Return the same as if there were no gold."""
        nothing = np.full(len(self.gold), None, object)
        return replace(self, gold=nothing, drawn=np.zeros(len(nothing), bool))

    def answers(self) -> NDArray:
        """Return the answers that may teach, which are none of the sample's."""
        given = np.where(pd.notna(self.known), self.known, self.controls)
        given[self.drawn] = None
        return given


def usable(
    answers: NDArray, classes: NDArray, are_ratings: bool = False
) -> NDArray | None:
    """Keep the answers that a fit can take; return None if there are none."""
    if are_ratings and classes.dtype != object:
        numbers = pd.to_numeric(pd.Series(answers, dtype=object), errors="coerce")
        kept = np.where(numbers.notna(), answers, np.array(None))
    else:
        kept = only_classes(answers, classes)
    return kept if pd.notna(kept).any() else None


def without_workers(question: Question, excluded: Sequence[str]) -> Question:
    """Leave out some workers' votes, and count them as dropped."""
    file, ids = question.file, question.votes.worker_ids
    leaving = ids[np.isin(ids.astype(str), excluded)]
    if not len(leaving):
        return question
    votes = file.votes.drop_workers(leaving)
    dropped = file.dropped | {"excluded worker": file.votes.n_votes - votes.n_votes}
    return replace(question, file=replace(file, votes=votes, dropped=dropped))


def _controls(arguments: Namespace, file: VoteFile) -> NDArray:
    """Return a platform's control questions, or the column that the user named."""
    if file.gold is not None:
        if file.from_platform or arguments.control_column is not None:
            return file.gold
        if arguments.gold is None and arguments.known is None:
            warn(
                "The file's column of true labels was not used. Pass the file as "
                f"--gold to check against it, or its name as {arg('gold')} to learn "
                "from it."
            )
    return np.full(len(file.votes), None, object)


def drawn_rows(gold: Gold, path: Path, arguments: Namespace, n_items: int) -> NDArray:
    """Tell a sheet with rows left blank from a whole table with a few filled in."""
    answered, n_blank = pd.notna(gold.labels), int(gold.is_blank.sum())
    if any(path.samefile(source) for source in arguments.votes):
        return answered
    if gold.is_listed.sum() == n_items and n_blank >= answered.sum() > 0:
        warn(
            f"{path} lists every item, so its {counted(n_blank, 'blank row')} count as "
            "not drawn. The bound holds only if the others were chosen at random."
        )
        return answered
    # With no answer at all, this question was not audited.
    return gold.is_listed if answered.any() else answered


def _in_last_file(
    arguments: Namespace, files: Mapping[str, VoteFile]
) -> dict[str, NDArray]:
    """Mark the items of the last of several files, which an older sample would miss."""
    if arguments.gold is None or len(arguments.votes) < 2:
        return {}
    alone = Namespace(**vars(arguments) | {"votes": arguments.votes[-1:]})
    try:
        with warnings.catch_warnings(action="ignore"):
            last = _reading.read(alone, numeric=arguments.aggregator == "rating")
    except InputError:  # it is no job by itself, so it is no week's batch
        return {}
    ids = pd.Index([], dtype=object).append([id_texts(file) for file in last.values()])
    return {name: id_texts(file).isin(ids) for name, file in files.items()}


def read_questions(
    arguments: Namespace, files: Mapping[str, VoteFile]
) -> dict[str, Question]:
    """Join ``--gold`` and ``--known`` to the votes."""
    golds, knowns = (
        {} if path is None else _reading.read_gold(path, files, arguments, column)
        for path, column in [(arguments.gold, None), (arguments.known, "known")]
    )
    questions, in_last_file = {}, _in_last_file(arguments, files)
    for name, file in files.items():
        n_items = len(file.votes)
        nothing, drawn = np.full(n_items, None, object), np.zeros(n_items, bool)
        known = knowns[name].labels if knowns else nothing
        gold = golds[name].labels if golds else nothing
        if golds:
            drawn = drawn_rows(golds[name], arguments.gold, arguments, n_items)
        if (differ := pd.notna(known) & pd.notna(gold) & (known != gold)).any():
            raise InputError(
                f"Item {quoted(file.votes.item_ids[differ][0])} has one answer in "
                "--known and another in --gold. Correct one of them."
            )
        questions[name] = Question(
            file, _controls(arguments, file), known, gold, drawn, in_last_file.get(name)
        )
    return questions


def in_terms_of(question: Question, aggregator: BaseAggregator) -> Question:
    """Respell a question's workers and labels as a saved model knows them."""
    names = class_names(aggregator, question.votes.classes)
    if names:  # an answer may be a class that none of these votes names
        names = {str(c): c for c in aggregator.classes_.tolist()} | names

    def respelled(labels: NDArray) -> NDArray:
        return np.array([names.get(label, label) for label in labels], dtype=object)

    return replace(
        question,
        file=replace(question.file, votes=as_fitted(question.votes, aggregator)),
        controls=respelled(question.controls),
        known=respelled(question.known),
        gold=respelled(question.gold),
    )
