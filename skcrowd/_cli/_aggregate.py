"""``skcrowd aggregate``: from votes to labels."""

import math
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from .._report import Findings, render_report
from .._report._findings import FLAGS, RANDOM_SAMPLE, doubts
from .._utils import (
    confidence_level,
    counted,
    percent,
    percent_up,
    quoted,
    top_classes,
    warn,
)
from .._votes import Votes
from ..bounds import audit_error_bound, label_error_bound
from ..diagnostics import worker_table
from ..io import VoteFile
from ..io._item_tables import read_gold
from ..io._platforms import PLATFORMS
from ..io._write import check_outputs, open_output
from ..metrics import krippendorff_alpha
from ._console import Console, respell
from ._steps import (
    Summary,
    describe_input,
    finish,
    label_items,
    make_aggregator,
    read,
    summarise_input,
)

_WORKERS_NAMED = 5


def run(arguments: Namespace, console: Console) -> None:
    """Read, fit, summarise and write."""
    inputs = [*arguments.votes, arguments.gold]
    check_outputs(inputs, arguments.output, arguments.report)
    with console.step("Reading the votes"):
        vote_file = read(arguments)
        gold = None
        if arguments.gold is not None:
            gold = read_gold(
                arguments.gold, vote_file, arguments.item, arguments.encoding
            )
        controls = control_answers(arguments, vote_file, gold)
    with console.step("Weighing the votes"):
        aggregator = fit(arguments, vote_file.votes, controls)
    with console.step("Checking the labels and the workers"):
        findings = summarise(arguments, vote_file, aggregator, gold, controls)
        findings.summary["warnings"] = console.warnings
    if arguments.report is not None:
        with console.step("Writing the report"):
            page = render_report(findings)
            with open_output(arguments.report) as file:
                file.write(page.encode(errors="replace"))
    summary = findings.summary
    finish(arguments, console, [findings.labels], summary, describe(summary))


def control_answers(
    arguments: Namespace, vote_file: VoteFile, gold: np.ndarray | None
) -> np.ndarray | None:
    """Return the known answers that the fit may see: never those of the audit."""
    if vote_file.gold is None:
        return None
    if vote_file.format not in PLATFORMS and arguments.control_column is None:
        if gold is None:
            warn(
                "The file's column of true labels was not used. Pass the file as "
                "--gold to check against it, or its name as `gold` to learn from it."
            )
        return None
    controls = vote_file.gold.copy()
    if gold is not None:
        controls[pd.notna(gold)] = None
    return controls if pd.notna(controls).any() else None


def fit(arguments: Namespace, votes: Votes, controls: np.ndarray | None) -> Any:
    """Return the fitted aggregator."""
    if votes.votes_per_item.max() < 2:
        warn(
            "No item has two votes, so the workers cannot be judged. "
            "Check that `item` is the right column."
        )
    return make_aggregator(arguments.aggregator).fit(votes, gold=controls)


def _n_unlike_majority(votes: Votes, labels: pd.DataFrame) -> int:
    """Count the labels that another class outvotes."""
    is_top = top_classes(votes.class_counts())
    chosen = pd.Index(votes.classes).get_indexer(labels["label"])
    return int(np.sum(~is_top[np.arange(len(votes)), chosen]))


def _audit(gold: np.ndarray, labels: pd.DataFrame, delta: float) -> Summary:
    is_known = pd.notna(gold)
    is_right = gold[is_known] == labels["label"].to_numpy(object)[is_known]
    bound = audit_error_bound(np.ones_like(is_right), is_right, delta=delta)
    return {
        "upper": float(bound.upper),
        "estimate": float(bound.estimate),
        "delta": delta,
        "certified": bool(bound.certified),
        "n_items": len(is_right),
        "n_wrong": int(np.sum(~is_right)),
        "assumptions": RANDOM_SAMPLE,
    }


def _ranked_workers(
    aggregator: Any, votes: Votes, controls: np.ndarray | None
) -> pd.DataFrame:
    """Return the doubtful workers, busiest first, then the rest, worst first."""
    table = worker_table(aggregator, votes, gold=controls)
    harm = table["n_votes"] * table[list(FLAGS)].any(axis=1)
    return table.iloc[np.lexsort((table["accuracy"], -harm))]


def summarise(
    arguments: Namespace,
    vote_file: VoteFile,
    aggregator: Any,
    gold: np.ndarray | None,
    controls: np.ndarray | None,
) -> Findings:
    """Label the items, bound the error and judge the workers."""
    votes, delta = vote_file.votes, arguments.delta
    labels = label_items(aggregator, votes)
    bound = label_error_bound(aggregator, votes, delta=delta)
    workers = _ranked_workers(aggregator, votes, controls)
    doubtful = workers[workers[list(FLAGS)].any(axis=1)].astype(object)
    doubtful = doubtful[["n_votes", "accuracy", *FLAGS, "copy_of"]]
    doubtful = doubtful.rename_axis("worker").reset_index()
    alpha = krippendorff_alpha(votes) if votes.votes_per_item.max() > 1 else math.nan
    audit = None if gold is None else _audit(gold, labels, delta)
    if audit and audit["estimate"] > bound.upper:
        warn(
            "The gold shows more errors than the bound from the votes allows. The "
            "workers may share a mistake: go by the certified bound, not the scores."
        )
    summary = summarise_input(arguments, vote_file, labels) | {
        "n_control_items": 0 if controls is None else int(pd.notna(controls).sum()),
        "n_unlike_majority": _n_unlike_majority(votes, labels),
        "n_ties": int((labels["tie"] & (labels["n_votes"] > 0)).sum()),
        "krippendorff_alpha": float(alpha) if math.isfinite(alpha) else None,
        "bound": {
            "upper": float(bound.upper),
            "estimate": float(bound.estimate),
            "delta": delta,
            "certified": bool(bound.certified),
            "assumptions": bound.assumptions,
            "warnings": [respell(warning) for warning in bound.warnings],
        },
        "audit": audit,
        "doubtful_workers": doubtful.where(doubtful.notna(), None).to_dict("records"),
    }
    return Findings(aggregator, votes, gold, labels, workers, summary)


def _describe_bounds(bound: Summary, audit: Summary | None) -> list[str]:
    level = confidence_level(bound["delta"])
    lines = [
        f"Estimated error: {percent(bound['estimate'])}, and at most "
        f"{percent_up(bound['upper'])} with {level} confidence. Not a guarantee.",
        f"  Rests on: {bound['assumptions']}",
        *(f"  Warning: {warning}" for warning in bound["warnings"]),
    ]
    if audit is None:
        return [*lines, "  For a certified bound, pass a random sample with --gold."]
    return [
        *lines,
        f"Certified error: at most {percent_up(audit['upper'])} with {level} "
        f"confidence; {audit['n_wrong']:,} wrong of "
        f"{counted(audit['n_items'], 'gold item')} that the fit did not see.",
        f"  {audit['assumptions']}",
    ]


def describe(summary: Summary) -> list[str]:
    """Put the summary into words."""
    lines = describe_input(summary)
    if n_controls := summary["n_control_items"]:
        lines.append(f"Learned from {counted(n_controls, 'control question')}.")
    lines.append(
        f"Labels that differ from majority vote: {summary['n_unlike_majority']:,}. "
        f"Ties: {summary['n_ties']:,}."
    )
    if n_unvoted := summary["n_items_without_votes"]:
        lines.append(f"Items with no vote, given the commonest label: {n_unvoted:,}.")
    lines += _describe_bounds(summary["bound"], summary["audit"])
    doubtful = summary["doubtful_workers"]
    lines.append(f"Doubtful workers: {len(doubtful):,}.")
    lines += [
        f"  {quoted(row['worker'])} {doubts(row)} ({counted(row['n_votes'], 'vote')})"
        for row in doubtful[:_WORKERS_NAMED]
    ]
    if len(doubtful) > _WORKERS_NAMED:
        lines.append("  --report and --json list the rest.")
    return lines
