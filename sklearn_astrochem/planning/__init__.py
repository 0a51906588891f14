"""From a fitted model to a search: candidates, their ranking, and a plan for a proposal."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
