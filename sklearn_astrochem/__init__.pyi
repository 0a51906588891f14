from .catalogue import resolve_labels
from .ensemble.bootstrap import BootstrapEnsembleRegressor
from .explain import ExmolExplainer
from .features import AtlasFeatures, ConditionImputer, PhysicalFeatureUnion
from .planning import plan_search, rank_candidates, where_to_search
from .properties.transformer import MolecularProperties
from .regression import ColumnDensityRegressor, SurveyLimitRegressor
from .samples import fill_gaps
from .spectra.upper_limits import upper_limits
from .vicgae import VICGAETransformer

__version__: str
__all__ = [
    "AtlasFeatures",
    "BootstrapEnsembleRegressor",
    "ColumnDensityRegressor",
    "ConditionImputer",
    "ExmolExplainer",
    "MolecularProperties",
    "PhysicalFeatureUnion",
    "SurveyLimitRegressor",
    "VICGAETransformer",
    "fill_gaps",
    "plan_search",
    "rank_candidates",
    "resolve_labels",
    "upper_limits",
    "where_to_search",
]
