"""Counterfactuals: the most similar molecules that are predicted to be more or less abundant."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
