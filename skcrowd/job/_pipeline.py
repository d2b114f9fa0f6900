"""The one loop: read, fit, put in the experts' answers, audit, plan, and describe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._kinds._base import Output, Sheet
from .._kinds._labelling import Labelling, Question
from .._kinds._options import Options
from .._kinds._sections._answers import Answers
from .._kinds._sections._review import Review
from .._kinds._sections._verdict import verdict_of
from .._kinds._systems._section import Systems
from .._report import Section, Verdict
from .._utils import as_list, quoted
from ._history import before_answers, check_fresh, with_replaced_labels
from ._labeller import Fit, Labeller
from ._saved import Saved, excluded_by, record_of
from ._trace import refuse_own_labels, traced
from ._update import update_model, with_training


@dataclass(frozen=True)
class Outcome:
    """All that a job found on one question. What is seldom wanted is a function."""

    labelling: Labelling
    delivered: Output
    summary_table: pd.DataFrame | None  # the labels, if they are not the units' answers
    verdict: Verdict
    findings: Sequence[Section]
    workers: pd.DataFrame | None
    review: Callable[[], Sheet]
    more_votes: Callable[[], pd.DataFrame]
    model: Callable[[], Saved] | None
    shown: Sequence[Section] = ()  # all the sections, if the verdict does not lead
    systems: Systems | None = None

    @property
    def sections(self) -> list[Section]:
        return [*self.shown] or [self.verdict, *self.findings]


@dataclass(frozen=True)
class _Warnings(Section):
    """One question's own warnings, which only the summary's JSON lists apart."""

    texts: Sequence[str]

    def json(self) -> Mapping[str, object]:
        return {"warnings": self.texts}


def deliver(fit: Fit, options: Options) -> Labelling:
    """Learn from the sample if asked to, and put the checked answers in place."""
    given, kind, model = fit.question, fit.question.kind, fit.model
    refuse_own_labels(given, fit.labels)
    question, trace = traced(given, fit.cluster, options.assume_random)
    initial, update = fit.labels, None
    if fit.saved is not None:
        update = update_model(fit, options.delta)
        model = update.model
        initial = before_answers(
            fit.saved.record, fit.hashes, update.labels, given.gold
        )
        if trace.is_random:
            check_fresh(initial, question.drawn)

    can_learn = options.learn_from_gold and kind.can_learn(model)
    is_fitted = question.sample.random_part(0.5 if can_learn else 0, random_state=0)
    refitted = initial
    if is_fitted.any():
        answers = np.where(is_fitted, question.gold, question.answers_for_fit())
        model = kind.fit(question.file, answers)
        refitted = kind.predict(model, question.file)
    delivered = update.labels if update else refitted
    if not kind.fit_keeps_answers or (options.learn_from_gold and question.drawn.any()):
        delivered = kind.with_answers(model, delivered, given.controls, "known")
    sources = {
        "known": given.known,
        "correction": given.corrections,
        "gold": given.gold,
    }
    for source, answers in sources.items():
        delivered = kind.with_answers(model, delivered, answers, source)
    return Labelling(
        options=options,
        question=question,
        model=model,
        initial=initial,
        refitted=refitted,
        tested=question.drawn & ~is_fitted,
        delivered=delivered,
        trace=trace,
        n_corrected=int(np.sum(pd.notna(given.corrections) & pd.isna(given.gold))),
        totals=fit.totals,
        cluster=fit.cluster,
        earlier=update.earlier(delivered) if update else None,
    )


def _fit_without_sample(labeller: Labeller, name: str, question: Question) -> Fit:
    """Fit; and again, if answers that the fit used turn out to complete the sample."""
    fit = labeller.fit(name, question)
    if not (is_used := pd.notna(question.answers_for_fit())).any():
        return fit
    sample = traced(fit.question, fit.cluster, labeller.options.assume_random)[0].drawn
    if not (is_used & sample).any():
        return fit
    return labeller.fit(name, replace(question, held_out=sample))


def _outcome(labeller: Labeller, fit: Fit, own_warnings: list[str]) -> Outcome:
    labelling = deliver(fit, labeller.options)
    review, found = Review.of(labelling), labelling.kind.describe(labelling)
    sections = [
        Answers.of(labelling),
        review,
        found.input,
        *found.on_labels,
        *labeller.describe(labelling),
        *found.closing,
        _Warnings(own_warnings),
    ]

    def model() -> Saved:
        record = with_training(fit.saved, labelling)
        record = with_replaced_labels(record, fit.hashes, labelling)
        record = record_of(labelling.delivered, found.worker_record, fit.hashes, record)
        named = map(str, as_list(labeller.options.exclude_worker))
        excluded = [*dict.fromkeys([*named, *excluded_by(labeller.models.values())])]
        return labeller.to_save(labelling, record | {"excluded": excluded})

    make_sheet = labeller.review(labelling)
    verdict = verdict_of(labelling, found.subject, found.guess, found.loss_scale)
    return Outcome(
        labelling,
        labeller.output(labelling),
        found.summary_table,
        verdict,
        sections,
        found.workers,
        lambda: make_sheet().offering(labeller.options),
        lambda: labeller.more_votes(labelling),
        None if fit.evidence is None else model,
        [*found.opening, verdict, *sections] if found.opening else (),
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
                fit = _fit_without_sample(labeller, name, question)
                outcomes[name] = labeller.conclude(_outcome(labeller, fit, own))
    return outcomes
