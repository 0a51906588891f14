"""What goes into a saved model: the version that fitted it, and nothing that the package can load or work out again."""

import warnings
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

from sklearn_astrochem import __version__

_VERSION_KEY = "_sklearn_astrochem_version"


class InconsistentAstrochemVersionWarning(InconsistentVersionWarning):
    """A model was saved by another version of sklearn-astrochem. A filter for scikit-learn's warning catches it."""

    def __str__(self) -> str:
        return (
            f"This {self.estimator_name} was saved by sklearn-astrochem {self.original_sklearn_version}, and this is "
            f"{self.current_sklearn_version}. It may fail or give other results, so fit it again."
        )


class SavedEstimator(BaseEstimator):
    """The base of all our estimators. The attributes named in `_derived` are not saved, but made again by `_derive`."""

    _derived: ClassVar[tuple[str, ...]] = ()

    def _derive(self) -> None:
        """Set those attributes from the other fitted ones."""

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = {name: None if name in self._derived else value for name, value in vars(self).items()}
        return state | {_VERSION_KEY: __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if (version := self.__dict__.pop(_VERSION_KEY, "0.2.0 or earlier")) != __version__:
            names = {"current_sklearn_version": __version__, "original_sklearn_version": version}
            warnings.warn(
                InconsistentAstrochemVersionWarning(estimator_name=type(self).__name__, **names), stacklevel=2
            )
        if any(name in state and state[name] is None for name in self._derived):
            self._derive()
