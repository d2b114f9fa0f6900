"""``skcrowd aggregate --scheduler``: from folders of votes to labels, on Dask."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd

import skcrowd

from ..exceptions import InputError
from ..io._labels import LabelRules
from ..io._layouts import Columns
from ..io._write import check_outputs
from ._console import Console
from ._steps import describe_input, finish, make_aggregator

_IN_MEMORY_ONLY = ("gold", "report", "control_column", "raters", "sheet")
_CONNECT_SECONDS = 10


def _check_flags(arguments: Namespace) -> None:
    given = [
        f"--{n.replace('_', '-')}" for n in _IN_MEMORY_ONLY if getattr(arguments, n)
    ]
    if arguments.aggregator == "calibrated":
        given.append("--aggregator calibrated")
    if arguments.format not in ("auto", "long"):
        given.append(f"--format {arguments.format}")
    if given:
        raise InputError(f"{given[0]} does not work with `scheduler`. Leave one out.")
    output = arguments.output
    if output and output.suffix.lower() == ".xlsx":
        raise InputError("With `scheduler`, -o writes .csv, .tsv or .parquet files.")
    for folder in arguments.votes if output else ():
        if folder.resolve() in output.resolve().parents:
            raise InputError(
                f"{output} is inside the input {folder}, where the next run would read "
                "it as votes. Write it elsewhere."
            )


@contextmanager
def _connect(address: str) -> Iterator[None]:
    try:
        from dask.distributed import Client, KilledWorker, LocalCluster
    except ImportError:
        raise InputError(
            "`scheduler` needs Dask. Install skcrowd with its 'dask' extra."
        ) from None
    with ExitStack() as stack:
        cluster: Any = address
        if address == "local":
            cluster = stack.enter_context(
                LocalCluster(
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    threads_per_worker=1,
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            stack.enter_context(Client(cluster, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address!r}. Pass an address such as "
                "tcp://host:8786, or 'local' to start one here."
            ) from None
        try:
            yield
        except KilledWorker:
            raise InputError(
                "Dask workers died again and again, most likely out of memory. Split "
                "the votes into smaller files."
            ) from None


def run(arguments: Namespace, console: Console) -> None:
    """Read and fit on the cluster, and write the labels a partition at a time."""
    _check_flags(arguments)
    with _connect(arguments.scheduler):
        from ..distributed import aggregate
        from ..distributed._folders import list_files, read_files

        files = list_files(arguments.votes)
        check_outputs(files, arguments.output)
        columns = Columns(arguments.item, arguments.worker, arguments.label)
        rules = LabelRules(
            arguments.option,
            arguments.missing,
            dict(arguments.label_map or ()),
            arguments.merge_labels,
        )
        with console.step("Reading the votes"):
            votes, by_class, dropped = read_files(
                files, columns, rules, arguments.encoding
            )
        with console.step("Weighing the votes"):
            fitted, labels = aggregate(
                votes,
                make_aggregator(arguments.aggregator),
                duplicates=arguments.duplicates,
            )
            labels = labels.persist()
            n_votes = int(labels["n_votes"].sum().compute())
        dropped["repeated vote"] += int(by_class.sum()) - n_votes
        summary = {
            "version": skcrowd.__version__,
            "files": [file.name.encode(errors="replace").decode() for file in files],
            "format": "long",
            "question": arguments.label,
            "n_votes": n_votes,
            "n_items": len(labels),
            "n_workers": len(fitted.worker_ids_),
            "classes": [{"label": label} for label in fitted.classes_.tolist()],
            "dropped": dict(+dropped),
            "aggregator": arguments.aggregator,
        }
        lines = [*describe_input(summary), "For an error bound, audit a random sample."]
        parts: Iterator[pd.DataFrame] = (part.compute() for part in labels.to_delayed())
        finish(arguments, console, parts, summary, lines)
