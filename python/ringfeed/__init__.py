"""A data loader for PyTorch that runs as one daemon per node."""

from ringfeed._arrays import Arrays, Patches
from ringfeed._core import __version__ as __version__
from ringfeed._datasets import ImageFolder, Images, Named
from ringfeed._errors import ArgumentError, DaemonError, DataError, Error, RankError, UnsupportedError
from ringfeed._loader import DataLoader
from ringfeed._samplers import Balanced, Bucketed, Grouped, Weighted
from ringfeed._shards import Shards
from ringfeed._views import ChannelsLast, Views

__all__ = [
    "ArgumentError",
    "Arrays",
    "Balanced",
    "Bucketed",
    "ChannelsLast",
    "DaemonError",
    "DataError",
    "DataLoader",
    "Error",
    "Grouped",
    "ImageFolder",
    "Images",
    "Named",
    "Patches",
    "RankError",
    "Shards",
    "UnsupportedError",
    "Views",
    "Weighted",
]
