"""The step of the pipeline that reads votes and gives the model's own labels."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds import Labelling, Options, Question, Sheet, Totals, VoteKind, vote_kind
from .._report import Section
from .._utils import arg, warn
from .._votes import ANONYMOUS, Votes
from ..aggregation._protocol import Aggregator, fit_aggregator
from ..aggregation._rating import gives_scores
from ..exceptions import InputError
from ._history import fingerprints
from ._log import Log
from ._read import in_last_file, join_answers, read_files
from ._saved import (
    Saved,
    as_fitted,
    class_names,
    excluded_workers,
    for_question,
    open_models,
)
from ._tables import review_sheet, with_kept


@dataclass(frozen=True)
class Fit:
    """A model, and its labels for one question before any answer replaces them."""

    question: Question
    kind: VoteKind
    aggregator: Aggregator
    labels: pd.DataFrame
    totals: Totals
    evidence: tuple[Votes, pd.DataFrame | None]  # every worker's votes, and features
    saved: Saved | None = None  # what was opened
    typical: NDArray | None = None  # the rows that stand for all items, if not all do
    # Ways to sort the items that a random sample must cover alike, by name.
    batches: Mapping[str, NDArray | None] = field(default_factory=dict)

    @cached_property
    def hashes(self) -> pd.DataFrame:
        """By which a later run knows the items and their evidence."""
        return fingerprints(*self.evidence)


def fit_on(kind: VoteKind, votes: Votes, answers: NDArray) -> Aggregator:
    """Fit a clone of the kind's aggregator, with those answers that it can take."""
    if votes.votes_per_item.max() < 2:
        is_alone = votes.shape[1] == 1 and votes.worker_ids[0] != ANONYMOUS
        advice = "" if is_alone else f" Check that {arg('item')} is the right column."
        warn(f"No item has two votes, so the workers cannot be judged.{advice}")
    return fit_aggregator(kind.aggregator, votes, kind.gold_for(answers, votes.classes))


def with_source(table: pd.DataFrame) -> pd.DataFrame:
    """Say which labels come from votes, and which from the classes' shares alone."""
    codes = table["n_votes"].to_numpy().clip(max=1)
    return table.assign(source=pd.Categorical.from_codes(codes, ["prior", "votes"]))


def without_workers(question: Question, excluded: Sequence[str]) -> Question:
    """Leave out some workers' votes, and count them as dropped."""
    file, ids = question.file, question.votes.worker_ids
    leaving = ids[np.isin(ids.astype(str), excluded)]
    if not len(leaving):
        return question
    votes = file.votes.drop_workers(leaving)
    dropped = file.dropped | {"excluded worker": file.votes.n_votes - votes.n_votes}
    return replace(question, file=replace(file, votes=votes, dropped=dropped))


def in_terms_of(question: Question, aggregator: Any) -> Question:
    """Respell a question's workers and labels as a saved model knows them."""
    names = class_names(aggregator, question.votes.classes)
    if names:  # an answer may be a class that none of these votes names
        names = {str(c): c for c in aggregator.classes_.tolist()} | names
    answers: dict[str, Any] = {
        role: np.array([names.get(x, x) for x in getattr(question, role)], object)
        for role in ("controls", "known", "corrections", "gold")
    }
    file = replace(question.file, votes=as_fitted(question.votes, aggregator))
    return replace(question, file=file, **answers)


class Labeller:
    """Labels from votes in memory, by a new fit or a saved one."""

    def __init__(self, options: Options, log: Log) -> None:
        self.options, self.log = options, log
        self.excluded: list[str] = []

    def connected(self) -> AbstractContextManager[object]:
        """Return the context in which all the work is done."""
        return nullcontext()

    def read(self) -> dict[str, Question]:
        """Return the votes and answers of each question."""
        options = self.options
        self._models = models = open_models(options)
        if not all(hasattr(saved.model, "worker_ids_") for saved in models.values()):
            raise InputError(
                f"{options.model} holds no aggregator. If it is a classifier, use it "
                f"with 'skcrowd classify', or in Python with {arg('features')}."
            )
        numeric = any(
            gives_scores(saved.model) and saved.model.classes_.dtype != object
            for saved in models.values()
        )
        files = read_files(options, self.log, keep=options.group, numeric=numeric)
        workers = (w for file in files.values() for w in file.votes.worker_ids.tolist())
        self.excluded = excluded_workers(options, workers, models.values())
        self._is_alone = len(files) == 1
        return join_answers(options, files)

    def fit(self, name: str, question: Question) -> Fit:
        """Fit a model or take the saved one, and label the items."""
        saved = for_question(self._models, name, self._is_alone)
        if saved is not None:
            question = in_terms_of(question, saved.model)
        evidence = question.votes, None
        question = without_workers(question, self.excluded)
        kind = vote_kind(self.options, question.file, saved and saved.model)
        votes, aggregator = question.votes, kind.aggregator
        if saved is None:
            aggregator = fit_on(kind, votes, question.answers_for_fit())
        labels = with_source(kind.label(aggregator, votes))
        batches = {"the files": in_last_file(self.options, question.file, self.log)}
        totals = Totals.of(votes)
        return Fit(
            question, kind, aggregator, labels, totals, evidence, saved, None, batches
        )

    def describe(self, labelling: Labelling) -> Iterable[Section]:
        """Give the sections on this way of labelling."""
        return ()

    def to_save(self, labelling: Labelling, record: dict[str, Any]) -> Saved:
        """Return the model, with the record that a later run needs."""
        return Saved(labelling.aggregator, record)

    @property
    def names_source(self) -> bool:
        """Whether a label may come from other than votes, so that the table says."""
        options = self.options
        answers = options.known, options.corrections, options.model
        return options.learn_from_gold or any(each is not None for each in answers)

    def review(self, labelling: Labelling, marked: NDArray | None) -> Sheet:
        """Return the sheet for experts."""
        return review_sheet(labelling, marked)

    def output(
        self, labelling: Labelling, table: pd.DataFrame
    ) -> pd.DataFrame | Iterable[pd.DataFrame]:
        """Return the labels as they are written."""
        table = table if self.names_source else table.drop(columns="source")
        return with_kept(table, labelling.question.file.item_data)
