"""What our estimators have in common."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem.table.callers import is_held_out, refuse_blind_use, refuse_unscored_search
from sklearn_astrochem.table.checked import (
    CheckedTable,
    check_named_columns,
    read_table,
    refuse_bad_target,
    refuse_near_names,
)
from sklearn_astrochem.table.limits import NAMES, refuse_lost_limits
from sklearn_astrochem.table.sightings import Sightings

Method = TypeVar("Method", bound=Callable[..., Any])


def all_or_nothing(fit: Method) -> Method:
    """Make a `fit` work on a draft, whose attributes are assigned only once it has succeeded."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        draft = copy(self)
        fit(draft, *args, **options)
        vars(self).clear()
        vars(self).update(vars(draft))
        return self

    return cast(Method, guarded)


def answers_probes(predict: Method) -> Method:
    """Make a `predict` of tables give NaN for one row of zeros, with which MAPIE tests that a model is fitted."""

    @wraps(predict)
    def guarded(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        is_probe = isinstance(X, np.ndarray) and X.dtype == float and X.shape == (1, getattr(self, "n_features_in_", 0))
        if is_probe and not X.any() and getattr(self, "inventory_", None) is not None:
            return np.array([np.nan])
        return predict(self, X, *args, **options)

    return cast(Method, guarded)


def record_columns(estimator: Any, X: Any) -> None:
    """Set the attributes by which scikit-learn knows what an estimator was fitted on."""
    names = list(getattr(X, "columns", [getattr(X, "name", None)]))
    vars(estimator).pop("feature_names_in_", None)
    estimator.n_features_in_ = len(names)
    if all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, dtype=object)


def draw_seed(random_state: Any) -> int:
    """Draw a seed from a `random_state` parameter. As in scikit-learn, None is NumPy's global generator."""
    return int(check_random_state(random_state).randint(2**30))


class TableEstimator(BaseEstimator):
    """An estimator with the parameters `columns` and `notation`."""

    columns: Mapping[str, str] | None
    notation: str | None
    passes_limits_on = False

    def _training_table(self, X: Any, y: Any = None, **options: Any) -> CheckedTable:
        """Read `X` for fitting, and remember its columns, notation and inventory."""
        check_named_columns(X, self._columns())
        if y is not None:
            refuse_lost_limits(X, self._limit_column())
        table = read_table(X, self._columns(), self._notation(), **options)
        if not table.molecules.species:
            raise ValueError(f"{type(self).__name__} needs at least one row to fit, but the table is empty.")
        refuse_bad_target(y, len(table))
        record_columns(self, X)
        self._standard_names = list(map(str, table.frame.columns))
        if (sides := table.limits()).any():
            refuse_unscored_search(sides)
            table.frame["limit"] = [NAMES[side] for side in sides]
        self.notation_ = table.molecules.notation
        readable, good = table.readable()
        self.inventory_ = Sightings.of(readable, None if y is None else np.asarray(y)[good])
        self.sites_ = self.inventory_.sites
        return table

    def _query_table(self, X: Any, **options: Any) -> CheckedTable:
        """Read `X` after fitting; bare molecules are in the notation seen then."""
        check_is_fitted(self)
        if not self.passes_limits_on:
            refuse_blind_use(X, self._limit_column())
        table = read_table(X, self._columns(), self._notation(), fitted_notation=self.notation_, **options)
        refuse_near_names(table.frame, self._standard_names)
        if is_held_out():
            return replace(table, frame=self.sites_.with_new_places(table.frame))
        return table

    def _columns(self) -> Mapping[str, str]:
        return self.columns or {}

    def _limit_column(self) -> str:
        return self._columns().get("limit", "limit")

    def _notation(self) -> str | None:
        """Return the notation set here or on the embedder."""
        return self.notation or getattr(getattr(self, "embedder", None), "notation", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags
