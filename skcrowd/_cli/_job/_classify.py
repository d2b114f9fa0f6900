"""The work of ``skcrowd classify``."""

from argparse import Namespace
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline

from ..._classifier import FractionalScoreClassifier
from ..._report import ClassifierSummary, CrossValidation, Findings
from ..._utils import arg, listed, warn
from ..._votes import Votes, votes_from_counts
from ...aggregation import BaseAggregator, gives_scores
from ...bounds import label_error_bound
from ...exceptions import InputError
from ...io import (
    LabelRules,
    VoteFile,
    id_texts,
    label_table,
    read_feature_cells,
    read_training_cells,
)
from ...metrics import BoundScorer
from .. import _reading
from .._console import Console
from .._features import Columns, learn_columns, make_encoder, read_columns
from ._audit import audit, is_random
from ._describe import as_bound, describe_votes, file_names
from ._history import History, fingerprints, history_of
from ._labels import fit, make_aggregator, with_answers
from ._outputs import check_files, finish, with_kept, write_report
from ._questions import Question, in_terms_of, read_questions, usable, without_workers
from ._saved import Saved, excluded_workers, open_models, record_of, save_models
from ._shares import class_shares
from ._workers import doubtful, judge_workers

_N_FOLDS = 5
_MIN_ITEMS = 2 * _N_FOLDS
_ASSUMPTIONS = (
    "These are estimates, not guarantees: they rest on the workers not sharing the "
    "model's mistakes, and on the other items being like those with votes."
)


@dataclass(frozen=True)
class _Model:
    """A classifier, the aggregator of all votes, and how the features are read."""

    pipeline: Pipeline
    aggregator: BaseAggregator
    columns: Columns
    n_trained: int = 0
    scores: CrossValidation | None = None


def classify(arguments: Namespace, console: Console) -> None:
    """Read, train or open a model, label every item, and write."""
    check_files(arguments)
    with console.step("Reading the votes and the features"):
        saved = _open_classifier(arguments)
        file, cells = _read(arguments, saved)
        excluded = excluded_workers(arguments, [file], [saved] if saved else [])
        everything = _with_items(file, cells.index)
        (whole,) = read_questions(arguments, {file.name: everything}).values()
    if saved is None:
        question = without_workers(whole, excluded)
        rows = _training_rows(question.votes, cells.index)
        columns = learn_columns(cells, cells.index.isin(question.votes.item_ids[rows]))
        features = read_columns(cells, columns)
        model = _train(arguments, console, question, rows, features, columns)
    else:
        model = _Model(saved.model, saved.record["aggregator"], saved.record["columns"])
        whole = in_terms_of(whole, model.aggregator)
        question = without_workers(whole, excluded)
        features = read_columns(cells, model.columns)
    prints = fingerprints(whole.votes, features)
    with console.step("Labelling the items"):
        history = history_of(saved.record["labels"] if saved else None, prints)
        history.check_fresh(question.drawn)
        findings = _findings(
            arguments, question, len(file.votes), model, features, history
        )
    summary = findings.summary
    if saved is not None:
        summary.since_saved = history.since(
            findings.labels, saved.count_new(question.votes)
        )

    write_report(arguments.report, console, {file.name: findings})
    if arguments.save_model:
        record = record_of(findings, prints, excluded, saved)
        record |= {"aggregator": model.aggregator, "columns": model.columns}
        save_models({file.name: Saved(model.pipeline, record)}, arguments.save_model)
    # In the features' order; items without features come last.
    places = cells.index.get_indexer(question.votes.item_ids)
    order = np.argsort(np.where(places < 0, len(cells), places), kind="stable")
    labels = with_kept(findings.labels, findings.kept).iloc[order]
    finish(arguments, console, labels, {"": summary})


def _findings(
    arguments: Namespace,
    question: Question,
    n_read: int,
    model: _Model,
    features: pd.DataFrame,
    history: History,
) -> Findings:
    """Label every item and sum up; the first `n_read` are those of the votes' files."""
    votes, aggregator, delta = question.votes, model.aggregator, arguments.delta
    table, n_refined = _label(model, votes, features)
    table = history.restore(table)
    labels = with_answers(table, question.known, "known", aggregator)
    has_votes = votes.votes_per_item > 0
    batches = {
        "the items with votes and those without": has_votes,
        "the new and the earlier items": history.is_new,
    }
    is_fair = is_random(question, table, batches)
    shares = class_shares(question, table, aggregator, delta) if is_fair else {}
    read = question.select(np.arange(n_read))
    summary = ClassifierSummary(
        **vars(describe_votes(arguments, read, aggregator, labels, shares)),
        columns=model.columns["kinds"],
        n_trained=model.n_trained,
        n_predicted=int((labels["source"] == "model").sum()),
        n_refined=n_refined,
        cross_validation=model.scores,
    )
    summary.files = summary.files or file_names(arguments.features)
    workers = None
    if has_votes.any():
        bound = label_error_bound(aggregator, votes[has_votes], delta=delta)
        workers = judge_workers(question, aggregator, delta)
        summary.bound, summary.doubtful_workers = as_bound(bound), doubtful(workers)
    if question.drawn.any():
        summary.audit = audit(question, table, None, delta, is_fair)
    kept = question.file.item_data
    return Findings(aggregator, votes, None, labels, kept, workers, summary)


def _open_classifier(arguments: Namespace) -> Saved | None:
    if arguments.model is None:
        return None
    saved = open_models(arguments.model).get("")
    if saved is None or "columns" not in saved.record:
        raise InputError(
            f"{arguments.model} was not saved by 'skcrowd classify'. If it holds an "
            "aggregator, use it with 'skcrowd aggregate'."
        )
    return saved


def _read(arguments: Namespace, saved: Saved | None) -> tuple[VoteFile, pd.DataFrame]:
    """Return the one question's votes, and the features as text."""
    if arguments.votes:
        files = _reading.read(arguments)
        if len(files) > 1:
            raise InputError(
                f"A classifier learns one question. Pass {arg('label')} once, with one "
                f"of {listed(files)}."
            )
        (file,) = files.values()
    elif saved is not None:
        file = _no_votes(saved)
    place = arguments.item, arguments.encoding
    if saved is not None:
        return file, read_feature_cells(arguments.features, *place)
    return file, read_training_cells(
        arguments.features, file, *place, arguments.ignore
    ).cells


def _no_votes(saved: Saved) -> VoteFile:
    """Stand in for the votes, with the classes by which to read gold."""
    aggregator = saved.record["aggregator"]
    workers, classes = aggregator.worker_ids_, aggregator.classes_
    rules = LabelRules()
    rules.learn(dict.fromkeys(map(str, classes.tolist()), 2))
    counts = sparse.csr_array((0, len(workers) * len(classes)))
    votes = votes_from_counts(counts, np.array([], object), workers, classes)
    return VoteFile(votes, None, {}, "long", saved.record["question"], rules, {})


def _with_items(file: VoteFile, ids: pd.Index) -> VoteFile:
    """Append rows with no vote for the items that only the features have."""
    voted, votes = id_texts(file), file.votes
    every = voted.append(ids[~ids.isin(voted)])
    counts = votes.counts.copy()
    counts.resize(len(every), counts.shape[1])
    padded = votes_from_counts(
        counts, every.to_numpy(object), votes.worker_ids, votes.classes
    )
    padded.ordered = votes.ordered
    padding = np.full(len(every) - len(voted), None, object)
    return replace(
        file,
        votes=padded,
        gold=None if file.gold is None else np.concatenate([file.gold, padding]),
        item_data=file.item_data.set_axis(voted).reindex(every),
    )


def _training_rows(votes: Votes, ids: pd.Index) -> NDArray:
    """Return the rows of the items that have votes and are among the features' ids."""
    has_votes = votes.votes_per_item > 0
    rows = np.flatnonzero(has_votes & (ids.get_indexer(votes.item_ids) >= 0))
    if len(rows) < _MIN_ITEMS:
        raise InputError(
            f"Items with both votes and features: {len(rows)}, and training needs at "
            f"least {_MIN_ITEMS}. Check that the two files use the same item ids."
        )
    if n_lacking := has_votes.sum() - len(rows):
        warn(f"Items with votes but no features, not trained on: {n_lacking:,}.")
    return rows


def _train(
    arguments: Namespace,
    console: Console,
    question: Question,
    rows: NDArray,
    features: pd.DataFrame,
    columns: Columns,
) -> _Model:
    votes, answers = question.votes, question.answers()
    X = features.loc[votes.item_ids[rows]]
    unfitted = make_aggregator(arguments.aggregator, question.file)
    aggregator = fit(unfitted, votes, answers)
    if gives_scores(aggregator):
        raise InputError(
            "The votes are scores, and a classifier needs classes or grades."
        )
    classifier = FractionalScoreClassifier(aggregator=unfitted, random_state=0)
    pipeline = Pipeline(
        [("encode", make_encoder(X, columns["kinds"])), ("classify", classifier)]
    )

    def fitted(part: NDArray, refine: bool) -> Pipeline:
        gold = usable(answers[rows[part]], votes.classes)
        model = clone(pipeline).set_params(classify__refine=refine)
        return model.fit(X.iloc[part], votes[rows[part]], classify__gold=gold)

    # A loop of our own shows progress and plain errors.
    scorer, scores = BoundScorer(arguments.delta), []
    folds = KFold(_N_FOLDS, shuffle=True, random_state=0).split(X)
    for number, (train, test) in enumerate(folds, start=1):
        with console.step(f"Cross-validating, fold {number} of {_N_FOLDS}"):
            scores.append(scorer(fitted(train, False), X.iloc[test], votes[rows[test]]))
    means = pd.DataFrame(scores).mean()
    validation = CrossValidation(
        n_folds=_N_FOLDS,
        agreement=float(means["agreement"]),
        label_error_bound=float(-means["neg_label_error_bound"]),
        error_bound=float(-means["neg_error_bound"]),
        delta=arguments.delta,
        certified=False,
        assumptions=_ASSUMPTIONS,
    )
    with console.step("Training"):
        final = fitted(np.arange(len(rows)), arguments.refine)
    return _Model(final, aggregator, columns, len(rows), validation)


def _label(
    model: _Model, votes: Votes, features: pd.DataFrame
) -> tuple[pd.DataFrame, int | None]:
    """Return every item's label, and how many of the votes' the features changed."""
    places, is_new = features.index.get_indexer(votes.item_ids), model.n_trained > 0
    has_votes, classifier = votes.votes_per_item > 0, model.pipeline[-1]
    proba = model.aggregator.predict_proba(votes)
    from_votes = label_table(votes.item_ids, votes.classes, proba, has_votes)["label"]
    is_refined = is_new and classifier.refined_
    if is_refined:
        proba[has_votes & (places >= 0)] = classifier.label_proba_
    is_predicted = ~has_votes & (places >= 0)
    if is_predicted.any():
        rest = features.iloc[places[is_predicted]]
        proba[is_predicted] = model.pipeline.predict_proba(rest)
    else:
        warn("Every item in --features has votes, so the model had none to label.")
    table = label_table(votes.item_ids, votes.classes, proba, votes.votes_per_item)
    table["source"] = np.select([has_votes, is_predicted], ["votes", "model"], "prior")
    n_changed = int(np.sum(has_votes & (table["label"] != from_votes)))
    return table, n_changed if is_new and classifier.refine else None
