"""Write what was found: the tables, the report, the model and the summary."""

from argparse import Namespace
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from ..._report import Findings, Summary, is_checked, summary_lines
from ..._votes import Votes
from ...exceptions import InputError
from ...io import (
    DropDown,
    Hints,
    check_outputs,
    is_filled,
    matching,
    open_output,
    read_table,
    write_json,
    write_table,
)
from .._console import Console
from .._reading import asks_for_several

# More names than this help nobody, and could overflow a spreadsheet's cell.
_MAX_NAMES = 50


def check_files(arguments: Namespace) -> None:
    """Refuse, before any work, outputs that cannot or must not be written."""
    given = vars(arguments).get
    inputs = [given(name) for name in ("gold", "known", "model")]
    check_outputs(
        [*arguments.votes, *given("features", []), *inputs],
        tables=[given(name) for name in ("output", "workers", "review")],
        report=given("report"),
        others=[given("save_model")],
    )
    check_no_work_is_lost(given("review"), "known")


def check_no_work_is_lost(path: Path | None, column: str) -> None:
    """Refuse to write over a sheet in which someone has typed answers."""
    if path is None or not path.is_file():
        return
    try:
        cells = read_table(path, Hints()).cells
    except InputError:  # not a table, so not a sheet
        return
    if any(is_filled(cells[name]).any() for name in matching(cells, column)):
        raise InputError(f"{path} holds answers. Choose another name, or delete it.")


def is_by_question(arguments: Namespace, n_questions: int) -> bool:
    """Tell whether outputs name the question. The flags decide, so scripts can rely."""
    return n_questions > 1 or asks_for_several(arguments)


def with_kept(
    table: pd.DataFrame, kept: pd.DataFrame, taken: Iterable[str] = ()
) -> pd.DataFrame:
    """Add the items' own columns after the id, renaming any whose name is taken."""
    table, taken = table.copy(deep=False), {"question", "gold", "known", *table, *taken}
    for position, (name, cells) in enumerate(kept.items(), start=1):
        while name.casefold() in taken:
            name = f"kept_{name}"
        table.insert(position, name, cells.array)
    return table


def stack(tables: Mapping[str, pd.DataFrame], by_question: bool) -> pd.DataFrame:
    """Join the questions' tables, with the scores of all their classes last."""
    if not by_question:
        (table,) = tables.values()
        return table
    # As objects, or one question's fractions would turn another's 1 into 1.0.
    parts = [
        t.astype({"label": object} if "label" in t else {}) for t in tables.values()
    ]
    table = pd.concat(parts, ignore_index=True)
    names = np.repeat(np.array(list(tables), object), [len(part) for part in parts])
    table.insert(1, "question", names)
    return table[sorted(table, key=lambda name: name.startswith("score_"))]


def _who_voted_what(votes: Votes, anonymous: bool) -> list[str]:
    ballots: list[dict[object, list[object]]] = [{} for _ in range(len(votes))]
    items, workers, labels = votes.to_codes()
    for item, worker, label in zip(
        items, votes.worker_ids[workers], votes.classes[labels], strict=True
    ):
        ballots[item].setdefault(label, []).append(worker)

    def names(voters: list[object]) -> str:
        if anonymous:
            return str(len(voters))
        shown = ", ".join(map(str, voters[:_MAX_NAMES]))
        n_more = len(voters) - _MAX_NAMES
        return f"{shown} and {n_more:,} more" if n_more > 0 else shown

    return [
        " | ".join(
            f"{label}: {names(voters)}"
            for label, voters in sorted(ballot.items(), key=lambda pair: -len(pair[1]))
        )
        for ballot in ballots
    ]


def review_table(findings: Findings) -> pd.DataFrame:
    """List the items marked for review, or else the disputed ones, least sure first."""
    table, votes = findings.labels, findings.votes
    if findings.summary.review is not None:
        is_listed = table["review"].to_numpy()
    else:
        items, _, labels = votes.to_codes()
        dissent = votes.classes[labels] != table["label"].to_numpy(object)[items]
        is_listed = np.bincount(items, dissent, len(votes)) > 0
        is_listed |= votes.votes_per_item == 0
        is_listed &= ~is_checked(table)
    rows = findings.least_sure()
    rows = rows[is_listed[rows]]
    sheet = table.iloc[rows].filter(
        ["item", "label", "confidence", "rating_sd", "n_votes"]
    )
    sheet = sheet.assign(
        votes=_who_voted_what(votes[rows], findings.workers is None), known=None
    )
    return with_kept(sheet, findings.kept.iloc[rows])


def drop_down(
    column: str, classes: Mapping[str, list[object]], by_question: bool
) -> DropDown | None:
    """Offer each question's classes; scores have none."""
    if not all(classes.values()):
        return None
    return DropDown(column, classes if by_question else next(iter(classes.values())))


def write_tables(
    arguments: Namespace, findings: Mapping[str, Findings], by_question: bool
) -> None:
    """Write the tables of workers and of items to review."""
    if arguments.workers is not None:
        workers = {
            name: each.workers.table.reset_index()
            for name, each in findings.items()
            if each.workers is not None
        }
        write_table(stack(workers, by_question), arguments.workers, sheet="workers")
    if arguments.review is not None:
        sheets = {name: review_table(each) for name, each in findings.items()}
        classes: dict[str, list[object]] = {
            name: [row.label for row in each.summary.classes]
            for name, each in findings.items()
        }
        write_table(
            stack(sheets, by_question),
            arguments.review,
            sheet="review",
            choices=drop_down("known", classes, by_question),
        )


def write_report(
    path: Path | None, console: Console, findings: Mapping[str, Findings]
) -> None:
    """Write the page, if it was asked for."""
    if path is None:
        return
    from ..._report._page import render_report

    with console.step("Writing the report"):
        page = render_report(findings, console.warnings)
        with open_output(path) as file:
            file.write(page.encode(errors="replace"))


def finish(
    arguments: Namespace,
    console: Console,
    labels: pd.DataFrame | Iterable[pd.DataFrame],
    summaries: Mapping[str, Summary],
    by_question: bool = False,
) -> None:
    """Write the labels, and then the summary."""
    if arguments.output is not None:
        with console.step("Writing the labels"):
            write_table(labels, arguments.output)
    elif not arguments.json:
        write_table(labels, None)
    first = next(iter(summaries.values()))
    if not arguments.json:
        console.say(*summary_lines(summaries))
    elif by_question:
        questions = {name: asdict(summary) for name, summary in summaries.items()}
        shared = {"version": first.version, "files": first.files}
        write_json(shared | {"questions": questions, "warnings": console.warnings})
    else:
        write_json(asdict(first) | {"warnings": console.warnings})
    console.say_warnings()
