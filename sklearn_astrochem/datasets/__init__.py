"""The published and synthetic inventories, and the readers for your own."""

from sklearn_astrochem.catalogue import load_catalogue
from sklearn_astrochem.datasets.atlas import Atlas, load_atlas
from sklearn_astrochem.datasets.loaders import fetch_orion_kl, load_tmc1
from sklearn_astrochem.datasets.synthetic import make_inventory
from sklearn_astrochem.io.candidates import read_candidates
from sklearn_astrochem.io.inventory import check_inventory, read_inventory

__all__ = [
    "Atlas",
    "check_inventory",
    "fetch_orion_kl",
    "load_atlas",
    "load_catalogue",
    "load_tmc1",
    "make_inventory",
    "read_candidates",
    "read_inventory",
]
