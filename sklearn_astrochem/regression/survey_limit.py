"""The survey's limit, for any regressor that has error bars."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.forecasts.predicting import UncertainRegressorMixin, forecast_of
from sklearn_astrochem.regression.placement import Placement
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.base import all_or_nothing
from sklearn_astrochem.table.target import read_target
from sklearn_astrochem.table.wrapping import TableWrapper, knows_its_survey


class SurveyLimitRegressor(UncertainRegressorMixin, TableWrapper):
    """Hold another regressor's predictions for unseen molecules below what the survey could have seen.

    ColumnDensityRegressor does this by itself.

    Parameters
    ----------
    estimator : regressor
        Any model that takes the inventory table and has ``return_std``. A clone is fitted.
    prior : Atlas, "atlas" or None, default="atlas"
        Says where each molecule is known, and what kind of source yours is.
    survey : Observation or "infer", default="infer"
        What the table's survey could have seen; by default inferred from its faintest detections.
    columns : dict, optional
        Your own names for columns. By default those that the model was given.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.

    Attributes
    ----------
    estimator_ : regressor
        The fitted model.

    Examples
    --------
    >>> from sklearn.linear_model import BayesianRidge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_astrochem import PhysicalFeatureUnion
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> pipeline = make_pipeline(PhysicalFeatureUnion(), BayesianRidge())
    >>> model = SurveyLimitRegressor(pipeline).fit(*load_tmc1(return_X_y=True))
    >>> bool(model.predict(["N#CN=C=O"])[0] < model.estimator_.predict(["N#CN=C=O"])[0] - 0.5)
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        prior: Any = "atlas",
        survey: Any = "infer",
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.prior = prior
        self.survey = survey
        self.columns = columns
        self.notation = notation

    @all_or_nothing
    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the model, passing `fit_params` on, and find the depth of the table's survey."""
        if knows_its_survey(self.estimator):
            raise ValueError("The estimator already knows the survey's limit, which would then count twice.")
        table = self._training_table(X, y)
        read_target(y, len(table))
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        if np.isnan(forecast_of(self.estimator_, X).std).all():
            raise ValueError("The estimator gives no error bars. Wrap it in BootstrapEnsembleRegressor.")
        self.survey_ = Survey.fit(self.survey, self.inventory_, Placement.fit(self.prior, self.inventory_))
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict log10 column densities, and with `return_std` their standard deviations."""
        forecast = self.forecast(X)
        return (forecast.mean, forecast.std) if return_std else forecast.mean

    def forecast(self, X: Any) -> Forecast:
        """Return the whole distribution of each prediction, which the survey's limit skews."""
        table = self._query_table(X)
        return self.survey_.apply(table, forecast_of(self.estimator_, X))

    def wrapped_models(self) -> list[Any]:
        """Return the model, fitted if this is."""
        return [getattr(self, "estimator_", self.estimator)]
