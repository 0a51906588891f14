from .column_density import ColumnDensityRegressor, Forecast
from .survey_limit import SurveyLimitRegressor

__all__ = ["ColumnDensityRegressor", "Forecast", "SurveyLimitRegressor"]
