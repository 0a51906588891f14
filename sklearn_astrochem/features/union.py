"""Join a molecule's vector to its physical features."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import Array, as_numbers, check_option
from sklearn_astrochem.features.embedding import embed_rows, embed_table, fitted_embedder
from sklearn_astrochem.features.imputer import ConditionImputer
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing
from sklearn_astrochem.table.checked import CheckedTable, text_column
from sklearn_astrochem.table.columns import CONDITIONS
from sklearn_astrochem.table.sites import NEW

_BATCH_ROWS = 20_000
# Each axis of the VICGAE vector has a standard deviation of 1 over its corpus. Below this, an axis is almost constant.
_ALMOST_CONSTANT = 0.25


class PhysicalFeatureUnion(TransformerMixin, TableEstimator):
    """Join any molecule transformer's output to the physical features of Scolati et al. (2023).

    These are ``t_rot``, ``v_lsr``, ``line_width``, ``vibrational_state`` and ``environment``,
    as far as the training table has them, and the ``isotopologue`` flag if it has that or any
    isotopologue. With a ``source`` column, each environment of each source is a category.
    An axis of the VICGAE vector that is almost constant in training is kept within its training range.

    Parameters
    ----------
    embedder : transformer or "vicgae", default="vicgae"
        Receives a Series of SMILES. If it has ``errors="nan"``, bad molecules give rows of NaN.
    extra_columns : list of str, default=()
        Further columns to use: numbers, or text, which is one-hot encoded.
    scale : bool, default=True
        Whether to standardise the numeric physical and extra columns.
    environment_encoding : {"onehot", "ordinal"}, default="onehot"
        ``"ordinal"`` gives the paper's integers, in order of first appearance.
    imputer : ConditionImputer, "similar" or None, default="similar"
        Fills unknown conditions; ``"similar"`` stands for ``ConditionImputer()``. With None they stay NaN.
    handle_unknown : {"error", "new"}, default="error"
        Whether a source or environment that the training table lacks is an error, or counts as a new one.
        The categories of a categorical column are never unknown.
    columns : dict, optional
        Your own names for columns, such as ``{"smiles": "structure", "t_rot": "Tex"}``.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.

    Attributes
    ----------
    embedder_ : transformer
        The fitted embedder.
    imputer_ : ConditionImputer or None
        The fitted imputer.
    column_transformer_ : ColumnTransformer
        Scales and encodes the physical columns, and joins them to the embedding.
    sites_ : Sites
        The known sources and environments.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"smiles": ["CO", "CC#N"], "environment": ["Ridge", "Core"], "t_rot": [140, 230]})
    >>> union = PhysicalFeatureUnion().fit(X)
    >>> union.get_feature_names_out()[-4:].tolist()
    ['vicgae31', 't_rot', 'environment_Ridge', 'environment_Core']
    >>> union.transform(pd.DataFrame({"smiles": ["CCO"], "environment": ["ridge"]})).shape
    (1, 35)
    """

    def __init__(
        self,
        embedder: Any = "vicgae",
        *,
        extra_columns: Sequence[str] = (),
        scale: bool = True,
        environment_encoding: str = "onehot",
        imputer: Any = "similar",
        handle_unknown: str = "error",
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
    ) -> None:
        self.embedder = embedder
        self.extra_columns = extra_columns
        self.scale = scale
        self.environment_encoding = environment_encoding
        self.imputer = imputer
        self.handle_unknown = handle_unknown
        self.columns = columns
        self.notation = notation

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the embedder, the imputer, and the scaling and encoding of the physical columns."""
        check_option("environment_encoding", self.environment_encoding, ["onehot", "ordinal"])
        table = self._training_table(X, y, **self._reading())
        table, good = table.readable()
        y = None if y is None else np.asarray(y)[good]
        self.embedder_ = fitted_embedder(self.embedder, self.inventory_, y)
        self.imputer_ = None
        if self.imputer is not None:
            if isinstance(self.imputer, str):
                check_option("imputer", self.imputer, ["similar"])
            self.imputer_ = ConditionImputer() if isinstance(self.imputer, str) else clone(self.imputer)
            self.imputer_.fit(table.physical_frame(), y)

        self._choose_columns(table)
        vectors, codes = embed_rows(self.embedder_, table.molecules)
        try:
            self._embedded = [str(name) for name in self.embedder_.get_feature_names_out()]
        except AttributeError:
            self._embedded = [f"embedding{i}" for i in range(vectors.shape[1])]
        self._bounds = _bounds(vectors[codes], self._embedded)
        categories = [self.sites_.names]
        # A new environment is in no category, or for the paper's integers in the one after the last.
        encoders = {
            "onehot": OneHotEncoder(categories=categories, handle_unknown="ignore"),
            "ordinal": OrdinalEncoder(
                categories=categories, handle_unknown="use_encoded_value", unknown_value=len(categories[0])
            ),
        }
        environment = [name for name in self._categorical if name == "environment"]
        parts = [
            ("molecule", "passthrough", self._embedded),
            ("numbers", StandardScaler() if self.scale else "passthrough", self._numeric),
            ("environment", encoders[self.environment_encoding], environment),
            ("text", OneHotEncoder(), [name for name in self._categorical if name != "environment"]),
        ]
        self.column_transformer_ = ColumnTransformer(parts, sparse_threshold=0, verbose_feature_names_out=False)
        with config_context(transform_output="default"):
            self.column_transformer_.fit(self._join(vectors[codes], self._physical(table)))
        return self

    def transform(self, X: Any) -> Array:
        """Return a row of features for each row of `X`."""
        table, good = self._query_table(X, **self._reading()).readable()
        features = np.full((len(good), len(self.get_feature_names_out())), np.nan)
        if len(table):
            physical = self._physical(table)
            vectors, codes = embed_table(self.embedder_, table.molecules, self.sites_.new_sources(table.frame))
            rows, vectors = np.flatnonzero(good), vectors.clip(*self._bounds)
            with config_context(transform_output="default"):
                for batch in gen_batches(len(table), _BATCH_ROWS):
                    joined = self._join(vectors[codes[batch]], physical.iloc[batch])
                    features[rows[batch]] = self.column_transformer_.transform(joined)
        return features

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the embedder's outputs, then the physical and extra features."""
        check_is_fitted(self)
        return self.column_transformer_.get_feature_names_out()

    def _reading(self) -> dict[str, Any]:
        params = self.embedder.get_params() if hasattr(self.embedder, "get_params") else {}
        lenient = {value for name, value in params.items() if name.rpartition("__")[2] == "errors"} == {"nan"}
        return {"errors": "nan" if lenient else "raise", "n_jobs": getattr(self.embedder, "n_jobs", None)}

    def _choose_columns(self, table: CheckedTable) -> None:
        if isinstance(self.extra_columns, str):
            raise ValueError(f"extra_columns must be a list, such as [{self.extra_columns!r}].")
        if "species" in self.extra_columns:
            raise ValueError("species is a label, and never a feature.")
        self._check_extra_columns(table)
        self._numeric = [name for name in (*CONDITIONS, "vibrational_state") if np.isfinite(table.numbers(name)).any()]
        if "isotopologue" in table.frame or any(one.is_isotopologue for one in table.molecules.species):
            self._numeric.append("isotopologue")
        self._categorical = ["environment"] if self.sites_.frame().shape[1] else []
        for name in self.extra_columns:
            if name not in self._numeric + self._categorical:
                is_numeric = pd.api.types.is_numeric_dtype(table.frame[name].infer_objects())
                (self._numeric if is_numeric else self._categorical).append(name)

    def _check_extra_columns(self, table: CheckedTable) -> None:
        if missing := [name for name in self.extra_columns if name not in table.frame]:
            raise ValueError(f"The table lacks the extra columns {missing}.")

    def _physical(self, table: CheckedTable) -> pd.DataFrame:
        """Return the physical and extra columns, with all defaults filled in."""
        self._check_extra_columns(table)
        derived = np.array([one.is_isotopologue for one in table.molecules.species])[table.molecules.codes]
        given = table.numbers("isotopologue")
        values: dict[str, Any] = {
            **{name: table.numbers(name) for name in CONDITIONS},
            "vibrational_state": table.numbers("vibrational_state", 0),
            "isotopologue": np.where(np.isnan(given), derived, given),
            "environment": np.array([*self.sites_.names, NEW], dtype=object)[self.sites_.locate(table.frame)[0]],
        }
        unknown = [name for name in CONDITIONS if name in self._numeric and np.isnan(values[name]).any()]
        if unknown and self.imputer_ is not None:
            filled = self.imputer_.transform(table.physical_frame())
            values.update({name: np.asarray(filled[name]) for name in unknown})
        for name in set(self._numeric) - set(values):
            values[name] = as_numbers(table.frame[name], name)
        for name in set(self._categorical) - set(values):
            values[name] = text_column(table.frame, name)
        return pd.DataFrame({name: values[name] for name in self._numeric + self._categorical}, index=range(len(table)))

    def _join(self, vectors: Array, physical: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([pd.DataFrame(vectors, physical.index, self._embedded), physical], axis=1)


def _bounds(vectors: Array, names: list[str]) -> Array:
    """Return the lowest and highest value to allow on each axis.

    On an almost constant axis, such as that of silicon in a table without any, a scaler would put a new molecule
    a hundred standard deviations out, and a linear model would follow it. Other embedders' axes have no known scale.
    """
    is_vicgae = np.array([bool(re.search(r"vicgae\d+$", name)) for name in names], bool)
    is_bounded = is_vicgae & (vectors.std(axis=0) < _ALMOST_CONSTANT) & (np.ptp(vectors, axis=0) > 0)
    return np.where(is_bounded, [vectors.min(axis=0), vectors.max(axis=0)], [[-np.inf], [np.inf]])
