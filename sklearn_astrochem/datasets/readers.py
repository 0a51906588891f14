"""What earlier layers define that has its public home here."""

from sklearn_astrochem.catalogue.entries import load_catalogue  # noqa: F401
from sklearn_astrochem.io.candidates import read_candidates  # noqa: F401
from sklearn_astrochem.io.inventory import check_inventory, read_inventory  # noqa: F401
from sklearn_astrochem.table.target import limits_of, values_of, with_limits  # noqa: F401
