"""Save fitted models as data, so that opening one runs no code."""

import os
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import __version__
from .._utils import atomic_write, listed
from ..exceptions import InputError

FORMAT = 2
MAX_UNPACKED_BYTES = 4_000_000_000

# Where the classes of fitted state live, beyond the estimators that skops trusts.
_HOMES = (
    "skcrowd.aggregation.",
    "skcrowd._em.",
    "skcrowd._votes.",
    "skcrowd._gp.",
    "skcrowd._classifier.",
    "sklearn.gaussian_process.kernels.",
)
_PLAIN_TYPES = (
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "builtins.slice",
)


@dataclass(frozen=True)
class ModelFile:
    """The models by question, and the plain data that the command keeps with each."""

    models: dict[str, BaseEstimator]
    records: dict[str, dict[str, Any]] = field(default_factory=dict)


def _holds_only_data(name: str) -> bool:
    """Tell whether a type is one of those that fitted models are made of."""
    if name in _PLAIN_TYPES:
        return True
    if not name.startswith(_HOMES):
        return False
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute, None)
    except ImportError:
        return False
    # A module also holds functions, and the classes that it imported.
    return isinstance(found, type) and found.__module__ == module


def model_bytes(file: ModelFile) -> bytes:
    """Return the content of a model file."""
    import skops.io

    content = {"format": FORMAT, "written_by": __version__, **vars(file)}
    return skops.io.dumps(content, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def read_model_file(path: Path, trusted: Collection[str] = ()) -> ModelFile:
    """Open a model file, refusing one that names any type it should not."""
    import skops.io

    data = path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of 4 GB.")
        names = skops.io.get_untrusted_types(data=data)
        if unknown := [n for n in names if not (n in trusted or _holds_only_data(n))]:
            raise InputError(
                f"{path} holds types that could run code: {listed(unknown)}. If you "
                "know them to be safe, open it in Python and list them in trusted=."
            )
        content = skops.io.loads(data, trusted=names)
        written = content["format"]
    except InputError:
        raise
    except Exception as error:  # a damaged archive can raise nearly anything
        raise InputError(
            f"{path} is not a skcrowd model, or is damaged. Save the model again."
        ) from error
    if written > FORMAT:
        raise InputError(
            f"{path} has format {written}, and this release reads up to {FORMAT}. "
            "Upgrade skcrowd."
        )
    return ModelFile(content["models"], content["records"])


def save_model(
    model: BaseEstimator | Mapping[str, BaseEstimator], path: str | os.PathLike[str]
) -> None:
    """Save a fitted model in a file that holds only data.

    Parameters
    ----------
    model : estimator, or dict of estimators
        A fitted aggregator, classifier or pipeline, or one for each question.
    path : path-like
        The file, which appears whole or not at all.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.io import load_model, save_model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.skops")
    ...     save_model(MajorityVote().fit([["a", "a"], ["b", "b"]]), path)
    ...     load_model(path).predict([["b", None]]).tolist()
    ['b']
    """
    models = dict(model) if isinstance(model, Mapping) else {"": model}
    for each in models.values():
        check_is_fitted(each)
    with atomic_write(path) as temporary:
        temporary.write_bytes(model_bytes(ModelFile(models)))


def load_model(path: str | os.PathLike[str], *, trusted: Collection[str] = ()) -> Any:
    """Open a file from :func:`save_model` or ``--save-model``, running no code from it.

    Parameters
    ----------
    path : path-like
        The file.
    trusted : list of str, default=()
        Full names of further types to allow, such as an aggregator of your own.

    Returns
    -------
    estimator, or dict of estimators
        The model, or one for each question if they were saved by question.

    Examples
    --------
    >>> from skcrowd.io import load_model
    >>> load_model("week1.skops").predict(votes)  # doctest: +SKIP
    """
    models = read_model_file(Path(path), trusted).models
    return models.get("", models)
