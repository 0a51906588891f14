"""Regressors with error bars, and the survey's limit."""

from sklearn_astrochem.regression.bootstrap import BootstrapEnsembleRegressor
from sklearn_astrochem.regression.column_density import ColumnDensityRegressor
from sklearn_astrochem.regression.forecast import Forecast
from sklearn_astrochem.regression.survey_limit import SurveyLimitRegressor

__all__ = [
    "BootstrapEnsembleRegressor",
    "ColumnDensityRegressor",
    "Forecast",
    "SurveyLimitRegressor",
]
