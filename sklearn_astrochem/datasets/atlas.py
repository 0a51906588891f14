"""The atlas has its public home here. It is built on the loaders, so it is imported only on first use."""

from sklearn_astrochem.atlas.store import Atlas, load_atlas

__all__ = ["Atlas", "load_atlas"]
