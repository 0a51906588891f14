"""What scikit-learn is doing when it asks for predictions or features.

Its scorers and stacks hand an estimator `X` but keep `y`, so to the estimator they look like any other request.
Only the chain of callers tells them apart.
"""

import inspect
from collections.abc import Iterator
from itertools import takewhile
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem.table.limits import has_limits

_OUR_SCORES = ("sklearn_astrochem.metrics", "sklearn_astrochem.forecasts.predicting")
_SPLITTERS = ("sklearn.model_selection", "sklearn_astrochem.model_selection")
_SCORE_OTHERWISE = (
    "Score the detections alone, or use scoring=sklearn_astrochem.metrics.log_likelihood_scorer "
    "with ColumnDensityRegressor."
)


class _Call(NamedTuple):
    module: str
    function: str
    frame: FrameType

    @property
    def is_score(self) -> bool:
        is_method = self.module.startswith("sklearn.") and self.function == "score"
        return is_method or self.module.startswith("sklearn.metrics")

    @property
    def is_fold(self) -> bool:
        return self.module.startswith(_SPLITTERS) and "fit" in self.function

    @property
    def is_our_score(self) -> bool:
        return self.module in _OUR_SCORES and "score" in self.function

    @property
    def fits_a_later_step(self) -> bool:
        """Whether this is a pipeline or a stack, which goes on to fit a regressor to what it gets."""
        is_composite = self.module.startswith(("sklearn.pipeline", "sklearn.ensemble"))
        return is_composite and self.function == "fit" and self.frame.f_locals.get("y") is not None

    @property
    def knows_limits(self) -> bool:
        return self.module in _OUR_SCORES or (self.module.startswith("sklearn_astrochem.") and self.function == "fit")


def refuse_blind_use(X: Any, column: str = "limit") -> None:
    """Stop if a table has limits, and a score or a fit that knows nothing of them is waiting for the result."""
    blind = takewhile(lambda call: not call.knows_limits, _calls())
    waiting = next((call for call in blind if call.is_score or call.fits_a_later_step), None)
    if waiting is None or not has_limits(X, column):
        return
    if waiting.is_score:
        raise ValueError(f"This score would take the table's limits for values. {_SCORE_OTHERWISE}")
    raise ValueError(
        "The last regressor of this pipeline or stack would have limits fitted as detections. "
        "Use ColumnDensityRegressor alone, or leave those rows out."
    )


def refuse_unscored_search(sides: NDArray[np.int_]) -> None:
    """Stop a search that refits its first candidate, having turned each refusal to score limits into NaN."""
    nearest = next((call for call in _calls() if call.is_fold), None)
    search = nearest.frame.f_locals.get("self") if nearest else None
    if sides.any() and np.isnan(getattr(search, "best_score_", 0)):
        raise ValueError(
            "This search could score no candidate, so it has no best one. "
            f"Named scorers would take the table's limits for values. {_SCORE_OTHERWISE}"
        )


def is_held_out() -> bool:
    """Whether the rows are being scored or cross-validated, and so are no query of the user's own."""
    return any(call.is_score or call.is_fold or call.is_our_score for call in _calls())


def _calls() -> Iterator[_Call]:
    """Yield the callers from the inside out, as far as the user's code, which is theirs to get right."""
    frame = inspect.currentframe()
    while frame and (module := frame.f_globals.get("__name__", "")).startswith(("sklearn", "joblib")):
        yield _Call(module, frame.f_code.co_name, frame)
        frame = frame.f_back
