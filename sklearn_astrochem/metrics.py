"""Scores for predictions with error bars. A limit is never scored as if it were a detection."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.utils import check_consistent_length

from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.table.checked import check_named_columns, standard_frame
from sklearn_astrochem.table.limits import DETECTION
from sklearn_astrochem.table.sites import Sites
from sklearn_astrochem.table.target import refuse_limit_column, sides_of, without_sides
from sklearn_astrochem.table.wrapping import columns_of, with_new_places

__all__ = ["coverage_score", "log_likelihood_score", "log_likelihood_scorer", "scores_by_environment"]


def coverage_score(y_true: Any, y_pred: Any, y_std: Any, *, n_sigma: float = 1.0) -> float:
    """Return the share of detections within `n_sigma` of the prediction: ideally 0.68 at 1σ, 0.95 at 2σ.

    Examples
    --------
    >>> coverage_score([12.0, 13.0], [12.2, 14.0], [0.5, 0.5])
    0.5
    """
    errors, std, sides = _errors(y_true, y_pred, y_std)
    return _mean(np.abs(errors) <= n_sigma * std, sides == DETECTION)


def log_likelihood_score(y_true: Any, y_pred: Any, y_std: Any) -> float:
    """Return the mean log probability of the observations; higher is better.

    It rewards both accuracy and honest error bars. A limit scores the probability that it holds.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import with_limits
    >>> round(log_likelihood_score(with_limits([12.0], ["upper"]), [12.0], [0.5]), 2)
    -0.69
    """
    errors, std, sides = _errors(y_true, y_pred, y_std)
    return float(np.where(sides == DETECTION, norm.logpdf(errors, 0, std), norm.logcdf(sides * errors / std)).mean())


def log_likelihood_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Score a fitted model by `log_likelihood_score`; pass it as ``scoring=``. An unknown place counts as new."""
    refuse_limit_column(X, y, columns_of(estimator))
    return log_likelihood_score(y, *predict_with_std(estimator, with_new_places(estimator, X)))


def scores_by_environment(X: Any, y_true: Any, y_pred: Any, y_std: Any = None, *, columns: Any = None) -> pd.DataFrame:
    """Score predictions in each environment of the table `X`, and over all rows.

    Returns
    -------
    DataFrame
        A row for each environment, if there are several, and one called ``all``. It has the number of
        ``detections``, their ``mse`` and ``r2``, and with `y_std` the shares ``within_1_sigma`` and
        ``within_2_sigma``. If there are ``limits``, ``limits_met`` is the share that the predictions respect.

    Examples
    --------
    >>> X = pd.DataFrame({"smiles": ["CO", "CN", "CO"], "environment": ["Core", "Core", "Ridge"]})
    >>> scores_by_environment(X, [13, 15, 14], [13, 14, 14])["mse"].round(2).to_dict()
    {'Core': 0.5, 'Ridge': 0.0, 'all': 0.33}
    """
    check_named_columns(X, columns)
    frame = standard_frame(X, columns)
    check_consistent_length(frame, y_true)
    refuse_limit_column(X, y_true, columns)
    errors, std, sides = _errors(y_true, y_pred, np.ones(len(frame)) if y_std is None else y_std)
    sites, values = Sites.of(frame), np.asarray(without_sides(y_true), float).ravel()
    site = sites.locate(frame)[0]
    subsets = [(name, site == code) for code, name in enumerate(sites.names) if len(sites.names) > 1]
    subsets.append(("all", np.ones(len(frame), bool)))
    records = []
    for _, subset in subsets:
        detected, bounded = subset & (sides == DETECTION), subset & (sides != DETECTION)
        mse, variance = _mean(errors**2, detected), _mean((values - _mean(values, detected)) ** 2, detected)
        scores = {"detections": detected.sum(), "mse": mse, "r2": 1 - mse / variance if variance > 1e-12 else np.nan}
        if y_std is not None:
            scores |= {f"within_{n}_sigma": _mean(np.abs(errors) <= n * std, detected) for n in (1, 2)}
        if sides.any():
            scores |= {"limits": bounded.sum(), "limits_met": _mean(sides * errors >= 0, bounded)}
        records.append(scores)
    return pd.DataFrame(records, pd.Index([name for name, _ in subsets], name="environment"))


def _errors(y_true: Any, y_pred: Any, y_std: Any) -> tuple[Any, Any, NDArray[np.int_]]:
    check_consistent_length(y_true, y_pred, y_std)
    true, predicted, std = (np.asarray(values, float).ravel() for values in (without_sides(y_true), y_pred, y_std))
    if not (np.isfinite(np.stack([true, predicted, std])).all() and (std >= 0).all()):
        raise ValueError("Values, predictions and error bars must be finite, and error bars not negative.")
    return predicted - true, std, sides_of(y_true)


def _mean(values: Any, chosen: NDArray[np.bool_]) -> float:
    return float(values[chosen].mean()) if chosen.any() else np.nan
