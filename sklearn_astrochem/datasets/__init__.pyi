from .atlas import Atlas, load_atlas
from .loaders import fetch_orion_kl, load_tmc1
from .readers import check_inventory, limits_of, load_catalogue, read_candidates, read_inventory, values_of, with_limits
from .synthetic import make_inventory

__all__ = [
    "Atlas",
    "check_inventory",
    "fetch_orion_kl",
    "limits_of",
    "load_atlas",
    "load_catalogue",
    "load_tmc1",
    "make_inventory",
    "read_candidates",
    "read_inventory",
    "values_of",
    "with_limits",
]
