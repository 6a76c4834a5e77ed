"""For `lightning.pytorch`. Every Trainer takes this callback by itself, through an entry point."""

from lightning.pytorch import Callback

from ringfeed._lightning import Hooks


class KeepWeights(Hooks, Callback):
    """Merges ringfeed loaders' weights at each epoch's end, and restores their state from every kind of checkpoint."""
