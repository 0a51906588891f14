"""Samples of many sources: the table of sources by molecules with its gaps filled, and ratios across it."""

from sklearn_astrochem.samples.filling import fill_gaps
from sklearn_astrochem.samples.sample import Sample

__all__ = ["Sample", "fill_gaps"]
