from .imputer import ConditionImputer
from .union import PhysicalFeatureUnion

__all__ = ["ConditionImputer", "PhysicalFeatureUnion"]
