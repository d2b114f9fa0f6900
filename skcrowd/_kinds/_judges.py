"""Test LLM judges against people who answered the same items."""

import warnings
from copy import copy

import numpy as np
import pandas as pd

from .._utils import MISSING, locate
from .._votes import Votes
from ..diagnostics import compare_judges
from ..diagnostics._judges import disagreement_by_class
from ..io import VoteFile
from ..io._item_tables import id_texts
from ..io._names import label_key
from ._labelling import Labelling
from ._sections._judges import Judges


def _spelled_alike(
    judges: VoteFile, people: VoteFile, merge: bool
) -> tuple[Votes, Votes]:
    """Give two files' ids and labels one type, and the labels the judges' spelling."""
    ours, theirs = copy(judges.votes), copy(people.votes)
    if ours.item_ids.dtype != theirs.item_ids.dtype:
        ours.item_ids, theirs.item_ids = (
            id_texts(f).to_numpy() for f in (judges, people)
        )
    if object in (ours.classes.dtype, theirs.classes.dtype):
        ours.classes = ours.classes.astype(str).astype(object)
        spellings = {label_key(c): c for c in ours.classes} if merge else {}
        texts = theirs.classes.astype(str).tolist()
        respelled = [spellings.get(label_key(text), text) for text in texts]
        is_distinct = len(set(respelled)) == len(texts)
        theirs.classes = np.array(respelled if is_distinct else texts, object)
    return ours, theirs


def against_humans(labelling: Labelling, people: VoteFile, epsilon: float) -> Judges:
    """Test each judge, and the consensus of several, against the people."""
    options, file = labelling.options, labelling.question.file
    judges, humans = _spelled_alike(file, people, options.merge_labels)
    consensus = None
    if judges.shape[1] > 1:
        consensus = labelling.initial["label"].to_numpy()
        if judges.classes.dtype != file.votes.classes.dtype:
            consensus = consensus.astype(str)
    metric = "accuracy" if labelling.kind.name == "classes" else "neg_rmse"
    table = compare_judges(
        judges,
        humans,
        epsilon=epsilon,
        metric=metric,
        delta=options.delta,
        consensus=consensus,
    )
    table["is_consensus"] = np.arange(len(table)) >= judges.shape[1]
    table = table.sort_values(["advantage", "agreement"], ascending=False)
    best = table.index[~table["is_consensus"]][0]

    classes: pd.DataFrame | None = None
    has_shared = (locate(judges.classes, humans.classes) != MISSING).any()
    if labelling.kind.choices(judges.classes) and has_shared:
        with warnings.catch_warnings(action="ignore"):  # the test has given them
            classes = disagreement_by_class(judges.select_workers([best]), humans)
    return Judges(table, people, metric, epsilon, options.delta, best, classes)
