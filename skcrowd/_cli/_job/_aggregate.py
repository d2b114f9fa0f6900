"""The work of ``skcrowd aggregate``, question by question."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._report import Findings, SinceSaved
from ..._utils import arg, quoted
from ...aggregation import is_rating_model
from ...bounds import label_error_bound
from ...exceptions import InputError
from ...io._names import named_column
from .. import _reading
from .._console import Console
from ._audit import audit, items_to_check, learn_from_gold, rate
from ._describe import as_bound, describe_votes
from ._labels import are_scores, fit, label_items, make_aggregator, with_answers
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
    check_fresh,
    excluded_workers,
    for_question,
    hashes,
    history_of,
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
            is_rating_model(saved.model) for saved in models.values()
        )
        keep = [arguments.group] if arguments.group else []
        files = _reading.read(arguments, keep=keep, numeric=numeric)
        excluded = excluded_workers(arguments, models)
        files = without_workers(files, arguments.exclude_worker, excluded)
        questions = read_questions(arguments, files)
    if arguments.workers and all(file.anonymous for file in files.values()):
        raise InputError(f"The votes name no workers. Leave out {arg('workers')}.")

    by_question, findings, to_save = is_by_question(arguments, len(files)), {}, {}
    for name, question in questions.items():
        title = f"Labelling {quoted(name)}" if by_question else "Weighing the votes"
        with console.about(name if by_question else None) as own, console.step(title):
            saved = for_question(models, name, len(files) == 1) if models else None
            findings[name] = found = _label(arguments, question, saved)
        found.summary.warnings = own
        if arguments.save_model:
            workers = None if found.workers is None else found.workers.table
            record = record_of(found.votes, found.labels, workers, saved)
            to_save[name] = Saved(found.aggregator, record | {"excluded": excluded})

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


def _label(arguments: Namespace, question: Question, saved: Saved | None) -> Findings:
    """Label one question's items, and find out how far to trust the labels."""
    delta, history = arguments.delta, None
    aggregator: Any
    if saved is None:
        unfitted = make_aggregator(arguments.aggregator, question.file)
        aggregator = fit(unfitted, question.votes, question.answers())
    else:
        aggregator, question = saved.model, in_terms_of(question, saved.model)
        history = history_of(saved, question.votes)
        check_fresh(question.drawn, pd.notna(history.answers))
    votes, has_gold = question.votes, question.drawn.any()
    if arguments.max_error and are_scores(aggregator):
        raise InputError(
            f"Scores are not right or wrong. Leave out {arg('max_error')}."
        )

    # Shares, and the audit's list of errors, come from labels that owe it nothing.
    untaught = table = label_items(aggregator, votes)
    lesson, tested = None, question.drawn
    if arguments.learn_from_gold and has_gold:
        lesson = learn_from_gold(question, aggregator, delta)
        aggregator, tested = lesson.aggregator, lesson.tested
        table = label_items(aggregator, votes)

    labels = table
    if history is not None:
        labels = with_answers(labels, history.answers, history.sources, aggregator)
    if lesson is not None:
        labels = with_answers(labels, question.controls, "known", aggregator)
    labels = with_answers(labels, question.known, "known", aggregator)
    if lesson is not None:
        labels = with_answers(labels, question.gold, "gold", aggregator)

    shares = class_shares(question, untaught, aggregator, delta)
    summary = describe_votes(arguments, question.file, aggregator, labels, shares)
    summary.n_control_items = int(np.sum(pd.notna(question.controls) & ~question.drawn))
    if is_rating_model(aggregator):
        summary.ratings = rate(question, table, aggregator, tested, delta)
    else:
        bound = label_error_bound(aggregator, votes, delta=delta)
        summary.bound = as_bound(bound)
        if has_gold:
            summary.audit = audit(question, untaught, bound, delta, lesson)
    if arguments.max_error and has_gold:
        review, summary.review = items_to_check(
            question, table, tested, arguments.max_error, delta
        )
        # The promise takes the errors that the sample found for mended.
        review |= pd.notna(question.gold) & (
            labels["label"].to_numpy(object) != question.gold
        )
        review &= ~labels["source"].isin(["gold", "known"]).to_numpy()
        labels = labels.assign(review=review)
        summary.review = replace(summary.review, n_items=int(review.sum()))

    kept = question.file.item_data
    if arguments.group:
        column = named_column(kept, arguments.group, "group")
        summary.groups, summary.differences = compare_groups(
            question, untaught, aggregator, group_rows(kept[column]), delta
        )
    is_new = None if history is None else history.is_new
    workers = judge_workers(question, aggregator, delta, saved, is_new)
    summary.doubtful_workers = doubtful(workers)
    summary.panel = describe_panel(question, aggregator) if has_gold else None
    if history is not None:
        changed = hashes(labels["label"].to_numpy(object)) != history.label_hash
        summary.since_saved = SinceSaved(
            n_new_items=int(history.is_new.sum()),
            n_new_workers=int(
                np.sum(~pd.Index(votes.worker_ids).isin(aggregator.worker_ids_))
            ),
            n_changed=int(np.sum(changed & ~history.is_new)),
        )
    gold = np.where(tested, question.gold, np.array(None)) if has_gold else None
    return Findings(aggregator, votes, gold, labels, kept, workers, summary)
