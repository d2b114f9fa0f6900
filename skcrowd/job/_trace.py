"""Decide which of the answers can certify today's units."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds._labelling import OnCluster, Question, Trace, for_all_units
from ..exceptions import InputError
from ..io._ids import unit_ids
from ._draw import find_draw

# If so many errors are expected, experts find none with a chance of about 1 in 20,000.
_MANY_ERRORS = 10


def _with_sample(question: Question, drawn: NDArray) -> Question:
    """Make these rows the sample, with their answers from whichever file has them."""
    answers = question.gold
    for others in (question.corrections, question.known):
        answers = np.where(pd.notna(answers), answers, others)
    return replace(question, drawn=drawn, gold=np.where(drawn, answers, np.array(None)))


def refuse_own_labels(question: Question, labels: pd.DataFrame) -> None:
    """Refuse answers that agree with every label, though many are likely wrong."""
    own = labels["label"].to_numpy(object)
    if not any(np.array_equal(answers, own) for answers in question.maybe_ours):
        return
    if "confidence" in labels:
        n_likely_wrong = (1 - labels["confidence"]).sum()
    else:
        n_likely_wrong = question.kind.disputed(question.file, labels).sum()
    if n_likely_wrong > _MANY_ERRORS:
        raise InputError(
            f"The answers equal skcrowd's own labels on all {len(own):,} items, even "
            "the doubtful ones, and labels cannot certify themselves. If experts did "
            "check every item, name their column 'gold'."
        )


def traced(
    question: Question, cluster: OnCluster | None, assume_random: bool
) -> tuple[Question, Trace]:
    """Return the question with only a random sample as its gold, if it has one."""
    if not question.drawn.any():
        return question, Trace("none")
    if assume_random:
        return _with_sample(question, question.drawn), Trace("assumed")
    sheets = [*filter(np.any, question.gold_sheets)]
    if cluster is None:
        ids = question.unit_ids()
    else:
        ids = unit_ids(pd.DataFrame({"item": cluster.item_ids}))

    # Several sheets may be the parts of one draw, or each a draw of its own.
    candidates = [question.drawn, *(sheets if len(sheets) > 1 else [])]
    found = (find_draw(ids, for_all_units(rows, cluster)) for rows in candidates)
    draws = [draw for draw in found if draw is not None]
    is_given = (
        question.drawn | pd.notna(question.corrections) | pd.notna(question.known)
    )
    missing = [draw & ~for_all_units(is_given, cluster) for draw in draws]
    if whole := [d for d, m in zip(draws, missing, strict=True) if not m.any()]:
        drawn = np.any(whole, axis=0)[cluster.fetched if cluster else slice(None)]
        return _with_sample(question, drawn), Trace("traced")
    if not missing:
        return question, Trace("untraced")
    rows = np.flatnonzero(min(missing, key=np.sum))
    return question, Trace("incomplete", pd.Series(ids.iloc[rows].tolist(), rows))
