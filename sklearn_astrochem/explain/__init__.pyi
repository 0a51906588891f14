from .explainer import ExmolExplainer
from .explanation import Explanation

__all__ = ["ExmolExplainer", "Explanation"]
