"""A fitted model's predictions for molecules, with every other condition held fixed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.table.queries import query_table
from sklearn_astrochem.table.wrapping import final_step


@dataclass(frozen=True)
class Scorer:
    """Asks a fitted explainer's model about molecules, each given as its SMILES and its species."""

    explainer: Any
    conditions: dict[str, Any]

    def predict(self, smiles: list[str], species: list[Species]) -> Array:
        """Return the means, and below them the standard deviations."""
        return np.array(predict_with_std(self.explainer.estimator_, self._query(smiles, species)))

    def predict_each(self, smiles: list[str], species: list[Species]) -> Array:
        """Predict in one batch, halving it on failure until those that cannot be scored are left as NaN."""
        try:
            return self.predict(smiles, species) if smiles else np.empty((2, 0))
        except Exception:  # The user's own model may fail in any way.
            if len(smiles) == 1:
                return np.full((2, 1), np.nan)
            halves = slice(len(smiles) // 2), slice(len(smiles) // 2, None)
            return np.hstack([self.predict_each(smiles[half], species[half]) for half in halves])

    def contributions(self, smiles: str, species: Species) -> pd.Series | None:
        """Split one prediction, if it is that of a ColumnDensityRegressor."""
        model, query = final_step(self.explainer.estimator_, self._query([smiles], [species]))
        return model.contributions(query).iloc[0].rename("dex") if isinstance(model, ColumnDensityRegressor) else None

    def _query(self, smiles: list[str], species: list[Species]) -> pd.DataFrame:
        derived = {
            "species": [one.formula for one in species],
            "isotopologue": [int(one.is_isotopologue) for one in species],
        }
        return query_table(self.explainer, smiles, {"vibrational_state": 0, **derived, **self.conditions})
