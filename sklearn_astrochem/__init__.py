"""Predict the column densities of interstellar molecules, as scikit-learn components."""

import lazy_loader

__version__ = "0.3.0.dev0"

# Each name in __init__.pyi is imported on first use, so that a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
