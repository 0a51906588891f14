"""Inventories: the table's schema, its reader and checks, and the published ones."""

from sklearn_astrochem.datasets.loaders import fetch_orion_kl, load_tmc1

__all__ = ["fetch_orion_kl", "load_tmc1"]
