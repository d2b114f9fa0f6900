"""Bring a saved model up to date with the workers who have changed.

A worker who has changed is taken for a new one: the model is fitted again on all the
votes that it has met, less that worker's earlier ones.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from .._kinds._labelling import Earlier, Labelling, Question
from .._kinds._workers import drift_since
from .._stats import discoveries
from .._votes import Votes, votes_from_counts, with_columns
from ..aggregation._protocol import fit_aggregator
from ..aggregation._rating import gives_scores, is_rating_model, keep_anchor
from ..aggregation._scale import class_values
from ..aggregation._worker_prior import read_prior
from ..diagnostics import worker_table
from ..diagnostics._dissent import TwoBatches
from ._history import History, history_of, pack, unpack
from ._labeller import Fit
from ._saved import Saved, as_fitted


@dataclass(frozen=True)
class Training:
    """The votes to fit a model on, with no item's id, and any right answers."""

    votes: Votes
    answers: NDArray

    @classmethod
    def of(cls, votes: Votes, answers: NDArray, rows: NDArray | bool) -> "Training":
        """Take those of the marked rows that have votes."""
        kept = np.flatnonzero(rows & (votes.votes_per_item > 0))
        return cls(_numbered(votes.counts[kept], votes), answers[kept])

    @classmethod
    def from_record(cls, packed: dict[str, Any], aggregator: Any) -> "Training":
        """Undo `to_record`."""
        known, votes = unpack(packed["answers"]), packed["votes"]
        answers = np.full(len(votes), None, object)
        answers[known["row"]] = known["answer"]
        return cls(as_fitted(votes, aggregator), answers)

    def to_record(self) -> dict[str, Any]:
        rows = np.flatnonzero(pd.notna(self.answers))
        known = pd.DataFrame({"row": rows, "answer": self.answers[rows]})
        return {"votes": self.votes, "answers": pack(known)}

    def without(self, workers: NDArray) -> "Training":
        """Drop these workers' votes."""
        ids, classes = self.votes.worker_ids, self.votes.classes
        votes = with_columns(self.votes, ids[~pd.Index(ids).isin(workers)], classes)
        return Training.of(votes, self.answers, True)

    def followed_by(self, later: "Training", aggregator: Any) -> "Training":
        """Join the two, with a column for each of the aggregator's workers too."""
        both = self.votes, later.votes
        ids = [aggregator.worker_ids_, *(votes.worker_ids for votes in both)]
        workers, classes = pd.unique(np.concatenate(ids)), aggregator.classes_
        if gives_scores(aggregator) and classes.dtype != object:
            classes = np.union1d(*(votes.classes for votes in both))
        parts = [with_columns(votes, workers, classes) for votes in both]
        counts = sparse.vstack([part.counts for part in parts], format="csr")
        answers = np.concatenate([self.answers, later.answers])
        return Training(_numbered(counts, parts[1]), answers)


def _numbered(counts: sparse.csr_array, like: Votes) -> Votes:
    rows = np.arange(counts.shape[0])
    votes = votes_from_counts(counts, rows, like.worker_ids, like.classes)
    votes.ordered = like.ordered
    return votes


def _training(
    saved: Saved, question: Question, is_unseen: NDArray, changed: NDArray
) -> Training:
    """Return the earlier votes, less those of the changed workers, and the new ones."""
    votes, answers = question.votes, question.answers_for_fit()
    if packed := saved.record.get("training"):
        earlier = Training.from_record(packed, saved.aggregator)
    else:
        earlier = Training.of(votes, answers, ~is_unseen)
    later = Training.of(votes, answers, is_unseen)
    return earlier.without(changed).followed_by(later, saved.aggregator)


def _refit(saved: Saved, training: Training, kind: Any, changed: NDArray) -> Any:
    """Fit anew. If the earlier votes were not saved, keep what was fitted on them."""
    old, votes = saved.aggregator, training.votes
    model = clone(old, safe=False)
    if hasattr(model, "worker_prior"):
        prior = read_prior(old.worker_prior if "training" in saved.record else old)
        steady = pd.Index(votes.worker_ids).difference(changed, sort=False)
        ids = {str(worker): worker for worker in steady}
        model.worker_prior = {ids[str(w)]: prior[w] for w in prior if str(w) in ids}
    gold = kind.gold_for(training.answers, votes.classes)
    model = fit_aggregator(model, votes, gold)
    if gold is None and is_rating_model(old):
        keep_anchor(model, old)
    return model


@dataclass(frozen=True)
class Update:
    """A saved model after it has met the new votes."""

    model: Any
    labels: pd.DataFrame  # with the earlier ones that stand
    history: History
    drift: pd.DataFrame | None
    relearned: NDArray  # the workers whose earlier votes no longer count
    is_superseded: NDArray  # the labels that stand, from a model since replaced
    n_new_workers: int

    def earlier(self, delivered: pd.DataFrame) -> Earlier:
        """Return what the summary says of the saved run."""
        since = self.history.since(delivered, self.n_new_workers)
        is_unseen = self.history.is_unseen
        return Earlier(is_unseen, self.is_superseded, self.drift, self.relearned, since)


def _still_fits(model: Any, votes: Votes, drift: pd.DataFrame, delta: float) -> bool:
    """Tell whether the saved model finds in these votes the accuracies that it knew."""
    if is_rating_model(model):
        return False
    now, before = worker_table(model, votes, delta=delta), drift["accuracy_before"]
    now = now.reindex(drift.index)
    return not ((before < now["accuracy_low"]) | (before > now["accuracy_high"])).any()


def _checked(
    drift: pd.DataFrame, saved: Saved, question: Question, rows: NDArray, delta: float
) -> pd.DataFrame:
    """Check the findings against the raw votes in `rows`, and the earlier ones.

    The saved figures may rest on right answers. If the new votes have none, a fit can
    judge the same behaviour otherwise, and acting on that would undo what was learned.
    """
    model, later, drifted = saved.aggregator, question.votes[rows], drift["drifted"]
    votes = _training(saved, question, rows, np.array([])).votes
    needs_proof = (
        drifted.any() and pd.isna(question.controls[rows & ~question.drawn]).all()
    )
    gave_up = False
    n_earlier = len(votes) - int(np.count_nonzero(later.votes_per_item))
    if n_earlier and votes.votes_per_item.max() > 1:
        batches = TwoBatches(votes, n_earlier)
        places = pd.Index(votes.worker_ids).get_indexer(drift.index)
        values = class_values(votes) if is_rating_model(model) else None
        if needs_proof:
            chance = np.nan_to_num(batches.dissent_change(values)[places])
            drifted = discoveries(np.where(drifted, chance, np.nan), delta)
        gave_up = values is None and batches.gave_up_rare_classes(delta)[places]
    elif needs_proof and _still_fits(model, later, drift, delta):
        drifted = False
    worse = drift["worse"] & drifted
    return drift.assign(drifted=drifted | gave_up, worse=worse | gave_up)


def _relabel(model: Any, fit: Fit) -> pd.DataFrame:
    """Label the votes anew, and keep what a classifier gave from features."""
    labels = fit.question.kind.predict(model, fit.question.file)
    if not (is_predicted := fit.labels["source"] == "model").any():
        return labels
    return pd.concat([labels[~is_predicted], fit.labels[is_predicted]]).sort_index()


def update_model(fit: Fit, delta: float) -> Update:
    """Fit again if a worker has changed, and put back the labels that stand.

    The sample has no part in this, so it can still certify the labels.
    """
    question, saved, model, labels = fit.question, fit.saved, fit.model, fit.labels
    assert saved is not None
    history = history_of(saved.record.get("labels"), fit.hashes)
    drift = drift_since(model, saved.workers, question, history.is_unseen, delta)
    changed = question.votes.worker_ids[:0]
    if drift is not None and question.kind.can_learn(model):
        drift = _checked(drift, saved, question, history.is_unseen, delta)
        changed = drift.index[drift["drifted"]].to_numpy()
    is_superseded = history.is_standing
    if len(changed):
        training = _training(saved, question, history.is_unseen, changed)
        model = _refit(saved, training, question.kind, changed)
        labels = _relabel(model, fit)
    else:
        is_superseded &= np.isin(fit.hashes["item"], saved.record.get("superseded", []))
    labels, n_new = history.restore(labels), saved.count_new(question.votes)
    return Update(model, labels, history, drift, changed, is_superseded, n_new)


def with_training(saved: Saved | None, labelling: Labelling) -> dict[str, Any]:
    """Return the earlier record, if any, with what a later update will need."""
    question, earlier = labelling.question, labelling.earlier
    record = dict(saved.record) if saved else {}
    if saved is None or earlier is None:
        is_taught = question.drawn & ~labelling.tested
        answers = np.where(is_taught, question.gold, question.answers_for_fit())
        training = Training.of(question.votes, answers, True)
    elif "training" in record or len(earlier.relearned):
        training = _training(saved, question, earlier.is_unseen, earlier.relearned)
    else:  # these votes alone would pass for all that the model knows
        return record
    if saved and earlier and len(earlier.relearned):
        if saved.workers is not None:  # from now on, compare them with their new form
            kept = saved.workers.drop(earlier.relearned.astype(str), errors="ignore")
            record["workers"] = pack(kept.reset_index())
        if "labels" in record:
            record["superseded"] = record["labels"]["item"]
    if labelling.kind.can_learn(labelling.model):
        record["training"] = training.to_record()
    return record
