from .bootstrap import BootstrapEnsembleRegressor
from .column_density import ColumnDensityRegressor
from .forecast import Forecast
from .survey_limit import SurveyLimitRegressor

__all__ = ["BootstrapEnsembleRegressor", "ColumnDensityRegressor", "Forecast", "SurveyLimitRegressor"]
