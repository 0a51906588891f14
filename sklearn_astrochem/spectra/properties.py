"""The table of molecular properties has its public home here."""

from sklearn_astrochem.properties.lookup import molecular_properties

__all__ = ["molecular_properties"]
