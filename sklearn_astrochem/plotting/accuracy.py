"""How well a model predicts, and whether its error bars hold."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.utils import check_consistent_length

from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.metrics import coverage_score
from sklearn_astrochem.model_selection import held_out_predictions
from sklearn_astrochem.plotting.style import COLOURS, GREY, LOG_N, Display, legend, series_style
from sklearn_astrochem.table.checked import read_table
from sklearn_astrochem.table.limits import DETECTION, LOWER, UPPER
from sklearn_astrochem.table.sites import Sites
from sklearn_astrochem.table.target import read_target, refuse_limit_column, sides_of, without_sides
from sklearn_astrochem.table.wrapping import columns_of, notation_of, with_new_places


def _predictions(estimator: Any, X: Any, y: Any, cv: Any) -> dict[str, Any]:
    """Return the arguments of `from_predictions`."""
    table = read_table(X, columns_of(estimator), notation_of(estimator))
    refuse_limit_column(X, y, columns_of(estimator))
    sites = Sites.of(table.frame)
    is_prefit = isinstance(cv, str) and cv == "prefit"
    mean, std = (
        predict_with_std(estimator, with_new_places(estimator, X))
        if is_prefit
        else held_out_predictions(estimator, X, y, cv=cv)
    )
    tested = np.isfinite(mean)
    return {
        "y_true": read_target(y, len(table)).as_y()[tested],
        "y_pred": mean[tested],
        "y_std": std[tested] if np.isfinite(std[tested]).all() else None,
        "environments": np.array(sites.names)[sites.locate(table.frame)[0]][tested],
    }


class PredictionDisplay(Display):
    """Predicted against observed column densities, with 1σ error bars. Limits are open arrowheads.

    Parameters
    ----------
    y_true, y_pred, y_std : array-like
        log10 column densities; `y_true` may carry limits, and `y_std` is optional.
    environments : array-like, optional
        Each row's environment.

    Examples
    --------
    >>> display = PredictionDisplay.from_predictions([12, 13, 14], [12.2, 12.7, 14.1], [0.3, 0.3, 0.3])
    >>> display.ax_.get_title()
    'MSE 0.05 dex²'
    """

    def __init__(self, y_true: Any, y_pred: Any, y_std: Any = None, *, environments: Any = None) -> None:
        self.y_true = y_true
        self.y_pred = y_pred
        self.y_std = y_std
        self.environments = environments

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, cv: Any = None, ax: Any = None) -> Self:
        """Plot held-out predictions: five folds by species unless `cv` says otherwise.

        With ``cv="prefit"`` the fitted estimator predicts `X` as it is, which suits a test set.
        """
        return cls(**_predictions(estimator, X, y, cv)).plot(ax)

    @classmethod
    def from_predictions(
        cls, y_true: Any, y_pred: Any, y_std: Any = None, *, environments: Any = None, ax: Any = None
    ) -> Self:
        """Plot predictions that you have made."""
        return cls(y_true, y_pred, y_std, environments=environments).plot(ax)

    def plot(self, ax: Any = None, *, environment: str | None = None) -> Self:
        """Draw all rows, or those of one environment."""
        check_consistent_length(self.y_true, self.y_pred, self.y_std, self.environments)
        true, predicted = np.asarray(without_sides(self.y_true), float), np.asarray(self.y_pred, float)
        std = np.zeros(len(true)) if self.y_std is None else np.asarray(self.y_std, float)
        sides = sides_of(self.y_true)
        places, names = self._places()
        if environment is not None and environment not in names:
            raise ValueError(f"{environment!r} is not one of the environments {names}.")
        shown = places == environment if environment is not None else np.ones(len(true), bool)

        ax, entries = self._axes(ax, (4.8, 4.6)), []
        for position, name in enumerate(names):
            style, rows = series_style(position), shown & (places == name)
            ax.vlines(true[rows], (predicted - std)[rows], (predicted + std)[rows], style["color"], alpha=0.3, lw=1)
            detected = rows & (sides == DETECTION)
            entries += [(points, name) for points in ax.plot(true[detected], predicted[detected], ls="", ms=4, **style)]
            for side, marker in [(UPPER, "<"), (LOWER, ">")]:
                bounded = rows & (sides == side)
                ax.plot(true[bounded], predicted[bounded], marker, ms=6, mfc="none", color=style["color"])
        span = min(true.min(), (predicted - std).min()) - 0.2, max(true.max(), (predicted + std).max()) + 0.2
        ax.plot(span, span, color=GREY, lw=1, zorder=0)
        ax.set(xlim=span, ylim=span, aspect="equal", xlabel=f"Observed {LOG_N}", ylabel=f"Predicted {LOG_N}")
        errors = (predicted - true)[shown & (sides == DETECTION)]
        score = f"MSE {np.mean(errors**2):.2f} dex²" if len(errors) else "limits only"
        ax.set_title(score if environment is None else f"{environment}: {score}", fontsize="medium", parse_math=False)
        if environment is None and len(names) > 1:
            legend(ax, entries, loc="upper left", frameon=False, handletextpad=0.1)
        return self

    def plot_environments(self, figure: Any = None) -> Self:
        """Draw a panel for each environment, on one scale; ``ax_`` is then an array."""
        names = self._places()[1]
        columns = min(3, len(names))
        rows = math.ceil(len(names) / columns)
        if figure is None:
            import matplotlib.pyplot as plt

            figure = plt.figure(layout="constrained")
        figure.set_size_inches(3.3 * columns, 3.3 * rows)
        axes = [
            self.plot(figure.add_subplot(rows, columns, i + 1), environment=name).ax_ for i, name in enumerate(names)
        ]
        self.ax_ = np.array(axes)
        return self

    def _places(self) -> tuple[Any, list[str]]:
        places = (
            np.full(len(self.y_true), "All rows") if self.environments is None else np.asarray(self.environments, str)
        )
        return places, list(dict.fromkeys(places.tolist()))


class CoverageDisplay(Display):
    """The share of detections inside each interval, against the share that it promises.

    Parameters
    ----------
    expected, observed : array-like
        The two shares.

    Examples
    --------
    >>> import numpy as np
    >>> errors = np.random.default_rng(0).normal(size=2000)
    >>> display = CoverageDisplay.from_predictions(13 + errors, np.full(2000, 13), np.ones(2000))
    >>> bool(abs(display.observed - display.expected).max() < 0.03)
    True
    """

    def __init__(self, expected: Any, observed: Any) -> None:
        self.expected = expected
        self.observed = observed

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, cv: Any = None, ax: Any = None) -> Self:
        """Plot the calibration of held-out predictions; `cv` is as for PredictionDisplay."""
        found = _predictions(estimator, X, y, cv)
        if found["y_std"] is None:
            raise ValueError("The estimator gives no error bars. Wrap it in BootstrapEnsembleRegressor.")
        return cls.from_predictions(found["y_true"], found["y_pred"], found["y_std"], ax=ax)

    @classmethod
    def from_predictions(cls, y_true: Any, y_pred: Any, y_std: Any, *, ax: Any = None) -> Self:
        """Plot the calibration of predictions that you have made."""
        expected = np.linspace(0, 0.99, 100)
        observed = [coverage_score(y_true, y_pred, y_std, n_sigma=n) for n in ndtri((1 + expected) / 2)]
        return cls(expected, np.array(observed)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curve; below the diagonal, the error bars are too small."""
        ax = self._axes(ax, (4.8, 4.6))
        ax.plot([0, 1], [0, 1], color=GREY, lw=1)
        ax.plot(self.expected, self.observed, color=COLOURS[0], lw=2)
        for name, share in [("1σ", 0.683), ("2σ", 0.954)]:
            reached = np.interp(share, self.expected, self.observed)
            ax.plot(share, reached, "o", color=COLOURS[0])
            ax.annotate(name, (share, reached), (-18, 4), textcoords="offset points")
        ax.text(0.05, 0.93, "error bars too large", color="dimgrey", size="small")
        ax.text(0.95, 0.05, "error bars too small", color="dimgrey", size="small", ha="right")
        ax.set(
            xlim=(0, 1),
            ylim=(0, 1.03),
            aspect="equal",
            xlabel="Promised share of detections",
            ylabel="Share inside the interval",
        )
        return self
