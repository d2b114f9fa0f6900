"""The one way from votes to delivered labels: fit, label, audit, correct, describe."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

from .._kinds import (
    Input,
    Items,
    Labelling,
    Options,
    Outcome,
    ReviewPlan,
    SinceSaved,
    aggregator_name,
)
from .._report import Section
from .._utils import quoted, warn
from ..aggregation import MajorityVote
from ..aggregation._median import MedianScore
from ..audit._sample import bias_warnings
from ..exceptions import CrowdWarning
from ..io import VoteFile
from ._history import History, history_of
from ._humans import against_humans, split_humans
from ._labeller import Fit, Labeller, fit_on, with_source
from ._saved import Saved, record_of
from ._workers import judge_workers


@dataclass(frozen=True)
class _Keys(Section):
    """Keys of the summary that nothing shows."""

    values: Mapping[str, object]

    def json(self) -> Mapping[str, object]:
        return self.values


# What scripts find where a step did not run.
_ABSENT = {
    **dict.fromkeys(["n_unlike_majority", "bound", "audit", "ratings", "panel"]),
    **{key: list[object]() for key in ("classes", "groups", "differences")},
    "doubtful_workers": [],
    "n_ties": 0,
}


def _is_random(
    fit: Fit, table: pd.DataFrame, rows: NDArray, batches: Mapping[str, NDArray | None]
) -> bool:
    """Test the sample against the other items: by label, by confidence and by batch."""
    drawn = fit.question.drawn[rows]
    if not drawn.any():
        return True
    table, has_classes = table[rows], "confidence" in table
    scores = table["confidence" if has_classes else "rating"].to_numpy()
    labels = pd.factorize(table["label"])[0] if has_classes else None
    if findings := bias_warnings(drawn, scores, labels):
        warn(findings[0], CrowdWarning)
        return False
    for name, batch in batches.items():
        if batch is not None and bias_warnings(drawn, None, pd.factorize(batch)[0]):
            warn(
                f"The sample does not cover {name} alike, so it certifies nothing. "
                "Draw one from all the items, or run on those that it was drawn from.",
                CrowdWarning,
            )
            return False
    return True


def _rows_to_fit(fit: Fit, options: Options) -> NDArray:
    """Mark the half of the sample that the model may learn from, if it may and can."""
    drawn, rows = fit.question.drawn, np.zeros(len(fit.labels), bool)
    never_learn = MajorityVote | MedianScore | FrozenEstimator
    if options.learn_from_gold and not isinstance(fit.aggregator, never_learn):
        shuffled = check_random_state(0).permutation(np.flatnonzero(drawn))
        rows[shuffled[: len(shuffled) // 2]] = True
    return rows


def _deliver(fit: Fit, options: Options, history: History | None) -> Labelling:
    """Learn from the sample if asked to, and put the checked answers in place."""
    question, kind, aggregator = fit.question, fit.kind, fit.aggregator
    initial = refitted = history.restore(fit.labels) if history else fit.labels
    if (is_fitted := _rows_to_fit(fit, options)).any():
        answers = np.where(is_fitted, question.gold, question.answers_for_fit())
        aggregator = fit_on(kind, question.votes, answers)
        refitted = with_source(kind.label(aggregator, question.votes))

    given = [(question.known, "known"), (question.corrections, "correction")]
    if options.learn_from_gold and question.drawn.any():
        given.insert(0, (question.controls, "known"))
    if options.learn_from_gold or options.corrections is not None:
        given.append((question.gold, "gold"))
    delivered = refitted
    for answers, source in given:
        delivered = kind.with_answers(delivered, answers, source, aggregator)

    batches = dict(fit.batches)
    if history:
        batches["the new and the earlier items"] = history.is_new
    if options.group:
        batches["the groups"] = question.column(options.group, "group").to_numpy(object)
    typical = np.ones(len(initial), bool) if fit.typical is None else fit.typical
    return Labelling(
        options=options,
        question=question,
        kind=kind,
        aggregator=aggregator,
        totals=fit.totals,
        typical=typical,
        initial=initial,
        refitted=refitted,
        tested=question.drawn & ~is_fitted,
        delivered=delivered,
        is_random=_is_random(fit, initial, typical | question.drawn, batches),
    )


def _input(labelling: Labelling, since_saved: SinceSaved | None) -> Input:
    question, totals = labelling.question, labelling.totals
    file, sources = question.file, labelling.delivered["source"]
    return Input(
        kind=labelling.kind.name,
        format=file.format,
        question=file.question,
        option=file.option,
        vote_columns=file.columns,
        n_votes=int(totals.votes_per_class.sum()),
        n_items=totals.n_items,
        n_workers=None if file.anonymous else file.votes.shape[1],
        n_items_without_votes=totals.n_items_without_votes,
        dropped=file.dropped,
        aggregator=aggregator_name(labelling.aggregator),
        delta=labelling.options.delta,
        n_control_items=int(np.sum(pd.notna(question.controls) & ~question.drawn)),
        n_known=int((sources == "known").sum()),
        n_corrections=int((sources == "correction").sum()),
        since_saved=since_saved,
    )


def _outcome(
    labeller: Labeller, fit: Fit, people: VoteFile | None, own_warnings: list[str]
) -> Outcome:
    history = since_saved = None
    if fit.saved is not None:
        history = history_of(fit.saved.record.get("labels"), fit.hashes)
        history.check_fresh(fit.question.drawn)
    labelling = _deliver(fit, labeller.options, history)
    table, plan = labelling.delivered, ReviewPlan(labelling)
    if fit.saved is not None and history is not None:
        since_saved = history.since(table, fit.saved.count_new(fit.question.votes))

    verdict, review, *findings = fit.kind.describe(labelling, plan)
    workers = judge_workers(labelling, fit.saved, history.is_new if history else None)
    judged = workers.judged if workers else None
    judges = None if people is None else against_humans(labelling, people)
    by_worker = None if judged is None else judged.table
    if judges is not None and by_worker is not None:
        by_worker = judges.joined_to(by_worker)
    sections = [
        verdict,
        *([judges] if judges else []),
        _Keys(_ABSENT | {"n_labels": labelling.n_labels, "warnings": own_warnings}),
        review,
        _input(labelling, since_saved),
        *findings,
        *labeller.describe(labelling),
        *([workers] if workers else []),
        Items(labelling, plan.marked if plan.has_goal else None),
    ]

    def model() -> Saved:
        record = record_of(table, judged, fit.hashes, fit.saved)
        return labeller.to_save(labelling, record | {"excluded": labeller.excluded})

    sheet = partial(labeller.review, labelling, plan.marked if plan.has_goal else None)
    return Outcome(
        labeller.output(
            labelling,
            table if plan.marked is None else table.assign(review=plan.marked),
        ),
        sections,
        None if by_worker is None else by_worker.reset_index(),
        None if labelling.totals.n_unfetched else sheet,
        model,
    )


def label_votes(labeller: Labeller, names_questions: bool) -> dict[str, Outcome]:
    """Do all the work on each question."""
    log, outcomes = labeller.log, {}
    with labeller.connected():
        with log.step("Reading the votes"), log.renaming("trusted", "trust"):
            questions, people = split_humans(labeller.options, log, labeller.read())
        by_question = names_questions or len(questions) > 1
        for name, question in questions.items():
            title = f"Labelling {quoted(name)}" if by_question else "Weighing the votes"
            with log.about(name if by_question else None) as own, log.step(title):
                fit = labeller.fit(name, question)
                outcomes[name] = _outcome(labeller, fit, people.get(name), own)
    return outcomes
