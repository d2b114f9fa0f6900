"""Agree on transcripts and other free text."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._utils import Stored, check_option, counted, is_missing, locate, warn
from ...exceptions import InputError
from ._tables import column, data_frame, first_rows, group_codes, id_codes, shares
from ._words import Tokenizer, Words

if TYPE_CHECKING:
    import pandas as pd

# How many answers of the crowd's mean error a worker's own error starts from.
_PRIOR_ANSWERS = 2
# Where the others differ from the medoid in more of their words, answers are free.
_FREE_DISTANCE = 0.5


def read_texts(table: Any, argument: str) -> list[str | None]:
    """Return the column of text, with None where it is missing."""
    values = column(table, "text", argument).tolist()
    for value in values:
        if not isinstance(value, str) and not is_missing(value):
            raise InputError(
                f"The column 'text' must hold text; got {value!r}. Read it with "
                "dtype=str, which also keeps leading zeros."
            )
    return [value.strip() if isinstance(value, str) else None for value in values]


class _Answers:
    """The answers as words, by item and worker whatever order they came in."""

    def __init__(self, table: Any) -> None:
        texts = read_texts(table, "texts")
        item_ids, items = id_codes("item", {"texts": table})
        worker_ids, workers = id_codes("worker", {"texts": table})
        is_lone = np.bincount(items[first_rows(group_codes(items, workers))]) < 2
        # Among several workers, whoever wrote nothing heard nothing.
        texts = [
            t if is_lone[i] else t or "" for i, t in zip(items, texts, strict=True)
        ]
        rows = zip(items.tolist(), workers.tolist(), texts, strict=True)
        given = sorted(
            (i, worker, text) for i, worker, text in rows if text is not None
        )
        if not given:
            raise InputError("`texts` holds no text. Pass at least one answer.")
        if n_missing := len(texts) - len(given):
            warn(
                f"Left out {counted(n_missing, 'row')} whose text is missing, on items "
                "with no other worker. For no words, pass an empty string."
            )
        used, self.items = np.unique([row[0] for row in given], return_inverse=True)
        self.item_ids = item_ids[used]
        used, self.workers = np.unique([row[1] for row in given], return_inverse=True)
        self.worker_ids = worker_ids[used]
        self.pairs = group_codes(self.items, self.workers)
        self.texts = [row[2] for row in given]
        self.tokenizer = Tokenizer(self.texts)
        self.words = [self.tokenizer.encode(text) for text in self.texts]
        bounds = [*first_rows(self.items).tolist(), len(given)]
        self.groups = [slice(*pair) for pair in pairwise(bounds)]

    def vote_on_silence(self, weights: NDArray) -> tuple[NDArray, NDArray]:
        """Decide whether each item has words at all, and keep them in a tie.

        Return the weights with 0 for the side that lost, and which items tie. Words
        are voted on afterwards, so that a few blanks cannot outvote each spelling.
        """
        signs = np.array([1 if words else -1 for words in self.words])
        lead = np.bincount(self.items, signs * weights).round(9)
        has_won = (signs > 0) == (lead >= 0)[self.items]
        return weights * has_won, lead == 0

    def medoids(
        self, distances: list[tuple[NDArray, NDArray]], weights: NDArray
    ) -> tuple[list[int], NDArray]:
        """Return each item's row nearest the others, and whether other words tie.

        A tie goes to the best worker.
        """
        medoids, ties = [], []
        for rows, (between, own) in zip(self.groups, distances, strict=True):
            # An answer that has no row, -1, gets the infinite total.
            totals = np.append(between @ weights[rows], np.inf).round(9)[own]
            best = np.lexsort([-weights[rows], totals])[0]
            medoids.append(rows.start + best)
            ties.append(between[own[best], totals == totals[best]].any())
        return medoids, np.array(ties)

    def targets(self, consensus: list[Words]) -> list[Words]:
        """Return the consensus on each answer's item."""
        return [consensus[item] for item in self.items.tolist()]

    def with_known(self, consensus: list[Words], gold: Any) -> list[Words]:
        """Put the right words in place of the consensus, where they are known."""
        if gold is None:
            return consensus
        items = locate(column(gold, "item", "gold"), self.item_ids).tolist()
        known = dict(zip(items, read_texts(gold, "gold"), strict=True))
        return [
            words if (text := known.get(item)) is None else self.tokenizer.encode(text)
            for item, words in enumerate(consensus)
        ]

    def worker_weights(self, errors: NDArray) -> NDArray:
        """Weigh each answer by its worker's mean distance from the consensus."""
        if not errors.any():
            return np.ones(len(errors))
        is_compared = np.bincount(self.items)[self.items] > 1
        prior = _PRIOR_ANSWERS * errors[is_compared].mean()
        n_answers = np.bincount(self.workers, is_compared) + _PRIOR_ANSWERS
        rates = (np.bincount(self.workers, errors) + prior) / n_answers
        # -log would suit independent errors; it is squared as poor workers err alike.
        return np.log(rates[self.workers]) ** 2


class TextAggregator(Stored):
    """Agree on transcripts, by aligning the answers and voting on each word.

    Workers are weighed by how near they are to a first, unweighted consensus. Words are
    compared without case or punctuation, which are then voted on in turn. In scripts
    without spaces each character is a word. See :ref:`marks`.

    Parameters
    ----------
    method : {"auto", "vote", "medoid"}, default="auto"
        "medoid" picks each item's most central answer whole, as suits translations,
        where splicing makes nonsense. "auto" does so if the other answers differ from
        it in over half of their words, on average over all the items.

    Attributes
    ----------
    consensus_ : data frame
        What :meth:`fit_predict` returns.
    ties_ : ndarray of bool
        For each of its rows, whether as many workers gave another word, or silence.
    method_ : {"vote", "medoid"}
        The method that was used.
    votes_ : data frame
        A row for each answer: ``item``, ``worker``, ``text``, its ``weight``, and how
        many of the consensus's ``n_words`` it ``missed`` or ``changed``, and how many
        words it ``invented``.
    workers_ : data frame
        ``worker``, ``n_items``, and those three counts as shares of the words. Their
        sum is ``word_error_rate``, against the consensus.
    items_ : data frame
        ``item``, ``n_workers``, and ``disagreement`` with the consensus, from 0 to 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.aggregation import TextAggregator
    >>> heard = ["Yes, the tide is low.", "Yes, a tide is slow.", "yes the time is low"]
    >>> texts = pd.DataFrame({"item": 1, "worker": ["a", "b", "c"], "text": heard})
    >>> TextAggregator().fit_predict(texts)
       item                   text  score
    0     1  Yes, the tide is low.    0.8
    """

    def __init__(self, *, method: str = "auto") -> None:
        self.method = method

    def fit(self, texts: Any, y: object = None, *, gold: Any = None) -> Self:
        """Find the consensus, and judge the workers.

        Parameters
        ----------
        texts : data frame
            ``item``, ``worker`` and ``text``. Empty text is a vote for silence, and so
            is missing text beside another worker's row. A worker's several answers to
            one item share one vote.
        y : object, default=None
            Ignored.
        gold : data frame, default=None
            Any known answers, random or not: ``item`` and ``text``. On those items the
            workers are weighed against them; the consensus still comes from the votes.

        Returns
        -------
        self
            The fitted aggregator.
        """
        from ._alignment import distances, errors, spell, vote_on_words

        check_option("method", self.method, ["auto", "vote", "medoid"])
        answers = _Answers(texts)
        words, groups = answers.words, answers.groups
        weights = 1 / np.bincount(answers.pairs)[answers.pairs]
        between = [distances(words[rows], weights[rows]) for rows in groups]

        def vote(weights: NDArray) -> tuple[list[Words], NDArray]:
            weights, is_even = answers.vote_on_silence(weights)
            pivots, _ = answers.medoids(between, weights)
            found = [
                vote_on_words(words[pivot], words[rows], weights[rows].tolist())
                for rows, pivot in zip(groups, pivots, strict=True)
            ]
            return [own for own, _ in found], is_even | [tie for _, tie in found]

        counting, is_even = answers.vote_on_silence(weights)
        medoids, ties = answers.medoids(between, counting)
        self.ties_ = ties | is_even
        consensus = [words[row] for row in medoids]
        results = [answers.texts[row] for row in medoids]
        self.method_ = self.method
        if self.method == "auto":
            counts = counting > 0
            total = errors(answers.targets(consensus), words)[counts].sum()
            is_free = total > _FREE_DISTANCE * (counts.sum() - len(groups))
            self.method_ = "medoid" if is_free else "vote"
        if self.method_ == "vote":
            first, ties = vote(weights)
            first = answers.with_known(first, gold)
            first_errors = errors(answers.targets(first), words)
            weights = weights * answers.worker_weights(first_errors)
            consensus, weighted_ties = vote(weights)
            # The weights derive from the first consensus, and may only echo its tie.
            self.ties_, listed = ties | weighted_ties, weights.tolist()
            results = [
                spell(c, words[r], answers.texts[r], listed[r], answers.tokenizer)
                for c, r in zip(consensus, groups, strict=True)
            ]
        self._describe(answers, consensus, results, weights)
        return self

    def _describe(
        self,
        answers: _Answers,
        consensus: list[Words],
        results: list[str],
        weights: NDArray,
    ) -> None:
        from ._alignment import count_edits, errors

        items, workers = answers.items, answers.workers
        targets, distinct = answers.targets(consensus), first_rows(answers.pairs)
        total = np.bincount(items, errors(targets, answers.words))
        disagreement = total / np.bincount(items)
        self.consensus_ = data_frame(
            {"item": answers.item_ids, "text": results, "score": 1 - disagreement}
        )
        self.items_ = data_frame(
            {
                "item": answers.item_ids,
                "n_workers": np.bincount(items[distinct]),
                "disagreement": disagreement,
            }
        )
        edits = count_edits(targets, answers.words)
        self.votes_ = data_frame(
            {
                "item": answers.item_ids[items],
                "worker": answers.worker_ids[workers],
                "text": answers.texts,
                "weight": weights,
                **edits,
            }
        )
        n_words = np.bincount(workers, edits.pop("n_words"))
        rates = {k: shares(np.bincount(workers, n), n_words) for k, n in edits.items()}
        self.workers_ = data_frame(
            {
                "worker": answers.worker_ids,
                "n_items": np.bincount(workers[distinct]),
                "word_error_rate": sum(rates.values()),
                **rates,
            }
        )

    def fit_predict(
        self, texts: Any, y: object = None, *, gold: Any = None
    ) -> "pd.DataFrame":
        """Return the text that the workers agree on.

        Parameters
        ----------
        texts, y, gold
            As in :meth:`fit`.

        Returns
        -------
        data frame
            ``item``, ``text`` and ``score``: the mean share of words in which an answer
            agrees with the text. It is no probability, and is 1 for a lone answer.
        """
        return self.fit(texts, gold=gold).consensus_
