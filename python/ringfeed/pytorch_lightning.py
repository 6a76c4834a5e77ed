"""`ringfeed.lightning`, for users of the `pytorch_lightning` package."""

from pytorch_lightning import Callback

from ringfeed._lightning import Hooks


class KeepWeights(Hooks, Callback):
    """Merges ringfeed loaders' weights at each epoch's end, and restores their state from every kind of checkpoint."""
