"""A data loader for PyTorch that runs as one daemon per node."""

from ringfeed._datasets import ImageFolder, Images, Named
from ringfeed._errors import ArgumentError, DaemonError, DataError, Error, RankError, UnsupportedError
from ringfeed._loader import DataLoader
from ringfeed._samplers import Weighted

__all__ = [
    "ArgumentError",
    "DaemonError",
    "DataError",
    "DataLoader",
    "Error",
    "ImageFolder",
    "Images",
    "Named",
    "RankError",
    "UnsupportedError",
    "Weighted",
]
