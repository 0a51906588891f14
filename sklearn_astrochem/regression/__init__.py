"""The recommended model, and the survey's limit for any other."""

from sklearn_astrochem.regression.column_density import ColumnDensityRegressor, Forecast
from sklearn_astrochem.regression.survey_limit import SurveyLimitRegressor

__all__ = ["ColumnDensityRegressor", "Forecast", "SurveyLimitRegressor"]
