"""What a job found, as tables, text, JSON and a page."""

import html
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._kinds._systems._table import COLUMNS
from .._report import Summary, render_page
from .._utils import arg, check_count, printable
from ..exceptions import InputError
from ..io._write import (
    MARK_ENDINGS,
    check_outputs,
    check_table_name,
    open_output,
    write_table,
)
from ._pipeline import Outcome
from ._saved import saved_bytes
from ._sheets import JobSheet, stack

FilePath = str | os.PathLike[str]

# All that a pickle holds, so that it names no class of ours but this one.
_STORED = (
    "labels",
    "delivered",
    "workers",
    "review",
    "summary",
    "_text",
    "_page",
    "_model",
    "_by_value",
    "systems",
    "_markdown",
)
_OTHER_ENDINGS = {
    "labels": MARK_ENDINGS,
    "review": "For spans and boxes, .json gives tasks for Label Studio.",
}


def check_paths(
    inputs: Sequence[Path],
    outputs: Mapping[str, Path | None],
    formats: Mapping[str, Collection[str]],
) -> None:
    """Refuse outputs that cannot or must not be written.

    ``formats`` has the suffixes that an output may have beside those of tables.
    """
    paths = {name: path for name, path in outputs.items() if path is not None}
    check_outputs(inputs, paths.values())
    for name, path in paths.items():
        suffix = path.suffix.lower()
        if name == "report" and suffix not in ("", ".html", ".htm"):
            raise InputError(
                f"{path}: {arg('report')} is a page. End its name in .html."
            )
        if name not in ("model", "markdown", "report") and suffix not in formats.get(
            name, ()
        ):
            check_table_name(path, _OTHER_ENDINGS.get(name, "") * (name in formats))


class JobResult:
    """The labels of a :class:`Job`, and how far to trust them.

    ``print(result)`` gives the command's text, and a notebook shows the page. Both name
    the command's flags, and ``--max-error`` is the keyword ``max_error``.

    Attributes
    ----------
    labels : data frame
        What the command's ``-o`` writes: a row for each item, or for each span or box.
        For comparisons it is the leaderboard.
    delivered : data frame
        The answers that the verdict is about. They are `labels`, except for
        comparisons, where they are the verdict on each pair.
    workers : data frame or None
        A row for each worker, the doubtful ones first. None for anonymous votes.
    review : data frame
        The items marked for experts, or else the disputed ones, with their text and the
        consensus. Filled in, it is a job's ``corrections``: see :ref:`sheets`.
    summary : dict
        What ``--json`` prints. ``summary["delivered"]`` is the verdict.
    systems : data frame or None
        With ``system``, a row for each group and system: see :ref:`systems_table`.
    has_regression : bool
        Whether the gate of ``fail_if_worse`` fails, on any question.
    meets_target : bool
        Whether there is a ``max_error``, and the labels of every question meet it.

    Examples
    --------
    >>> from skcrowd import Job
    >>> from skcrowd.datasets import make_crowd
    >>> result = Job(make_crowd(["cat", "dog"] * 50, 5, random_state=0)).run()
    >>> list(result.labels)
    ['item', 'label', 'confidence', 'n_votes', 'tie', 'score_cat', 'score_dog']
    >>> result.summary["kind"], result.summary["delivered"]["certified"]
    ('classes', False)
    """

    def __init__(
        self, outcomes: Mapping[str, Outcome], summary: Summary, inputs: Sequence[Path]
    ) -> None:
        self._outcomes, self._summary, self._inputs = outcomes, summary, inputs

    def _stack(self, tables: Mapping[str, pd.DataFrame | None]) -> pd.DataFrame | None:
        given = {name: table for name, table in tables.items() if table is not None}
        return stack(given, self._summary.by_question) if given else None

    @cached_property
    def delivered(self) -> pd.DataFrame:
        if not self._outcomes:  # a pickle of format 3, whose review has the pairs
            return self.review if "leaderboard" in self.summary else self.labels
        tables = {name: o.delivered.labels for name, o in self._outcomes.items()}
        for name, table in tables.items():
            if not isinstance(table, pd.DataFrame):
                tables[name] = pd.concat(table)
        return stack(tables, self._summary.by_question)

    @cached_property
    def labels(self) -> pd.DataFrame:
        table = self._stack(
            {name: o.summary_table for name, o in self._outcomes.items()}
        )
        return self.delivered if table is None else table

    @cached_property
    def workers(self) -> pd.DataFrame | None:
        return self._stack({name: o.workers for name, o in self._outcomes.items()})

    @cached_property
    def _sheet(self) -> JobSheet:
        if not self._outcomes:  # a pickle holds the table alone
            return JobSheet(self.review, None, {})
        sheets = {name: each.review() for name, each in self._outcomes.items()}
        return JobSheet.of(sheets, self._summary.by_question)

    @cached_property
    def review(self) -> pd.DataFrame:
        return self._sheet.table

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self._summary.json()

    def _of_each_question(self, key: str) -> list[dict[str, Any]]:
        summaries = self.summary.get("questions", {"": self.summary}).values()
        return [summary.get(key) or {} for summary in summaries]

    @property
    def meets_target(self) -> bool:
        reviews = self._of_each_question("review")
        return all(each.get("max_error") and each.get("done") for each in reviews)

    @property
    def has_regression(self) -> bool:
        return any(gate.get("failed") for gate in self._of_each_question("gate"))

    @cached_property
    def systems(self) -> pd.DataFrame | None:
        found = {name: o.systems for name, o in self._outcomes.items()}
        return self._stack({name: s.table[COLUMNS] for name, s in found.items() if s})

    @cached_property
    def _markdown(self) -> str:
        parts = (
            "\n".join(
                o.systems.markdown(
                    name * self._summary.by_question, self._summary.warnings
                )
            )
            + "\n"
            for name, o in self._outcomes.items()
            if o.systems
        )
        return "\n".join(parts)

    def to_markdown(self) -> str:
        """Return the comparison of systems, for a pull request or a build's summary.

        Returns
        -------
        str
            The answer in a sentence, and the table.
        """
        if not self._markdown:
            raise InputError(f"This job compares no systems. Pass {arg('system')}.")
        return self._markdown

    @cached_property
    def _by_value(self) -> pd.DataFrame | None:
        if not self._outcomes:  # a pickle of an earlier release
            return None
        tables = {name: o.more_votes() for name, o in self._outcomes.items()}
        table = stack(tables, self._summary.by_question)
        return table.sort_values("value", ascending=False, kind="stable")

    def more_votes(self, n: int | None = None) -> pd.DataFrame:
        """Choose the items on which another vote helps most.

        Items that experts have checked are left out, except those of a random sample.
        It certifies only while its items get votes as the others do.

        Parameters
        ----------
        n : int, optional
            How many to choose. By default, all where a vote has average value or more.

        Returns
        -------
        data frame
            The items with their text, ``n_votes`` and ``value``, the best first.
        """
        if (table := self._by_value) is None:
            raise InputError(
                "This result was stored with no ranking. Run the job again."
            )
        if n is None:
            n = int(np.sum(table["value"] >= table["value"].mean() - 1e-9))
        check_count("n", n, minimum=0)
        return table.head(n).reset_index(drop=True)

    @cached_property
    def _text(self) -> str:
        return "\n".join(map(printable, self._summary.lines()))

    @cached_property
    def _page(self) -> str:
        return render_page(self._summary)

    @cached_property
    def _model(self) -> bytes | None:
        models = {name: o.model() for name, o in self._outcomes.items() if o.model}
        return saved_bytes(models) if models else None

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<JobResult: {self._text.splitlines()[0]}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's style out of the notebook's.
        return (
            f'<iframe sandbox srcdoc="{html.escape(self._page)}" title="Report" '
            'style="width: 100%; height: 44rem; border: 0"></iframe>'
        )

    def __getstate__(self) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in _STORED}
        return stored | {"_outcomes": {}, "_inputs": self._inputs}

    def to_html(self) -> str:
        """Return the report.

        Returns
        -------
        str
            A page that needs no other file, and runs no script.
        """
        return self._page

    def save_model(self, path: FilePath) -> None:
        """Save the fit and the record of its labels, for a later job's ``model``.

        Parameters
        ----------
        path : path-like
            The file, which :func:`~skcrowd.io.load_model` opens too.
        """
        self.write(model=path)

    def _exports(self) -> Mapping[str, Callable[[Path], None]]:
        return {
            s: w
            for o in self._outcomes.values()
            for s, w in o.delivered.exports.items()
        }

    def _write_labels(self, path: Path) -> None:
        if export := self._exports().get(path.suffix.lower()):
            export(path)
            return
        parts = [each.delivered.labels for each in self._outcomes.values()]
        is_in_parts = len(parts) == 1 and not isinstance(parts[0], pd.DataFrame)
        write_table(parts[0] if is_in_parts else self.labels, path)

    def write(
        self,
        labels: FilePath | None = None,
        *,
        delivered: FilePath | None = None,
        workers: FilePath | None = None,
        review: FilePath | None = None,
        more_votes: FilePath | None = None,
        systems: FilePath | None = None,
        markdown: FilePath | None = None,
        report: FilePath | None = None,
        model: FilePath | None = None,
    ) -> None:
        """Write files as the command does: whole, and never over an input or answers.

        Parameters
        ----------
        labels, delivered, workers, review, more_votes, systems : path-like, optional
            Where to write each table, as ``.csv``, ``.tsv``, ``.xlsx`` or ``.parquet``.
            Text that a spreadsheet would run as a formula stays text. Spans and boxes
            also have :ref:`formats for trainers <mark_outputs>`, and their review can
            be ``.json`` tasks for Label Studio.
        markdown, report : path-like, optional
            Where to write :meth:`to_markdown`, and the page.
        model : path-like, optional
            As in :meth:`save_model`.
        """
        given = {"labels": labels, "workers": workers, "review": review}
        given |= {"delivered": delivered, "report": report, "model": model}
        given |= {"more_votes": more_votes, "systems": systems, "markdown": markdown}
        paths = {name: Path(path) for name, path in given.items() if path is not None}
        formats = {
            "labels": self._exports(),
            "review": self._sheet.exports if review else {},
        }
        check_paths(self._inputs, paths, formats)
        # Whatever can be refused is made before the first file is written.
        if workers and self.workers is None:
            raise InputError(f"The votes name no workers. Leave out {arg('workers')}.")
        if review and self.review is None:  # a cluster's, in a pickle of format 3
            raise InputError(f"This job has no items to {arg('review')}. Leave it out.")
        if model and self._model is None:
            raise InputError(
                "Only a model of classes, grades or scores can be saved. For a "
                f"multi-select, pass {arg('all_questions')}."
            )
        contents = {"model": self._model if model else None}
        contents["report"] = self._page.encode(errors="replace") if report else None
        if markdown or systems:
            text = self.to_markdown()
            contents["markdown"] = text.encode(errors="replace") if markdown else None

        # These first, as a tool's format may refuse the items.
        if review:
            self._sheet.write(paths["review"], "review")
        if is_export := labels and paths["labels"].suffix.lower() in formats["labels"]:
            self._write_labels(paths["labels"])
        for name, content in contents.items():
            if content is not None:
                with open_output(paths[name]) as file:
                    file.write(content)
        if workers:
            write_table(self.workers, paths["workers"], sheet="workers")
        if systems:
            write_table(self.systems, paths["systems"], sheet="systems")
        if more_votes:
            write_table(self.more_votes(), paths["more_votes"], sheet="items")
        if delivered:
            write_table(self.delivered, paths["delivered"])
        if labels and not is_export:
            self._write_labels(paths["labels"])
