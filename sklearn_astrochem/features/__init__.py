"""From an inventory table to a matrix of numbers."""

from sklearn_astrochem.features.atlas import AtlasFeatures
from sklearn_astrochem.features.imputer import ConditionImputer
from sklearn_astrochem.features.union import PhysicalFeatureUnion

__all__ = ["AtlasFeatures", "ConditionImputer", "PhysicalFeatureUnion"]
