"""Regressors with error bars, and the ranking of candidates."""

from sklearn_astrochem.regression.bootstrap import BootstrapEnsembleRegressor
from sklearn_astrochem.regression.column_density import ColumnDensityRegressor
from sklearn_astrochem.regression.forecast import Forecast
from sklearn_astrochem.regression.ranking import rank_candidates
from sklearn_astrochem.regression.survey_limit import SurveyLimitRegressor

__all__ = [
    "BootstrapEnsembleRegressor",
    "ColumnDensityRegressor",
    "Forecast",
    "SurveyLimitRegressor",
    "rank_candidates",
]
