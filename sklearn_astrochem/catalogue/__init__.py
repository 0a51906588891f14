"""The molecules of astrochemistry: from labels and names to structures, and back."""

from sklearn_astrochem.catalogue.entries import load_catalogue
from sklearn_astrochem.catalogue.resolving import resolve_labels

__all__ = ["load_catalogue", "resolve_labels"]
