"""What a saved model remembers, and how later votes are matched to it.

The record beside a model holds only arrays and lists. Items stand in it as hashes.
"""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import BaseEstimator

from ..._report import is_checked
from ..._utils import arg, counted, listed, warn
from ..._votes import Votes, votes_from_counts, with_columns
from ...aggregation import Aggregator, BaseAggregator, is_rating_model
from ...exceptions import InputError
from ...io._labels import label_key
from ...io._models import ModelFile, model_bytes, read_model_file
from ...io._write import open_output

_WORKER_COLUMNS = ["n_votes", "accuracy", "leniency", "noise"]
# An item's votes only grow. If more items than this lost some, the ids were used again.
_MAX_REWRITTEN = 0.02
# A fresh sample is taken for a used one at most this often.
_FALSE_REFUSALS = 0.001


@dataclass(frozen=True)
class Saved:
    """One question's model, and the record of the run that saved it, if any."""

    model: Any
    record: Mapping[str, Any]

    @property
    def workers(self) -> pd.DataFrame | None:
        """The workers as they were then, by the text of their ids."""
        if not self.record.get("workers"):
            return None
        return pd.DataFrame(self.record["workers"]).set_index("worker")


@dataclass(frozen=True)
class History:
    """For each item of the present votes, what the saved run knew of it."""

    is_new: NDArray
    label_hash: NDArray  # of the label delivered, where the item is not new
    answers: NDArray  # checked labels, or None
    sources: NDArray


def hashes(values: NDArray) -> NDArray:
    """Hash values by their text, as one file's numbers may be another's strings."""
    return pd.util.hash_array(values.astype(str).astype(object), categorize=False)


def _fingerprints(votes: Votes) -> NDArray:
    """Hash who voted what on each item, in whatever order."""
    items, workers, labels = votes.to_codes()
    terms = hashes(votes.worker_ids)[workers] * (hashes(votes.classes)[labels] | 1)
    sums = np.zeros(len(votes), dtype=np.uint64)
    np.add.at(sums, items, terms)
    return sums


def open_models(path: Path | None) -> dict[str, Saved]:
    """Return the models of a file by question."""
    if path is None:
        return {}
    file = read_model_file(path)
    return {q: Saved(m, file.records.get(q, {})) for q, m in file.models.items()}


def for_question(models: Mapping[str, Saved], name: str, is_alone: bool) -> Saved:
    """Pick a question's model. One saved without a question serves any single one."""
    if name in models:
        return models[name]
    if is_alone and "" in models:
        asked = models[""].record.get("question", name)
        if label_key(asked) != label_key(name):
            warn(f"The model was saved for {listed([asked])}, not {listed([name])}.")
        return models[""]
    asked = [saved.record.get("question", key) for key, saved in models.items()]
    if name in asked:
        return list(models.values())[asked.index(name)]
    raise InputError(
        f"The model has no question {listed([name])}, only {listed(asked)}. Pick those "
        f"with {arg('label')}, or fit again without {arg('model')}."
    )


def class_names(aggregator: Aggregator, classes: NDArray) -> dict[object, object]:
    """Map this file's spelling of each class to the model's."""
    if is_rating_model(aggregator) and aggregator.scale_ == "scores":
        return {}
    fitted = aggregator.classes_.tolist()
    by_key = {label_key(str(label)): label for label in fitted}
    names = {
        label: label if label in fitted else by_key.get(label_key(str(label)))
        for label in classes.tolist()
    }
    if unknown := [label for label, name in names.items() if name is None]:
        raise InputError(
            f"The model knows the classes {listed(fitted)}, and not {listed(unknown)}. "
            f"Rename them with {arg('label_map')}, or fit again without {arg('model')}."
        )
    return names


def as_fitted(votes: Votes, aggregator: BaseAggregator) -> Votes:
    """Give the votes the model's classes, and both the same type of worker id."""
    workers = votes.worker_ids
    if workers.dtype != aggregator.worker_ids_.dtype:  # one file had only numbers
        workers = workers.astype(str).astype(object)
        aggregator.worker_ids_ = aggregator.worker_ids_.astype(str).astype(object)
    names = class_names(aggregator, votes.classes)
    classes = np.array(list(names.values()), object) if names else votes.classes
    matched = votes_from_counts(votes.counts, votes.item_ids, workers, classes)
    matched.ordered = votes.ordered or is_rating_model(aggregator)
    return with_columns(matched, workers, aggregator.classes_) if names else matched


def history_of(saved: Saved, votes: Votes) -> History:
    """Find the items that the saved run labelled, and the answers checked then."""
    n_items, record = len(votes), saved.record
    answers, sources = np.full((2, n_items), None, object)
    nothing = History(np.ones(n_items, bool), np.zeros(n_items), answers, sources)
    if "items" not in record:
        return nothing
    rows = pd.Index(record["items"]).get_indexer(hashes(votes.item_ids))
    is_old = rows >= 0
    is_same = record["fingerprints"][rows] == _fingerprints(votes)
    has_grown = record["n_votes"][rows] < votes.votes_per_item
    if np.sum(is_old & ~is_same & ~has_grown) > _MAX_REWRITTEN * is_old.sum():
        if record["answers"]:
            warn(
                "Items have the ids of the saved run's but other votes, so they count "
                f"as new, and its {counted(len(record['answers']), 'checked answer')} "
                "did not carry over."
            )
        return nothing
    places = pd.Index(record["answered"]).get_indexer(hashes(votes.item_ids))
    answers[places >= 0] = np.array(record["answers"], object)[places[places >= 0]]
    sources[places >= 0] = np.array(record["sources"], object)[places[places >= 0]]
    return History(~is_old, record["labels"][rows], answers, sources)


def check_fresh(drawn: NDArray, is_taught: NDArray) -> None:
    """Refuse a sample that holds more of the model's lessons than chance would give."""
    n_taught = int(np.sum(drawn & is_taught))
    chance = stats.hypergeom.sf(n_taught - 1, len(drawn), is_taught.sum(), drawn.sum())
    if chance < _FALSE_REFUSALS:
        raise InputError(
            f"{counted(n_taught, 'item')} of --gold taught the saved model, so they "
            "cannot certify it. Draw a new sample, with another --seed."
        )


def record_of(
    votes: Votes,
    labels: pd.DataFrame,
    workers: pd.DataFrame | None,
    earlier: Saved | None,
) -> dict[str, Any]:
    """Note the labels given and the workers' form, on top of an earlier record."""
    items = pd.DataFrame(
        {
            "items": hashes(votes.item_ids),
            "fingerprints": _fingerprints(votes),
            "n_votes": votes.votes_per_item,
            "labels": hashes(labels["label"].to_numpy(object)),
        }
    )
    rows = is_checked(labels)
    checked = pd.DataFrame(
        {
            "answered": items["items"][rows],
            "answers": labels["label"].to_numpy(object)[rows],
            "sources": labels["source"].to_numpy(object)[rows],
        }
    )
    if workers is not None:
        workers = workers.filter(_WORKER_COLUMNS).rename(index=str)
    if earlier and "items" in earlier.record:
        past_checked = pd.DataFrame({name: earlier.record[name] for name in checked})
        is_absent = ~past_checked["answered"].isin(items["items"])
        checked = pd.concat([checked, past_checked[is_absent].astype(checked.dtypes)])
        past = pd.DataFrame({name: earlier.record[name] for name in items})
        items = pd.concat([items, past]).drop_duplicates("items")
        if earlier.workers is not None:  # a slow decline still shows against the start
            workers = pd.concat([earlier.workers, workers])
            workers = workers[~workers.index.duplicated()]
    return {
        **{name: column.to_numpy() for name, column in items.items()},
        "answered": checked["answered"].to_numpy(),
        "answers": checked["answers"].tolist(),
        "sources": checked["sources"].tolist(),
        "workers": {} if workers is None else workers.reset_index().to_dict("list"),
    }


def save_models(models: Mapping[str, Saved], path: Path) -> None:
    """Write the models by question; a single one is also Python's plain model."""
    records = {q: {**saved.record, "question": q} for q, saved in models.items()}
    fitted: dict[str, BaseEstimator] = {q: saved.model for q, saved in models.items()}
    if len(models) == 1:
        (name,) = models
        fitted, records = {"": fitted[name]}, {"": records[name]}
    with open_output(path) as file:
        file.write(model_bytes(ModelFile(fitted, records)))


def excluded_workers(arguments: Namespace, models: Mapping[str, Saved]) -> list[str]:
    """Return the workers to leave out: those named now, and those of the saved run."""
    earlier = [w for saved in models.values() for w in saved.record.get("excluded", [])]
    return list(dict.fromkeys([*arguments.exclude_worker, *earlier]))
