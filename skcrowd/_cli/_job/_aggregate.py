"""The work of ``skcrowd aggregate``, question by question."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import Findings, Review, Summary, is_checked
from ..._utils import arg, quoted, warn
from ...aggregation import Aggregator, gives_scores, is_rating_model
from ...bounds import label_error_bound
from ...exceptions import InputError
from ...io import named_column
from .. import _reading
from .._console import Console
from ._audit import Lesson, audit, is_random, items_to_check, learn_from_gold, rate
from ._describe import as_bound, describe_votes
from ._history import History, fingerprints, history_of
from ._labels import fit, label_items, make_aggregator, with_answers
from ._outputs import (
    check_files,
    finish,
    is_by_question,
    stack,
    with_kept,
    write_report,
    write_tables,
)
from ._questions import Question, in_terms_of, read_questions, without_workers
from ._saved import (
    Saved,
    excluded_workers,
    for_question,
    open_models,
    record_of,
    save_models,
)
from ._shares import class_shares, compare_groups, group_rows
from ._workers import describe_panel, doubtful, judge_workers


def aggregate(arguments: Namespace, console: Console) -> None:
    """Read, label each question, and write."""
    check_files(arguments)
    with console.step("Reading the votes"):
        models = _open_aggregators(arguments)
        if arguments.numeric and not (models or arguments.aggregator):
            arguments.aggregator = "rating"
        numeric = arguments.aggregator == "rating" or any(
            gives_scores(saved.model) and saved.model.classes_.dtype != object
            for saved in models.values()
        )
        keep = [arguments.group] if arguments.group else []
        files = _reading.read(arguments, keep=keep, numeric=numeric)
        excluded = excluded_workers(arguments, files.values(), models.values())
        questions = read_questions(arguments, files)
    if arguments.workers and all(file.anonymous for file in files.values()):
        raise InputError(f"The votes name no workers. Leave out {arg('workers')}.")

    by_question, findings, to_save = is_by_question(arguments, len(files)), {}, {}
    for name, question in questions.items():
        title = f"Labelling {quoted(name)}" if by_question else "Weighing the votes"
        with console.about(name if by_question else None) as own, console.step(title):
            saved = for_question(models, name, len(files) == 1)
            if saved is not None:
                question = in_terms_of(question, saved.model)
            has_record = saved is not None or arguments.save_model
            prints = fingerprints(question.votes) if has_record else pd.DataFrame()
            question = without_workers(question, excluded)
            findings[name] = found = _label(arguments, question, saved, prints)
        found.summary.warnings = own
        if arguments.save_model:
            record = record_of(found, prints, excluded, saved)
            to_save[name] = Saved(found.aggregator, record)

    write_report(arguments.report, console, findings)
    write_tables(arguments, findings, by_question)
    if arguments.save_model:
        save_models(to_save, arguments.save_model)
    summaries = {name: each.summary for name, each in findings.items()}
    labels = _label_table(arguments, findings, by_question)
    finish(arguments, console, labels, summaries, by_question)


def _open_aggregators(arguments: Namespace) -> dict[str, Saved]:
    models = open_models(arguments.model)
    if not all(hasattr(saved.model, "worker_ids_") for saved in models.values()):
        raise InputError(
            f"{arguments.model} holds no aggregator. If it is a classifier, use it "
            "with 'skcrowd classify'."
        )
    return models


def _label_table(
    arguments: Namespace, findings: Mapping[str, Findings], by_question: bool
) -> pd.DataFrame:
    """Return all labels; they name their source only if it may be other than votes."""
    has_source = arguments.learn_from_gold or arguments.known or arguments.model
    tables = {
        name: with_kept(
            each.labels if has_source else each.labels.drop(columns="source"), each.kept
        )
        for name, each in findings.items()
    }
    return stack(tables, by_question)


@dataclass(frozen=True)
class _Labels:
    """One question's labels, from the votes' own to those delivered."""

    aggregator: Aggregator
    untaught: pd.DataFrame  # they owe the sample nothing, so it can measure them
    taught: pd.DataFrame  # after any lesson from the sample
    delivered: pd.DataFrame  # with the checked answers in place
    tested: NDArray  # the rows of the sample that did not teach
    lesson: Lesson | None


def _decide(
    arguments: Namespace,
    question: Question,
    saved: Saved | None,
    history: History | None,
) -> _Labels:
    votes = question.votes
    unfitted = make_aggregator(arguments.aggregator, question.file)
    aggregator: Aggregator
    if saved is None:
        aggregator = fit(unfitted, votes, question.answers())
    else:
        aggregator = saved.model
    untaught = label_items(aggregator, votes)
    untaught = taught = untaught if history is None else history.restore(untaught)
    answers = [(question.known, "known")]
    lesson, tested = None, question.drawn
    if arguments.learn_from_gold and question.drawn.any():
        lesson = learn_from_gold(question, unfitted, arguments.delta)
        aggregator, tested = lesson.aggregator, lesson.tested
        taught = label_items(aggregator, votes)
        answers = [(question.controls, "known"), *answers, (question.gold, "gold")]
    delivered = taught
    for given, source in answers:
        delivered = with_answers(delivered, given, source, aggregator)
    return _Labels(aggregator, untaught, taught, delivered, tested, lesson)


def _batches(
    arguments: Namespace, question: Question, history: History | None
) -> dict[str, NDArray]:
    """Return the ways to sort the items that a random sample must cover alike."""
    batches = {}
    if question.in_last_file is not None:
        batches["the files"] = question.in_last_file
    if history is not None:
        batches["the new and the earlier items"] = history.is_new
    if arguments.group:
        batches["the groups"] = _group_column(arguments, question).to_numpy(object)
    return batches


def _group_column(arguments: Namespace, question: Question) -> pd.Series:
    kept = question.file.item_data
    return kept[named_column(kept, arguments.group, "group")]


def _summarise(
    arguments: Namespace, question: Question, labels: _Labels, is_fair: bool
) -> Summary:
    """Find out how far to trust the labels, and what they say of classes and groups."""
    aggregator, untaught, delta = labels.aggregator, labels.untaught, arguments.delta
    sampled = question if is_fair else question.without_sample()
    shares = class_shares(sampled, untaught, aggregator, delta)
    summary = describe_votes(arguments, question, aggregator, labels.delivered, shares)
    if is_rating_model(aggregator):
        summary.ratings = rate(sampled, labels.taught, aggregator, labels.tested, delta)
    else:
        bound = label_error_bound(aggregator, question.votes, delta=delta)
        summary.bound = as_bound(bound)
        if question.drawn.any():
            summary.audit = audit(
                question, untaught, bound, delta, is_fair, labels.lesson
            )
    if arguments.group:
        groups = group_rows(_group_column(arguments, question))
        summary.groups, summary.differences = compare_groups(
            sampled, untaught, aggregator, groups, delta
        )
    summary.panel = describe_panel(sampled, aggregator)
    return summary


def _mark_for_review(
    arguments: Namespace, question: Question, labels: _Labels, is_fair: bool
) -> tuple[NDArray, Review]:
    if gives_scores(labels.aggregator):
        raise InputError(
            f"Scores are not right or wrong. Leave out {arg('max_error')}."
        )
    marked, is_certified = items_to_check(
        question, labels.taught, labels.tested, arguments.max_error, arguments.delta
    )
    # The promise takes the errors that the sample found for mended.
    given = labels.delivered["label"].to_numpy(object)
    marked |= pd.notna(question.gold) & (given != question.gold)
    marked &= ~is_checked(labels.delivered)
    return marked, Review(
        arguments.max_error, int(marked.sum()), is_fair and is_certified
    )


def _label(
    arguments: Namespace, question: Question, saved: Saved | None, prints: pd.DataFrame
) -> Findings:
    """Do all the work on one question."""
    history = None
    if saved is not None:
        history = history_of(saved.record.get("labels"), prints)
        history.check_fresh(question.drawn)
    labels = _decide(arguments, question, saved, history)
    votes, aggregator, table = question.votes, labels.aggregator, labels.delivered
    is_fair = is_random(
        question, labels.untaught, _batches(arguments, question, history)
    )
    summary = _summarise(arguments, question, labels, is_fair)
    if arguments.max_error:
        marked = np.zeros(len(votes), bool)
        if question.drawn.any():
            marked, summary.review = _mark_for_review(
                arguments, question, labels, is_fair
            )
        else:
            warn(f"With no gold, {arg('max_error')} can mark nothing.")
        table = table.assign(review=marked)
    is_new = None if history is None else history.is_new
    workers = judge_workers(question, aggregator, arguments.delta, saved, is_new)
    summary.doubtful_workers = doubtful(workers)
    if saved is not None and history is not None:
        summary.since_saved = history.since(table, saved.count_new(votes))
    unseen = np.where(labels.tested, question.gold, np.array(None))
    return Findings(
        aggregator, votes, unseen, table, question.file.item_data, workers, summary
    )
