"""The whole labelling job, as one object."""

from pathlib import Path

import pandas as pd

from .._kinds._aggregators import AGGREGATORS
from .._kinds._options import Options, file_names, input_paths, refuse_options
from .._kinds._select import KINDS
from .._report import Summary
from .._utils import (
    arg,
    as_list,
    check_count,
    check_fraction,
    check_number,
    check_option,
)
from .._votes import Votes
from ..aggregation._protocol import check_aggregator
from ..exceptions import InputError
from ..io._reading import given_options
from ._cluster import ClusterLabeller
from ._labeller import Labeller
from ._log import Log, Progress
from ._pipeline import run_loop
from ._result import FilePath, JobResult, check_paths
from ._sample import draw_sample
from ._sheets import with_whole_ids
from ._systems import SystemLabeller

ON_SYSTEMS = {"baseline", "lower_is_better", "fail_if_worse"}
_GOLD_MARKS = ("ground_truth", "gold_standard")
_ON_LABELS = (
    *("known", "corrections", "max_error", "budget", "learn_from_gold", "humans"),
    *("model", "features", "scheduler", "control_column", "option"),
)


def _described(value: object) -> str:
    """Name a table by its size, and anything else as Python does."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_described, value))}]"
    if hasattr(value, "shape") and not isinstance(value, Votes):
        return f"<{type(value).__name__} of shape {value.shape}>"
    return repr(value)


def _labeller(options: Options, log: Log) -> Labeller:
    """Return the step that gives the model's labels."""
    if options.scheduler:
        return ClusterLabeller(options, log)
    if options.system is not None:
        return SystemLabeller(options, log)
    if options.features is None:
        return Labeller(options, log)
    from ._classify import FeatureLabeller  # slow to import

    return FeatureLabeller(options, log)


class Job(Options):
    """From votes to delivered labels, and a verdict on them.

    It is what ``skcrowd aggregate`` runs or, with `features`, ``skcrowd classify``
    and, with `system`, ``skcrowd compare``.
    Each flag that changes the result is a keyword. Read more in :ref:`single_job`.

    Parameters
    ----------
    source : path, list of paths, data frame or Votes
        The judgements, in any layout or export of :ref:`files`. A data frame may be of
        pandas or polars.
    gold : path, data frame, series indexed by item, or a list, optional
        The right labels of a sheet from :meth:`sample`. They replace labels, and
        certify the error if the sample is of today's items. Other gold only estimates.
    assume_random : bool, default=False
        Certify with `gold` that skcrowd did not draw. Pass it only if you drew the
        items at random from all of today's, and left none out.
    known : path, data frame, series indexed by item, or a list, optional
        Answers picked by hand. The fit uses them and they replace its labels, but they
        certify nothing.
    corrections : path, data frame, series indexed by item, or a list, optional
        Experts' answers, such as :attr:`JobResult.review`, filled in. They replace
        labels and nothing is fitted to them, so the certificate carries over.
    new_class : label or list of labels, optional
        Labels that no worker gave, and that an expert may. Any other answer, such as
        "unsure" or a typing error, leaves its item unchecked.
    max_error : float, optional
        With `gold`, mark the items that experts must check so that the error is at
        most this. For scores, spans, boxes and text, the error is a mean loss from 0
        to 1: see :ref:`delivered`.
    budget : int, optional
        Mark the items on which an expert helps most: so many, less any `corrections`.
    learn_from_gold : bool, default=False
        Fit on half of `gold` and certify with the rest.
    control_column : str, optional
        A column of `source` with known answers, by which to judge the workers.
    delta : float, default=0.05
        The chance that a bound may fail.
    humans : path, data frame, Votes or list, optional
        People's judgements of the same items, against which to test the LLM judges in
        `source`; or the ids of the people among its workers. They are not pooled.
    epsilon : float, default=0.15
        By how much a judge may trail the people and still stand in for them.
    kind : str, optional
        What the judgements are: "classes", "grades", "scores", "comparisons", "spans",
        "boxes" or "text". By default the source and the other options tell.
    aggregator : str or estimator, optional
        "calibrated", "dawid-skene", "majority", "rating", "glad", "mace", or an
        aggregator, which is cloned. By default the one that suits the kind.
    exclude_worker : id or list of ids, optional
        Workers whose votes to leave out.
    group : str, optional
        A column, such as a system or a batch, for each value of which to give the
        classes' shares. Comparisons get a leaderboard for each, and systems a table.
    system : str, optional
        The column of the system that wrote each answer; "@file" for a file a system,
        or "@auto" for a usual name. The job then compares the systems, prompt by
        prompt: see :ref:`llm_judges`. `gold` is then people's grades of whole prompts.
    baseline : str, optional
        The system to set the others against. By default, the first by name.
    lower_is_better : bool, default=False
        Whether a system is the better for lower grades, as of toxicity.
    fail_if_worse : float, optional
        The margin of a gate, which fails if a system is shown to trail the baseline by
        more, in total or in a `group`. See :attr:`JobResult.has_regression`.
    model : path-like, optional
        A saved model to use. It is fitted again only if a worker has changed.
    trust : str or list of str, optional
        Full names of further types that `model` may hold.
    scheduler : str, optional
        The address of a Dask cluster to work on, or "local" to start one.
    features : path, data frame or a list, optional
        A row for each item: its id, and numbers, dates, categories or text. A
        classifier learns from them, and labels the items that have no vote.
    ignore : str or list of str, optional
        Columns of `features` not to learn from.
    refine : bool, default=True
        Whether `features` may change the label of an item that has votes.
    format, item, worker, label, raters, option, blank, keep, exclude : optional
        As in :func:`~skcrowd.io.read_votes`. A list as `label` or `option` asks for
        several questions.
    label_map, merge_labels, order, numeric, duplicates, encoding, sheet : optional
        As in :func:`~skcrowd.io.read_votes`.
    extract : str, optional
        Where a judge's prose has its verdict, as in :func:`~skcrowd.io.read_votes`.
    seen, drop_invalid : optional
        For spans and boxes, as in :func:`~skcrowd.io.read_marks`.
    missing : value or list of values, optional
        What means no vote, in place of ``NA`` and ``NaN``.
    all_questions : bool, default=False
        Read every question, and every option of a multi-select.
    left, right, winner, prompt, rank, ranking : str, optional
        Columns of comparisons, as in :func:`~skcrowd.io.read_comparisons`; `item` names
        the things that `rank` ranks. The labels are then a leaderboard: see
        :ref:`ranking`. With `system`, `prompt` is the column of the prompts' ids.
    covariates : str or list of str, optional
        What to control comparisons for: "length", or a column of differences.

    Examples
    --------
    >>> import numpy as np
    >>> from skcrowd import Job
    >>> from skcrowd.datasets import make_crowd
    >>> truth = np.resize(["cat", "dog"], 1000)
    >>> votes = make_crowd(truth, 3, accuracy=0.8, random_state=0)
    >>> sheet = Job(votes).sample(200)
    >>> sheet["gold"] = truth[sheet["item"]]  # an expert's work
    >>> review = Job(votes, gold=sheet, max_error=0.05).run().review
    >>> review["known"] = truth[review["item"]]  # and again
    >>> result = Job(votes, gold=sheet, max_error=0.05, corrections=review).run()
    >>> result.summary["delivered"]["upper"] <= 0.05
    True
    """

    def __post_init__(self) -> None:
        # The readers' `gold` names a platform's own mark of right answers.
        mark, *others = as_list(self.gold) or [None]
        is_mark = isinstance(mark, str | Path) and str(mark) in _GOLD_MARKS
        if is_mark and not (others or self.control_column or Path(mark).exists()):
            vars(self).update(gold=None, control_column=str(mark))
        check_fraction("delta", self.delta)
        if self.delta > 0.5:
            raise InputError(
                f"{arg('delta')} is the chance of failure: for 95% confidence, "
                "pass 0.05."
            )
        if self.max_error is not None:
            check_fraction("max_error", self.max_error)
        if self.budget is not None:
            check_count("budget", self.budget, minimum=0)
        if self.kind is not None:
            check_option("kind", self.kind, list(KINDS))
        if isinstance(self.aggregator, str):
            check_option("aggregator", self.aggregator, list(AGGREGATORS))
        elif self.aggregator is not None:
            check_aggregator(self.aggregator, fitted=False)
        if not as_list(self.source) and self.features is None:
            raise InputError("There are no votes. Pass files, a data frame or Votes.")
        self._check_systems()
        if self.model is not None:
            refuse_options(
                self, ["aggregator", "learn_from_gold"], f"a saved {arg('model')}"
            )
        if as_list(self.humans):
            refuse_options(self, ["features", "scheduler"], arg("humans"))
        else:
            refuse_options(self, ["epsilon"], f"no {arg('humans')}")
        if self.features is not None:
            refuse_options(self, ["learn_from_gold", "group"], arg("features"))
        else:
            refuse_options(self, ["ignore", "refine"], f"no {arg('features')}")

    def _check_systems(self) -> None:
        if self.system is None:
            for name in given_options(self).keys() & ON_SYSTEMS:
                raise InputError(
                    f"{arg(name)} needs {arg('system')}, the systems' column."
                )
            return
        case = f"{arg('system')}, where people's grades are {arg('gold')}"
        refuse_options(self, _ON_LABELS, case)
        if self.kind not in (None, "classes", "grades", "scores"):
            refuse_options(self, ["kind"], arg("system"))
        if self.fail_if_worse is not None:
            check_number("fail_if_worse", self.fail_if_worse, minimum=0)
            if self.baseline is None:
                raise InputError(f"{arg('fail_if_worse')} needs {arg('baseline')}.")

    def __repr__(self) -> str:
        given = (f"{name}={_described(v)}" for name, v in given_options(self).items())
        return f"Job({', '.join([_described(self.source), *given])})"

    def run(self, *, progress: Progress | None = None) -> JobResult:
        """Read, fit, label, audit and correct. Nothing is written.

        Parameters
        ----------
        progress : callable, optional
            Given each step's title, it returns the context manager in which that runs.

        Returns
        -------
        JobResult
            The tables, the summary and the page. The summary keeps the warnings too.
        """
        check_runnable(self)
        labeller = _labeller(self, log := Log(progress))
        outcomes = run_loop(labeller)
        log.repeat()
        sections = {name: outcome.sections for name, outcome in outcomes.items()}
        summary = Summary(
            file_names(self), sections, labeller.names_questions, log.texts
        )
        return JobResult(outcomes, summary, input_paths(self))

    def sample(
        self,
        n: int | None = None,
        seed: int = 0,
        *,
        margin: float | None = None,
        path: FilePath | None = None,
    ) -> pd.DataFrame:
        """Draw items at random, to be checked and passed as `gold`.

        Parameters
        ----------
        n : int, optional
            How many items to draw. By default 100 or, if the job has a `max_error`,
            the number that meets it with the fewest checks in all. With `system`, so
            many prompts are drawn, each with all its answers and no system's name.
        seed : int, default=0
            Another number gives another sample. With one seed, a larger sample holds
            a smaller one.
        margin : float, optional
            In place of `n`: enough to bring the bound this near to the error found.
        path : path-like, optional
            Where to write the sheet too. A workbook offers the classes as a drop-down.

        Returns
        -------
        data frame
            The items, with their text but not their labels, and an empty column
            ``gold``. A row that stays empty counts as wrong.
        """
        output, log = None if path is None else Path(path), Log()
        check_paths(input_paths(self), {"labels": output}, {})
        sample, _ = draw_sample(self, log, n, seed, margin)
        log.repeat()
        if output is not None:
            sample.write(output, "audit")
        return (
            with_whole_ids(sample.table)
            if sample.table.columns[0] == "item"
            else sample.table
        )


def check_runnable(job: Job) -> None:
    """Refuse what lacks its gold or its votes. A sample can be drawn without them."""
    for name in ("learn_from_gold", "max_error", "assume_random"):
        if getattr(job, name) and not as_list(job.gold):
            raise InputError(
                f"{arg(name)} needs {arg('gold')}: draw a random sample with "
                "'skcrowd sample' or Job.sample."
            )
    if not as_list(job.source) and job.model is None:
        raise InputError(f"Give votes to learn from, or a saved {arg('model')}.")


def check_outputs_of(job: Job, **outputs: Path | None) -> None:
    """Refuse, before any work, outputs that cannot or must not be written."""
    labels = outputs.get("labels")
    if job.scheduler and labels and labels.suffix.lower() == ".xlsx":
        raise InputError(
            f"With {arg('scheduler')}, -o writes .csv, .tsv or .parquet files."
        )
    # The kind is not known before the source is read, so any kind's formats pass here.
    formats = {
        "labels": {s for kind in KINDS.values() for s in kind.export_suffixes},
        "review": {s for kind in KINDS.values() for s in kind.sheet_suffixes},
    }
    check_paths(input_paths(job), outputs, formats)
