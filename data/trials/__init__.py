"""The one reading of listeners' trials, from which every analysis starts."""

from .conditions import Conditions, read_conditions
from .data import Data
from .reading import Source, Sources, read

__all__ = ["Conditions", "Data", "Source", "Sources", "read", "read_conditions"]
