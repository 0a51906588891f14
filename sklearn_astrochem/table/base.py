"""What our estimators have in common."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, cast

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import check_option
from sklearn_astrochem.table.checked import CheckedTable, check_named_columns, read_table, refuse_near_names
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.saving import SavedEstimator
from sklearn_astrochem.table.target import refuse_bad_target, refuse_limit_column


def all_or_nothing[Method: Callable[..., Any]](fit: Method) -> Method:
    """Make a `fit` work on a draft, whose attributes are assigned only once it has succeeded."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        draft = copy(self)
        fit(draft, *args, **options)
        vars(self).clear()
        vars(self).update(vars(draft))
        return self

    return cast(Method, guarded)


def record_columns(estimator: Any, X: Any) -> None:
    """Set ``feature_names_in_``. There is no ``n_features_in_``, which would promise to take that many numbers."""
    names = list(getattr(X, "columns", [getattr(X, "name", None)]))
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).pop("n_features_in_", None)
    if all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, dtype=object)


def draw_seed(random_state: Any) -> int:
    """Draw a seed from a `random_state` parameter. As in scikit-learn, None is NumPy's global generator."""
    return int(check_random_state(random_state).randint(2**30))


class MoleculeEstimator(SavedEstimator):
    """An estimator that takes molecules, and no array of numbers."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags


class TableEstimator(MoleculeEstimator):
    """An estimator with the parameters `columns` and `notation`."""

    columns: Mapping[str, str] | None
    notation: str | None

    def _training_table(self, X: Any, y: Any = None, **options: Any) -> CheckedTable:
        """Read `X` for fitting, and remember its columns, notation and inventory."""
        check_named_columns(X, self._columns())
        check_option("handle_unknown", self._handle_unknown(), ["error", "new"])
        table = read_table(X, self._columns(), self._notation(), **options)
        if not table.molecules.species:
            raise ValueError(f"{type(self).__name__} needs at least one row to fit, but the table is empty.")
        if y is not None:
            refuse_bad_target(y, len(table))
        refuse_limit_column(X, y, self._columns())
        record_columns(self, X)
        self._standard_names = list(map(str, table.frame.columns))
        self.notation_ = table.molecules.notation
        readable, good = table.readable()
        self.inventory_ = Inventory.of(readable, None if y is None else np.asarray(y)[good])
        self.sites_ = self.inventory_.sites
        return table

    def _query_table(self, X: Any, **options: Any) -> CheckedTable:
        """Read `X` after fitting; bare molecules are in the notation seen then."""
        check_is_fitted(self)
        table = read_table(X, self._columns(), self._notation(), fitted_notation=self.notation_, **options)
        refuse_near_names(table.frame, self._standard_names)
        if self._handle_unknown() == "new":
            return replace(table, frame=self.sites_.with_new_places(table.frame))
        return table

    def _columns(self) -> Mapping[str, str]:
        return self.columns or {}

    def _handle_unknown(self) -> str:
        return getattr(self, "handle_unknown", "error")

    def _notation(self) -> str | None:
        """Return the notation set here or on the embedder."""
        return self.notation or getattr(getattr(self, "embedder", None), "notation", None)
