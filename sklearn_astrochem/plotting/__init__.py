"""Figures in scikit-learn's Display style. Matplotlib loads only when something is drawn."""

from sklearn_astrochem.plotting.accuracy import CoverageDisplay, PredictionDisplay
from sklearn_astrochem.plotting.candidates import IsomerDisplay, RankingDisplay
from sklearn_astrochem.plotting.contributions import ContributionDisplay
from sklearn_astrochem.plotting.counterfactuals import CounterfactualDisplay
from sklearn_astrochem.plotting.samples import RatioDisplay, SampleDisplay
from sklearn_astrochem.plotting.space import ChemicalSpaceDisplay
from sklearn_astrochem.plotting.spectrum import SpectrumDisplay

__all__ = [
    "ChemicalSpaceDisplay",
    "ContributionDisplay",
    "CounterfactualDisplay",
    "CoverageDisplay",
    "IsomerDisplay",
    "PredictionDisplay",
    "RankingDisplay",
    "RatioDisplay",
    "SampleDisplay",
    "SpectrumDisplay",
]
