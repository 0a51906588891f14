"""Predict the column densities of interstellar molecules, as scikit-learn components."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklearn_astrochem.catalogue import resolve_labels
    from sklearn_astrochem.explain import ExmolExplainer
    from sklearn_astrochem.features import ConditionImputer, PhysicalFeatureUnion
    from sklearn_astrochem.planning import plan_search, rank_candidates
    from sklearn_astrochem.regression import BootstrapEnsembleRegressor, ColumnDensityRegressor, SurveyLimitRegressor
    from sklearn_astrochem.spectra import MolecularProperties
    from sklearn_astrochem.vicgae import VICGAETransformer

__version__ = "0.2.0"
# Each public name, and the layer that it is imported from on first use, so that the command line starts at once.
_LAYERS = {
    "BootstrapEnsembleRegressor": "regression",
    "ColumnDensityRegressor": "regression",
    "ConditionImputer": "features",
    "ExmolExplainer": "explain",
    "MolecularProperties": "spectra",
    "PhysicalFeatureUnion": "features",
    "SurveyLimitRegressor": "regression",
    "VICGAETransformer": "vicgae",
    "plan_search": "planning",
    "rank_candidates": "planning",
    "resolve_labels": "catalogue",
}
__all__ = list(_LAYERS)


def __getattr__(name: str) -> Any:
    if name in _LAYERS:
        return getattr(import_module(f"{__name__}.{_LAYERS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
