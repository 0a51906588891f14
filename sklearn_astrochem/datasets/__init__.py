"""Inventories: the table's schema, its reader and checks, and the published ones."""

from sklearn_astrochem.datasets.candidates import read_candidates
from sklearn_astrochem.datasets.loaders import fetch_orion_kl, load_tmc1
from sklearn_astrochem.datasets.reader import check_inventory, read_inventory
from sklearn_astrochem.datasets.synthetic import make_inventory

__all__ = ["check_inventory", "fetch_orion_kl", "load_tmc1", "make_inventory", "read_candidates", "read_inventory"]
