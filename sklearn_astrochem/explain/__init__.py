"""Counterfactuals: the most similar molecules that are predicted to be more or less abundant."""

from sklearn_astrochem.explain.explainer import ExmolExplainer
from sklearn_astrochem.explain.explanation import Explanation

__all__ = ["ExmolExplainer", "Explanation"]
