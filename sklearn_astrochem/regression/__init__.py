"""Regressors with error bars, and the ranking of candidates."""

from sklearn_astrochem.regression.bootstrap import BootstrapEnsembleRegressor
from sklearn_astrochem.regression.column_density import ColumnDensityRegressor
from sklearn_astrochem.regression.ranking import rank_candidates

__all__ = ["BootstrapEnsembleRegressor", "ColumnDensityRegressor", "rank_candidates"]
