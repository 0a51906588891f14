from .catfile import read_cat
from .lines import line_list, partition_function
from .observation import Observation
from .presets import PRESETS
from .properties import molecular_properties

__all__ = [
    "PRESETS",
    "Observation",
    "line_list",
    "molecular_properties",
    "partition_function",
    "read_cat",
]
