"""Predict the column densities of interstellar molecules, as scikit-learn components."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklearn_astrochem.explain import ExmolExplainer
    from sklearn_astrochem.features import ConditionImputer, PhysicalFeatureUnion
    from sklearn_astrochem.regression import BootstrapEnsembleRegressor, ColumnDensityRegressor, rank_candidates
    from sklearn_astrochem.vicgae import VICGAETransformer

__version__ = "0.1.0"
__all__ = [
    "BootstrapEnsembleRegressor",
    "ColumnDensityRegressor",
    "ConditionImputer",
    "ExmolExplainer",
    "PhysicalFeatureUnion",
    "VICGAETransformer",
    "rank_candidates",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name in __all__:
        for layer in ("vicgae", "features", "regression", "explain"):
            if found := getattr(import_module(f"{__name__}.{layer}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
