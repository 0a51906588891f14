"""Molecular properties as a scikit-learn transformer."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import Array, check_option
from sklearn_astrochem.molecules import molecule_column, read_molecules
from sklearn_astrochem.properties.lookup import (
    ERRORS,
    VALUES,
    calculate_missing,
    column_of,
    read_supplied,
    records_for,
)
from sklearn_astrochem.properties.record import CONSTANTS
from sklearn_astrochem.table.base import MoleculeEstimator, all_or_nothing, record_columns
from sklearn_astrochem.table.target import refuse_limit_column


class MolecularProperties(TransformerMixin, MoleculeEstimator):
    """Turn molecules into dipole components, rotational constants and stability, with their errors.

    The columns are those of `molecular_properties`, but a constant that a linear molecule or an atom
    lacks is 0 here, so that every regressor can take it.

    Parameters
    ----------
    supplied : DataFrame, optional
        Your own values, as for `molecular_properties`.
    compute : bool, default=False
        Whether to calculate what is not shipped, in place of the learned estimate. It needs the ``quantum`` extra.
    cache : str or path, optional
        The folder that keeps those calculations.
    notation : {"smiles", "selfies"}, optional
        By default SELFIES if the column is called ``selfies``, and otherwise SMILES.
    errors : {"raise", "nan"}, default="raise"
        Whether unreadable molecules raise one error that names them, or give rows of NaN.
    n_jobs : int, optional
        Workers for the calculations.

    Examples
    --------
    >>> table = MolecularProperties().set_output(transform="pandas").fit_transform(["C#N", "[C-]#[NH+]"])
    >>> table["isomer_gap"].round(-2).tolist()
    [0.0, 100.0]
    """

    def __init__(
        self,
        supplied: Any = None,
        *,
        compute: bool = False,
        cache: str | os.PathLike[str] | None = None,
        notation: str | None = None,
        errors: str = "raise",
        n_jobs: int | None = None,
    ) -> None:
        self.supplied = supplied
        self.compute = compute
        self.cache = cache
        self.notation = notation
        self.errors = errors
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and note the notation; there is nothing to learn."""
        check_option("errors", self.errors, ["raise", "nan"])
        read_supplied(self.supplied)
        notation = molecule_column(X, self.notation)[1]
        if y is not None:
            refuse_limit_column(X, y)
        record_columns(self, X)
        self.notation_ = notation
        return self

    def transform(self, X: Any) -> Array:
        """Return a row of properties for each row of `X`."""
        check_is_fitted(self)
        molecules = read_molecules(X, self.notation, default=self.notation_, errors=self.errors)
        calculated = calculate_missing(molecules.species, self.cache, self.n_jobs) if self.compute else {}
        records = records_for(molecules.species, read_supplied(self.supplied), calculated)
        for name in CONSTANTS:
            records[name][np.isinf(records[name])] = 0
        return molecules.spread(np.column_stack([column_of(records, name) for name in (*VALUES, *ERRORS)]))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the properties."""
        check_is_fitted(self)
        return np.array([*VALUES, *ERRORS], dtype=object)
