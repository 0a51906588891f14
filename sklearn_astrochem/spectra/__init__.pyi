from .catfile import read_cat
from .downloads import download_lines
from .linelist import partition_function
from .lines import line_list
from .observation import Observation
from .properties import molecular_properties
from .receivers import PRESETS

__all__ = [
    "PRESETS",
    "Observation",
    "download_lines",
    "line_list",
    "molecular_properties",
    "partition_function",
    "read_cat",
]
