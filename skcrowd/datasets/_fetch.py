"""Download and cache the standard sets."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import fetch_file
from sklearn.utils import Bunch

from .._utils import check_option, locate
from .._votes import Votes
from ._sources import BASE_URL, SOURCES


def _download(url: str, sha256: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # a damaged copy
    try:
        fetch_file(url, path.parent, path.name, sha256, n_retries=0)
    except (OSError, HTTPException) as error:
        raise OSError(
            f"Could not download {url} ({error}). If this machine is offline, save "
            f"that file as {path}, or point data_home at a copy of the data."
        ) from error


def _load(url: str, sha256: str, path: Path, download: bool) -> NDArray:
    """Read a cached table, fetching it first if it is absent or damaged."""
    if not (path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256):
        if not download:
            raise OSError(
                f"{path} is absent or fails its checksum. Pass download_if_missing="
                "True, or point data_home at a copy of the data."
            )
        _download(url, sha256, path)
    return np.loadtxt(path, dtype=np.int64, delimiter=",", skiprows=1, ndmin=2)


def fetch_votes(
    name: str,
    *,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
) -> Bunch:
    """Load one of the 17 standard sets of real votes, downloading it once.

    The files are those of the ``truth-inference-at-scale`` repository of Li,
    Rubinstein and Cohn. As in their published figures, identical rows are dropped and
    all other repeated votes are kept.

    Parameters
    ----------
    name : str
        One of CF, CF_amt, MS, SP, SP_amt, ZC_all, ZC_in, ZC_us, product, senti_1k,
        face, adult, bird, dog, rte, trec and web.
    data_home : path-like, default=None
        The cache, which holds ``<name>/label.csv`` and ``<name>/truth.csv``. By
        default ``$SKCROWD_DATA``, or ``~/skcrowd_data``.
    download_if_missing : bool, default=True
        If false, raise ``OSError`` rather than download.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``votes``, the :class:`~skcrowd.Votes`; ``gold``, each row's true label, NaN
        where it is unknown; and ``DESCR``, which credits the source.

    Examples
    --------
    >>> from skcrowd.datasets import fetch_votes
    >>> fetch_votes("rte").votes  # doctest: +SKIP
    <Votes: 8000 votes, 800 items, 164 workers, classes [0, 1]>
    """
    check_option("name", name, SOURCES)
    source = SOURCES[name]
    home = Path(data_home or os.environ.get("SKCROWD_DATA") or "~/skcrowd_data")
    rows, truth = (
        _load(
            f"{BASE_URL}/{source.folder}/{file}",
            sha256,
            home.expanduser() / name / file,
            download_if_missing,
        )
        for file, sha256 in [
            ("label.csv", source.label_sha256),
            ("truth.csv", source.truth_sha256),
        ]
    )
    items, workers, labels = np.unique(rows, axis=0).T
    item_ids = np.union1d(items, truth[:, 0])
    votes = Votes.from_long(items, workers, labels, item_ids=item_ids, duplicates="all")
    gold = np.full(len(votes), np.nan)
    gold[locate(truth[:, 0], item_ids)] = truth[:, 1]
    return Bunch(votes=votes, gold=gold, DESCR=f"{name}. Votes: {source.credit}.")
