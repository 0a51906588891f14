"""The survey's limit, for any regressor that has error bars."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.features.embedding import prior_of
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.forecasts.predicting import UncertainRegressorMixin, forecast_of
from sklearn_astrochem.regression.selection import corrected, selection_bias
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.base import all_or_nothing
from sklearn_astrochem.table.columns import COLUMNS
from sklearn_astrochem.table.target import read_target
from sklearn_astrochem.table.wrapping import TableWrapper, knows_its_survey


class SurveyLimitRegressor(UncertainRegressorMixin, TableWrapper):
    """Hold another regressor's predictions for unseen molecules below what the survey could have seen.

    It also corrects the selection bias of having learned from detections alone, by a censored regression (Tobin 1958).
    ColumnDensityRegressor does both by itself.

    Parameters
    ----------
    estimator : regressor
        Any model that takes the inventory table and has ``return_std``. A clone is fitted.
    prior : Atlas, "atlas" or None, default="atlas"
        Says where each molecule is known, and what kind of source yours is. By default the atlas of the
        model's AtlasFeatures, or else the whole.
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

    _derived = ("survey_",)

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
        is_default = isinstance(self.prior, str) and self.prior == "atlas"
        self._prior, self._survey = prior_of(self.estimator) if is_default else self.prior, self.survey
        self._derive()
        # Columns of the user's own, which the model may need, are held at those of each site's first row.
        own = table.frame.drop(columns=list(COLUMNS), errors="ignore").filter(getattr(self, "feature_names_in_", []))
        firsts = own.iloc[np.unique(self.inventory_.site, return_index=True)[1]]
        self._biases = [
            selection_bias(self.estimator_, self.survey_, site, dict(row))
            for site, (_, row) in enumerate(firsts.iterrows())
        ]
        return self

    def _derive(self) -> None:
        self.survey_ = Survey.fit(self._survey, self.inventory_, Placement.fit(self._prior, self.inventory_))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict log10 column densities, and with `return_std` their standard deviations."""
        forecast = self.forecast(X)
        return (forecast.mean, forecast.std) if return_std else forecast.mean

    def forecast(self, X: Any) -> Forecast:
        """Return the whole distribution of each prediction, which the survey's limit skews."""
        table = self._query_table(X)
        return corrected(forecast_of(self.estimator_, X), table, self.survey_, dict(enumerate(self._biases)))

    def wrapped_models(self) -> list[Any]:
        """Return the model, fitted if this is."""
        return [getattr(self, "estimator_", self.estimator)]
