"""The readers of lower layers that have their public home here."""

from sklearn_astrochem.catalogue.entries import load_catalogue
from sklearn_astrochem.io.candidates import read_candidates
from sklearn_astrochem.io.inventory import check_inventory, read_inventory

__all__ = ["check_inventory", "load_catalogue", "read_candidates", "read_inventory"]
