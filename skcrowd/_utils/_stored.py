"""Open the estimators that earlier releases stored."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

from ..exceptions import InputError

# Release 1 wrote no number. Raise this when fitted state changes its meaning.
FORMAT = 4
_KEY = "_skcrowd_format"


class Stored(BaseEstimator):
    """An estimator whose pickles carry a format number, and open in later releases."""

    def _migrate(self) -> None:
        """Bring the attributes of format 1 up to date; later ones only lack some."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _KEY: FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        written = state.pop(_KEY, 1)
        if written > FORMAT:
            raise InputError(
                f"This {type(self).__name__} was stored in format {written}, and this "
                f"release reads up to {FORMAT}. Upgrade skcrowd."
            )
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)
        super().__setstate__(state)
        if written == 1:
            self._migrate()
