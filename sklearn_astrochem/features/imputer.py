"""Borrow unknown conditions from similar detected molecules."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.base import TransformerMixin
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import fingerprints, tanimoto
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.columns import COLUMNS, CONDITIONS


class _Loan(NamedTuple):
    """For some rows that lack one condition: the training rows of their donors, and what those give."""

    condition: str
    rows: NDArray[np.intp]
    donors: NDArray[np.intp]
    similarity: Array
    weights: Array
    values: Array


class ConditionImputer(TransformerMixin, TableEstimator):
    """Fill unknown conditions from the most similar detected molecules in the same environment.

    Each donor is a family, with the median of its rows, and counts by the square of its
    fingerprint similarity. Temperatures and widths are averaged as logarithms. If nothing in
    an environment has a value, its whole source lends, and failing that the whole inventory.

    Parameters
    ----------
    n_neighbors : int, default=3
        How many families lend their conditions.
    handle_unknown : {"error", "new"}, default="error"
        Whether a source or environment that the training table lacks is an error, or counts as a new one.
        The categories of a categorical column are never unknown.
    columns : dict, optional
        Your own names for columns, such as ``{"t_rot": "Tex"}``.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.

    Attributes
    ----------
    conditions_ : list of str
        The conditions that the training table has, which are those that get filled.
    sites_ : Sites
        The known sources and environments.

    Examples
    --------
    >>> import pandas as pd
    >>> detected = pd.DataFrame({"smiles": ["CO", "CC#N"], "t_rot": [140.0, 230.0]})
    >>> imputer = ConditionImputer(n_neighbors=1).fit(detected)
    >>> imputer.transform(["CCC#N"]).round()
      smiles  t_rot
    0  CCC#N  230.0
    >>> imputer.donors(["CCC#N"])["smiles"].tolist()
    ['CC#N']
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        handle_unknown: str = "error",
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.handle_unknown = handle_unknown
        self.columns = columns
        self.notation = notation

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the conditions of the detected molecules. `y` only says which rows are upper limits."""
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        table = self._training_table(X, y)
        self._site, self._source = self.sites_.locate(table.frame)
        # The conditions beside an upper limit were assumed, not measured.
        self._values = np.where(self.inventory_.detected[:, None], table.conditions(), np.nan)
        families: dict[Species, int] = {}
        self._family = np.array([families.setdefault(one.family, len(families)) for one in table.molecules.per_row()])
        self._fingerprints = fingerprints(list(families))
        self._names = list(table.frame.columns)
        self.conditions_ = [
            name for name, values in zip(CONDITIONS, self._values.T, strict=True) if np.isfinite(values).any()
        ]
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Return the table, under the standard column names, with its unknown conditions filled."""
        table = self._query_table(X)
        filled = {name: table.numbers(name).copy() for name in self.conditions_}
        for loan in self._loans(table):
            mean = (loan.weights * loan.values).sum(axis=1)
            filled[loan.condition][loan.rows] = _natural(loan.condition, mean)
        if table.molecules.notation != self.notation_:
            raise ValueError(f"The imputer was fitted on a {self.notation_} column, so it needs one here too.")
        return table.frame.assign(**filled).reindex(columns=self._names)

    def donors(self, X: Any) -> pd.DataFrame:
        """Say which molecules `transform` borrows from.

        Returns
        -------
        DataFrame
            For each ``row`` of `X` and unknown ``condition``: the donor's ``species`` and
            ``smiles``, its ``similarity``, its ``weight``, and the ``value`` that it lends.
        """
        records = [
            (
                row,
                loan.condition,
                self.inventory_.labels[donor],
                self.inventory_.smiles[donor],
                similarity,
                weight,
                _natural(loan.condition, value),
            )
            for loan in self._loans(self._query_table(X))
            for row, *lenders in zip(*loan[1:], strict=True)
            for donor, similarity, weight, value in zip(*lenders, strict=True)
        ]
        donors = pd.DataFrame(
            records, columns=["row", "condition", "species", "smiles", "similarity", "weight", "value"]
        )
        return donors.sort_values("row", kind="stable", ignore_index=True)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the training table's columns, under their standard names."""
        check_is_fitted(self)
        return np.array(self._names, dtype=object)

    def _loans(self, table: CheckedTable) -> Iterator[_Loan]:
        site, source = self.sites_.locate(table.frame)
        unknown = {name: np.isnan(table.numbers(name)) for name in self.conditions_}
        needy = np.flatnonzero(np.any([np.zeros(len(table), bool), *unknown.values()], axis=0))
        needy = needy[np.argsort(table.molecules.codes[needy], kind="stable")]
        size = max(100, 5_000_000 // self._fingerprints.shape[0])
        for rows in (needy[batch] for batch in (gen_batches(len(needy), size) if len(needy) else [])):
            codes, position = np.unique(table.molecules.codes[rows], return_inverse=True)
            similarity = tanimoto(fingerprints([table.molecules.species[code] for code in codes]), self._fingerprints)
            for name, lacking in unknown.items():
                for place in np.unique(site[rows[lacking[rows]]]):
                    chosen = lacking[rows] & (site[rows] == place)
                    lenders, values = self._lenders(name, place, source[rows[chosen][0]])
                    near = similarity[np.ix_(position[chosen], self._family[lenders])]
                    best = np.argsort(-near, axis=1, kind="stable")[:, : self.n_neighbors]
                    near = np.take_along_axis(near, best, axis=1)
                    weights = near**2 + 1e-6
                    weights /= weights.sum(axis=1, keepdims=True)
                    yield _Loan(name, rows[chosen], lenders[best], near, weights, values[best])

    def _lenders(self, condition: str, site: int, source: int) -> tuple[NDArray[np.intp], Array]:
        """Return a training row for each family that can lend to a site, and that family's median."""
        values = self._values[:, CONDITIONS.index(condition)]
        known = np.isfinite(values)
        pools = known & (self._site == site), known & (self._source == source), known
        rows = np.flatnonzero(next(pool for pool in pools if pool.any()))
        families, first = np.unique(self._family[rows], return_index=True)
        return rows[first], np.asarray(ndimage.median(values[rows], self._family[rows], families), dtype=float)


def _natural(condition: str, values: Any) -> Any:
    """Bring values back from the scale on which they are averaged."""
    return 10**values if COLUMNS[condition].is_logarithmic else values
