"""Write and open model files."""

import os
import zipfile
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from ... import __version__
from ..._utils import arg, as_list, atomic_write, quoted, warn
from ...exceptions import InputError
from ._types import REQUESTS, DamageError, check_calls, is_safe, type_name

# `_classifier` and `_indices` import much of scikit-learn, so they wait for a model.
if TYPE_CHECKING:
    from ._classifier import SavedClassifier

FORMAT = 4
MAX_UNPACKED_BYTES = 4_000_000_000


@dataclass(frozen=True)
class ModelFile:
    """The models by question, and the plain data that the command keeps with each."""

    models: dict[str, BaseEstimator]
    records: dict[str, dict[str, Any]] = field(default_factory=dict)

    def classifier(self) -> "SavedClassifier | None":
        """Return the file's one model, if it is a classifier."""
        from ._classifier import SavedClassifier

        model, *others = self.models.values() or [None]
        is_one = not others and isinstance(model, BaseEstimator)
        return SavedClassifier(model) if is_one and is_classifier(model) else None


def _untrusted(data: bytes, trusted: set[str]) -> tuple[list[str], list[str]]:
    """Return the names that skops does not trust, and those of them that we do not."""
    import skops.io

    names = skops.io.get_untrusted_types(data=data)
    with zipfile.ZipFile(BytesIO(data)) as archive:
        needed = check_calls(archive) | {name for name in names if not is_safe(name)}
    return names, sorted(needed - trusted)


def _in_full(names: list[str]) -> str:
    return f"[{', '.join(quoted(name, 300) for name in names)}]"


def _load(data: bytes, names: list[str]) -> Any:
    import skops.io

    from ._indices import check_indices

    content = skops.io.loads(data, trusted=names)
    check_indices(content)
    return content


def _without_cycles(models: dict[str, BaseEstimator]) -> dict[str, BaseEstimator]:
    """Have metadata requests name their estimator: skops cannot store a cycle."""
    from ._indices import parts

    if not any(type_name(part) in REQUESTS for part in parts(models)):
        return models
    models = deepcopy(models)
    for part in list(parts(models)):
        if type_name(part) in REQUESTS and not isinstance(part.owner, str):
            part.owner = type(part.owner).__name__
    return models


def model_bytes(file: ModelFile) -> bytes:
    """Return the content of a model file."""
    import skops.io

    content = {"format": FORMAT, "written_by": __version__, **vars(file)}
    content["models"] = _without_cycles(file.models)
    return skops.io.dumps(content, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def read_model_file(path: Path, trusted: Collection[str] = ()) -> ModelFile:
    """Open a model file, refusing one that names any type it should not."""
    data, trusted = path.read_bytes(), set(as_list(trusted))
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of 4 GB.")
        names, unknown = _untrusted(data, trusted)
        if unknown:
            raise InputError(
                f"{path} holds types that could run code, or whose arrays cannot be "
                f"checked: {_in_full(unknown)}. If you trust whoever made the file, "
                f"name each in {arg('trusted')}."
            )
        content = _load(data, names)
        written = content["format"]
    except InputError:
        raise
    except DamageError as error:
        raise InputError(
            f"{path} is damaged: {error}. Save the model again."
        ) from error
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
    model: BaseEstimator | Mapping[str, BaseEstimator],
    path: str | os.PathLike[str],
    *,
    trusted: Collection[str] = (),
) -> None:
    """Save a fitted model in a file that holds only data.

    The model is saved as it is, with any vocabulary: see :ref:`model_files`. A model
    that could not be opened again is an error. One that :func:`load_model` opens only
    with `trusted` gives a warning that names the types.

    Parameters
    ----------
    model : estimator, or dict of estimators
        A fitted aggregator, classifier or pipeline, or one for each question.
    path : path-like
        The file, which appears whole or not at all.
    trusted : list of str, default=()
        The names that you will pass to :func:`load_model`, and need no warning of.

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
    trusted = set(as_list(trusted))
    try:
        data = model_bytes(ModelFile(models))
        names, unknown = _untrusted(data, trusted)
        _load(data, names)
    except Exception as error:  # skops can raise nearly anything
        raise InputError(
            f"This model cannot be stored as data ({type(error).__name__}: {error}). "
            "Replace any lambda or local class with one at the top of a module, and of "
            "a search save best_estimator_."
        ) from error
    with atomic_write(path) as temporary:
        temporary.write_bytes(data)
    if unknown:
        warn(
            "The model holds types that could run code, or whose arrays cannot be "
            f"checked, so load_model will open it only with trusted={_in_full(unknown)}"
            ". The command takes each after --trust."
        )


def load_model(path: str | os.PathLike[str], *, trusted: Collection[str] = ()) -> Any:
    """Open a file from :func:`save_model` or ``--save-model``, running no code from it.

    It allows only the types that are known to be harmless, or whose arrays it checks:
    see :ref:`model_files`.

    Parameters
    ----------
    path : path-like
        The file.
    trusted : list of str, default=()
        Full names of further types to allow, such as an SVM or your own aggregator.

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
