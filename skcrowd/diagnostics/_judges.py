"""Whether a judge, such as an LLM, can stand in for the people."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils import arg, as_array, check_fraction, check_option, counted, join
from .._votes import Votes, VotesLike, as_votes, votes_from_counts, with_columns
from ..exceptions import InputError
from ._alt_test import MIN_ITEMS, Answers, Labels, agreements, count_wins, run_test
from ._matching import (
    grade_values,
    on_shared_items,
    warn_of_skipping,
    with_shared_classes,
)
from ._tally import ratio

if TYPE_CHECKING:
    import pandas as pd


def _verdict(
    rate: float, n_humans: int, items_needed: int, n_items: int, has_pairs: bool
) -> tuple[str, str]:
    """Return the verdict, and a sentence that follows the judge's name."""
    more = f"about {counted(items_needed, 'more item')}"
    if not n_items:
        return "too little data", "cannot be tested: it labelled none of their items."
    if not has_pairs:
        return "too little data", (
            "cannot be tested with one person an item. Have a second person label "
            f"{MIN_ITEMS} or more of the same items."
        )
    if not n_humans:
        return "too little data", (
            f"has too little data: no person shares {MIN_ITEMS} of its items with "
            f"another. Have two or more people each label {more}, the same ones."
        )
    n_won = round(rate * n_humans)
    found = f"it passes against {n_won:,} of the {n_humans:,} tested"
    if items_needed:
        return "too little data", (
            f"has too little data: {found}, and half are needed. Have each person "
            f"label {more}, shared with another."
        )
    if rate >= 0.5:
        return "yes", f"can stand in for the people: {found}."
    return "no", f"cannot stand in for the people: {found}, and half are needed."


def _names_with_consensus(judges: Votes, labels: NDArray) -> NDArray:
    """Return the judges' ids and, last, a name that none of them has."""
    if labels.shape != (len(judges),):
        raise InputError(
            f"{arg('consensus')} has shape {labels.shape}. Give one label for each of "
            f"the judges' {counted(len(judges), 'item')}."
        )
    name = "consensus"
    while name in judges.worker_ids.tolist():
        name += "_"
    return np.append(judges.worker_ids.astype(object), name)


def _with_labels(judges: Votes, labels: NDArray) -> Votes:
    """Add a column of labels as the last judge. Judges are numbered."""
    extra, n_judges = Votes(labels[:, None]), judges.shape[1]
    classes = join(judges.classes, extra.classes, "judges' and consensus labels")
    parts = [with_columns(v, v.worker_ids, classes).counts for v in (judges, extra)]
    counts = sparse.hstack(parts, format="csr")
    votes = votes_from_counts(counts, judges.item_ids, np.arange(n_judges + 1), classes)
    votes.ordered = judges.ordered and len(classes) == len(judges.classes)
    return votes


def compare_judges(
    judges: VotesLike,
    humans: VotesLike,
    *,
    epsilon: float = 0.15,
    metric: str = "accuracy",
    delta: float = 0.05,
    consensus: ArrayLike | None = None,
) -> "pd.DataFrame":
    """Test whether each judge can stand in for the people who labelled the same items.

    This is the alternative annotator test of Calderon, Reichart and Dror (2025). Each
    person is left out in turn, and the judge passes against them if it matches the
    remaining people significantly more often than that person does, less `epsilon`.
    It needs items with two or more people, and people with 30 or more such items.
    :ref:`llm_judges` is the guide.

    Parameters
    ----------
    judges, humans : Votes or vote matrix
        The two groups' votes. Items are matched by id; votes are never pooled.
    epsilon : float, default=0.15
        The share of the items by which a judge may trail a person, as it is cheaper.
    metric : {"accuracy", "neg_rmse"}, default="accuracy"
        How a label is scored against people: by the share who gave it or, for grades,
        by minus the root mean squared difference. Grades that are words count as 1, 2,
        3 and so on, in the ``order`` of their :class:`~skcrowd.Votes`.
    delta : float, default=0.05
        The false discovery rate over the people, by Benjamini and Yekutieli's rule, and
        one minus the level of the intervals.
    consensus : array-like of shape (n_items,), default=None
        A label for each of the judges' items, made without the people's votes. It is
        tested as one more judge, in a last row named "consensus".

    Returns
    -------
    pandas.DataFrame
        A row for each judge, indexed by id, with these columns:

        - ``winning_rate``: the share of the people against whom it passes, and
          ``advantage``: the share of a person's items on which it does at least as
          well, averaged over people. Both are NaN where the test cannot be run;
        - ``replaces``: whether the winning rate is 0.5 or more;
        - ``agreement``: its score against one person, in the `metric`, with the
          approximate interval ``lower`` to ``upper``, on ``n`` items;
        - ``human_agreement``, ``human_lower`` and ``human_upper``: the same for one
          person against another, alike in every row;
        - ``n_humans``: the number of people tested;
        - ``verdict``: "yes", "no" or "too little data", and ``reason``: in words;
        - ``items_needed``: with too little data, about how many more items each person
          must label for a judge as good as they are to pass four times in five.

    Examples
    --------
    >>> from skcrowd.datasets import make_crowd
    >>> from skcrowd.diagnostics import compare_judges
    >>> truth = ["fail", "pass"] * 100
    >>> humans = make_crowd(truth, accuracy=[0.85] * 3, random_state=0)
    >>> judges = make_crowd(truth, accuracy=[0.9, 0.6], random_state=1)
    >>> compare_judges(judges, humans).replaces.tolist()
    [True, False]
    """
    import pandas as pd

    if epsilon != 0:
        check_fraction("epsilon", epsilon)
    check_fraction("delta", delta)
    check_option("metric", metric, ["accuracy", "neg_rmse"])
    judges, humans = as_votes(judges), as_votes(humans)
    shared, humans, rows = on_shared_items(judges, humans)
    names = judges.worker_ids
    if consensus is not None:
        labels = as_array(consensus)
        names = _names_with_consensus(judges, labels)
        shared = _with_labels(shared, labels[rows])

    values: tuple[NDArray | None, NDArray | None] = None, None
    if metric == "accuracy":
        shared, humans = with_shared_classes(shared, humans)
    else:
        values = grade_values(shared, humans)
    ours, theirs = Answers.of(shared, values[0]), Labels.of(humans, values[1])
    n_items = ours.given.sum(axis=1).round().astype(int)
    warn_of_skipping(names, n_items, len(humans))

    wins = count_wins(ours, theirs)
    test, has_pairs = (
        run_test(wins, n_items, epsilon, delta),
        wins.n_items.sum(axis=1) > 0,
    )
    verdicts, reasons = zip(
        *map(
            _verdict,
            test.winning_rate,
            test.n_humans,
            test.items_needed,
            n_items,
            has_pairs,
        ),
        strict=True,
    )
    own, yardstick = agreements(ours, theirs, delta)
    columns = {
        "winning_rate": test.winning_rate,
        "advantage": test.advantage,
        "replaces": test.winning_rate >= 0.5,
        "agreement": own.estimate,
        "lower": own.lower,
        "upper": own.upper,
        "n": n_items,
        "human_agreement": yardstick.estimate[0],
        "human_lower": yardstick.lower[0],
        "human_upper": yardstick.upper[0],
        "n_humans": test.n_humans,
        "items_needed": test.items_needed,
        "verdict": verdicts,
        "reason": reasons,
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="judge"))


def disagreement_by_class(judges: VotesLike, humans: VotesLike) -> "pd.DataFrame":
    """Tabulate the people's classes, with those that a judge misses most first.

    - ``n``: the items given that class, each shared among its people;
    - ``agreement``: how often the judge gives it too, averaged over any several;
    - ``human_agreement``: how often another person does;
    - ``instead``: the other class that the judge gives most there, or None.
    """
    import pandas as pd

    judges, humans, _ = on_shared_items(as_votes(judges), as_votes(humans))
    judges, humans = with_shared_classes(judges, humans)
    ours, theirs, classes = Labels.of(judges), Labels.of(humans), humans.classes

    def shares(labels: Labels) -> sparse.csr_array:
        weights = labels.weights / labels.per_item[labels.items]
        cells, shape = (labels.items, labels.codes), (len(humans), len(classes))
        return sparse.csr_array((weights, cells), shape)

    joint = sparse.csr_array(shares(theirs).T @ shares(ours))
    n, agreed = joint.sum(axis=1), joint.diagonal()
    missed = joint - sparse.diags_array(agreed)
    instead = classes[np.ravel(missed.argmax(axis=1))]

    n_people = theirs.per_item[theirs.items]
    weights = theirs.weights / n_people * (n_people > 1)
    differ = theirs.loss_to_others(np.arange(len(weights)), theirs.codes, None)
    n_agreed, n_compared = (
        np.bincount(theirs.codes, weights * term, len(classes))
        for term in (1 - ratio(differ, n_people - 1), 1)
    )
    index = pd.Index(classes, name="class")
    columns = {
        "n": n,
        "agreement": ratio(agreed, n),
        "human_agreement": ratio(n_agreed, n_compared, np.nan),
        "instead": pd.Series(
            np.where(np.isclose(n, agreed), np.array(None), instead), index, object
        ),
    }
    table = pd.DataFrame(columns, index).iloc[np.argsort(agreed - n, kind="stable")]
    return table[table["n"] > 0]
