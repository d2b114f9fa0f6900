"""Lay judges' and people's votes out on the same items and labels."""

import numpy as np
from numpy.typing import NDArray

from .._utils import MISSING, arg, counted, join, locate, preview, warn
from .._votes import ANONYMOUS, Votes, with_columns
from ..exceptions import InputError

# A share of the items, the votes or the scale that is worth a warning.
_MANY = 0.1


def on_shared_items(judges: Votes, humans: Votes) -> tuple[Votes, Votes, NDArray]:
    """Keep the items, matched by id, that both voted on; give the judges' rows too."""
    if humans.worker_ids.tolist() == [ANONYMOUS]:
        raise InputError(
            f"The votes of {arg('humans')} name no workers. The test leaves out one "
            "person at a time, so it needs to know who gave each vote."
        )
    humans = humans[humans.votes_per_item > 0]
    rows = locate(humans.item_ids, judges.item_ids)
    is_shared = np.append(judges.votes_per_item, 0)[rows] > 0
    if not is_shared.any():
        raise InputError(
            f"The judges and the people share no item: the judges have "
            f"{preview(judges.item_ids, 3)} and {arg('humans')} has "
            f"{preview(humans.item_ids, 3)}. Give both the same ids, of the same type."
        )
    if not is_shared.all():
        warn(
            f"No judge labelled {np.sum(~is_shared):,} of the people's "
            f"{counted(len(humans), 'item')}, such as "
            f"{preview(humans.item_ids[~is_shared], 3)}. They are left out."
        )
    return judges[rows[is_shared]], humans[is_shared], rows[is_shared]


def warn_of_skipping(worker_ids: NDArray, n_labelled: NDArray, n_items: int) -> None:
    """Name the judges who lack many of the shared items."""
    skipped = n_labelled < (1 - _MANY) * n_items
    if skipped.any():
        warn(
            f"The judges {preview(worker_ids[skipped], 5)} skipped "
            f"{preview(n_items - n_labelled[skipped], 5)} of the people's "
            f"{counted(n_items, 'item')}. Each is tested on the rest alone, which "
            "flatters a judge that skips the hard ones."
        )


def _differing_labels(judges: Votes, humans: Votes) -> str:
    return (
        f"The judges use the labels {preview(judges.classes)} and {arg('humans')} uses "
        f"{preview(humans.classes)}."
    )


def with_shared_classes(judges: Votes, humans: Votes) -> tuple[Votes, Votes]:
    """Give both the same classes, unless they seem to name them differently."""
    judges_only = locate(judges.classes, humans.classes) == MISSING
    humans_only = locate(humans.classes, judges.classes) == MISSING
    if judges_only.all():
        raise InputError(
            f"{_differing_labels(judges, humans)} None is shared. Give each class the "
            "same name in both."
        )
    sides = [("judges", judges, judges_only), ("people", humans, humans_only)]
    found = [
        f"only the {name} use {preview(votes.classes[own])}"
        for name, votes, own in sides
        if own.any()
    ]
    if len(found) == 2 or any(
        votes.votes_per_class[own].sum() > _MANY * votes.n_votes
        for _, votes, own in sides
    ):
        warn(
            f"The labels differ: {' and '.join(found)}. Those count as disagreement; "
            "if they are other names for a class, give it the same name in both."
        )
    classes = join(humans.classes, judges.classes, "labels")
    return (
        with_columns(judges, judges.worker_ids, classes),
        with_columns(humans, humans.worker_ids, classes),
    )


def grade_values(judges: Votes, humans: Votes) -> tuple[NDArray, NDArray]:
    """Return the number that each of the judges' and the people's classes means."""
    ours, theirs = judges.classes, humans.classes
    if object not in (ours.dtype, theirs.dtype):
        reach = np.ptp(theirs.astype(float)) * _MANY
        beyond = (ours < theirs.min() - reach) | (ours > theirs.max() + reach)
        if judges.votes_per_class[beyond].sum() > _MANY * judges.n_votes:
            warn(
                f"The judges' grades run from {ours.min():g} to {ours.max():g}, and "
                f"the people's from {theirs.min():g} to {theirs.max():g}. If the "
                "scales differ, convert one."
            )
        return ours.astype(float), theirs.astype(float)
    for votes in (humans, judges):
        values = locate(ours, votes.classes), locate(theirs, votes.classes)
        if votes.ordered and MISSING not in np.concatenate(values):
            return values[0].astype(float), values[1].astype(float)
    raise InputError(
        f"{_differing_labels(judges, humans)} To compare them as grades, both must be "
        f"numbers, or words that {arg('order')} lists from lowest to highest."
    )
