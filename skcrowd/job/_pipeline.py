"""The one loop: read, fit, put in the experts' answers, audit, plan, and describe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds._base import Output, Sheet
from .._kinds._labelling import Labelling, Question
from .._kinds._options import Options
from .._kinds._sections._review import Review
from .._kinds._sections._verdict import verdict_of
from .._report import Section
from .._utils import as_list, quoted, warn
from ..audit._sample import bias_warnings
from ..exceptions import CrowdWarning
from ._labeller import Fit, Labeller
from ._saved import Saved, excluded_by, record_of
from ._update import update_model, with_training


@dataclass(frozen=True)
class Outcome:
    """All that a job found on one question. What is seldom wanted is a function."""

    delivered: Output
    summary_table: pd.DataFrame | None  # the labels, if they are not the units' answers
    sections: Sequence[Section]  # the first is a `Verdict`
    workers: pd.DataFrame | None
    review: Callable[[], Sheet]
    model: Callable[[], Saved] | None


@dataclass(frozen=True)
class _Warnings(Section):
    """One question's own warnings, which only the summary's JSON lists apart."""

    texts: Sequence[str]

    def json(self) -> Mapping[str, object]:
        return {"warnings": self.texts}


def _is_random(
    fit: Fit, table: pd.DataFrame, batches: Mapping[str, NDArray | None]
) -> bool:
    """Test the sample against the other units: as its kind does, and by batch."""
    question, drawn = fit.question, fit.question.drawn
    if not drawn.any():
        return True
    if fit.cluster is not None:
        rows = fit.cluster.is_typical | drawn
        table, drawn = table[rows], drawn[rows]
    if not question.kind.is_spread(question.file, table, drawn):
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


def _given_answers(question: Question, options: Options) -> list[tuple[NDArray, str]]:
    """Return the answers that replace labels, and their source; later ones win."""
    given = [(question.known, "known"), (question.corrections, "correction")]
    if options.learn_from_gold and question.drawn.any():
        given.insert(0, (question.controls, "known"))
    if options.learn_from_gold or options.corrections is not None:
        given.append((question.gold, "gold"))
    return given


def deliver(fit: Fit, options: Options) -> Labelling:
    """Learn from the sample if asked to, and put the checked answers in place."""
    question, kind, model = fit.question, fit.question.kind, fit.model
    batches, update = dict(fit.batches), None
    initial = fit.labels
    if fit.saved is not None:
        update = update_model(fit, options.delta)
        update.history.check_fresh(question.drawn)
        model, initial = update.model, update.labels
        batches["the new and the earlier items"] = update.history.is_new
    if options.group:
        batches["the groups"] = question.column(options.group, "group").to_numpy(object)
    question = replace(question, gold=kind.filled_gold(question, initial))

    can_learn = options.learn_from_gold and kind.can_learn(model)
    is_fitted = question.sample.random_part(0.5 if can_learn else 0, random_state=0)
    refitted = initial
    if is_fitted.any():
        answers = np.where(is_fitted, question.gold, question.answers_for_fit())
        model = kind.fit(question.file, answers)
        refitted = kind.predict(model, question.file)
    delivered = refitted
    for answers, source in _given_answers(question, options):
        delivered = kind.with_answers(model, delivered, answers, source)
    return Labelling(
        options=options,
        question=question,
        model=model,
        initial=initial,
        refitted=refitted,
        tested=question.drawn & ~is_fitted,
        delivered=delivered,
        is_random=_is_random(fit, initial, batches),
        totals=fit.totals,
        cluster=fit.cluster,
        earlier=update.earlier(delivered) if update else None,
    )


def _outcome(labeller: Labeller, fit: Fit, own_warnings: list[str]) -> Outcome:
    labelling = deliver(fit, labeller.options)
    review, found = Review.of(labelling), labelling.kind.describe(labelling)
    sections = [
        verdict_of(labelling, found.subject, found.guess, found.loss_scale),
        *found.opening,
        review,
        found.input,
        *found.on_labels,
        *labeller.describe(labelling),
        *found.closing,
        _Warnings(own_warnings),
    ]

    def model() -> Saved:
        record = with_training(fit.saved, labelling)
        record = record_of(labelling.delivered, found.worker_record, fit.hashes, record)
        named = map(str, as_list(labeller.options.exclude_worker))
        excluded = [*dict.fromkeys([*named, *excluded_by(labeller.models.values())])]
        return labeller.to_save(labelling, record | {"excluded": excluded})

    return Outcome(
        labeller.output(labelling),
        found.summary_table,
        sections,
        found.workers,
        labeller.review(labelling),
        None if fit.evidence is None else model,
    )


def run_loop(labeller: Labeller) -> dict[str, Outcome]:
    """Do all the work on each question."""
    log, outcomes = labeller.log, {}
    with log.collecting(), labeller.connected():
        with log.step("Reading the votes"), log.renaming("trusted", "trust"):
            questions = labeller.read()
        for name, question in questions.items():
            topic = name if labeller.names_questions else None
            title = f"Labelling {quoted(name)}" if topic else "Weighing the votes"
            with log.about(topic) as own, log.step(title):
                outcomes[name] = _outcome(labeller, labeller.fit(name, question), own)
    return outcomes
