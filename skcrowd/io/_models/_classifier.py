"""Give a classifier that was saved from Python the cells of a file of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer

from ..._utils import arg, counted, listed
from ...aggregation._protocol import Aggregator
from ...exceptions import InputError
from ...metrics._estimators import target_aggregator
from .._names import matching
from .._values import StrayCellsError, read_numbers, usual_mark
from ._indices import parts


def _text_columns(model: Any) -> dict[str, Any]:
    """Map the columns that were text in training to what stands for an empty cell."""
    blanks: dict[str, Any] = {}
    for part in parts(model):
        if not isinstance(part, ColumnTransformer):
            continue
        for _, step, columns in getattr(part, "transformers_", []):
            if isinstance(columns, str):  # one bare name feeds a vectorizer
                blanks[columns] = ""
                continue
            for encoder in parts(step):
                found = getattr(encoder, "__dict__", {}).get("categories_", [])
                names = getattr(step, "feature_names_in_", [])
                if len(found) == len(names):
                    for name, categories in zip(names, found, strict=True):
                        if isinstance(categories[0], str):
                            blanks[name] = np.nan
    return blanks


def _typed(cells: pd.Series, mark: str) -> NDArray:
    """Return numbers or booleans if the cells are such, and otherwise text."""
    if cells.str.lower().isin(["true", "false"]).all():
        return (cells.str.lower() == "true").to_numpy(bool)
    try:
        return read_numbers(cells, mark).numbers
    except StrayCellsError as error:
        if error.share < 0.5:
            raise
    return cells.astype(object).where(cells != "", np.nan).to_numpy()


@dataclass(frozen=True)
class SavedClassifier:
    """A classifier, pipeline or search with no record of how its features were read."""

    model: Any

    @property
    def aggregator(self) -> Aggregator | None:
        """The fitted aggregator, or None if the model was not fitted on votes."""
        return target_aggregator(self.model)

    def features(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return the model's columns from cells of text, with the same index."""
        names = getattr(self.model, "feature_names_in_", None)
        if names is None:
            width = getattr(self.model, "n_features_in_", None)
            if cells.shape[1] != (width or 1):
                raise InputError(
                    f"The model was fitted on {counted(width or 1, 'column')} with no "
                    f"name, but the features have {listed(cells)}. Give it only its "
                    f"own, in the same order; {arg('ignore')} leaves a column out."
                )
            if width is None:  # texts
                return cells
            names = cells.columns
        if absent := [name for name in names if len(matching(cells, name)) != 1]:
            raise InputError(
                f"The model needs the columns {listed(absent)}, but the features have "
                f"{listed(cells)}. Add or rename them."
            )
        blanks, mark, typed = _text_columns(self.model), usual_mark(cells), {}
        for name in names:
            column = cells[matching(cells, name)[0]]
            if name in blanks:
                typed[name] = column.astype(object).where(column != "", blanks[name])
            else:
                typed[name] = _typed(column, mark)
        return pd.DataFrame(typed, cells.index)

    def predict_proba(self, features: pd.DataFrame) -> NDArray:
        """Return a column for each of the model's `classes_`.

        A model with no probabilities gives 1 to the class that it predicts.
        """
        X: Any = features
        if not hasattr(self.model, "feature_names_in_"):
            is_text = getattr(self.model, "n_features_in_", None) is None
            X = features.iloc[:, 0].tolist() if is_text else features.to_numpy()
        try:
            if hasattr(self.model, "predict_proba"):
                return self.model.predict_proba(X)
            return 1.0 * (self.model.predict(X)[:, np.newaxis] == self.model.classes_)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The model cannot take these features: {str(error).splitlines()[0]}"
            ) from error
