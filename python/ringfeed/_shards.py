"""WebDataset tars as a map-style dataset."""

import operator
import os
from collections.abc import Iterable
from typing import Any

from torch.utils.data import Dataset

from ringfeed import _core
from ringfeed._datasets import Path, Transform, open_in_daemon
from ringfeed._errors import ArgumentError


class Shards(Dataset[tuple[Any, int]]):
    """Uncompressed WebDataset tars, read by random access. A sample is `(image, label)`, with the label from `.cls`.

    The daemon indexes the tars once for all ranks.

    Args:
        pattern: A path, which may hold wildcards and braces as in `train-{000..012}.tar`, or a list of such paths.
        transform: torchvision's transforms, v1 or v2.
        apply_exif_orientation: Turn each image as its EXIF data says.
    """

    def __init__(
        self,
        pattern: Path | Iterable[Path],
        transform: Transform | None = None,
        *,
        apply_exif_orientation: bool = False,
    ) -> None:
        try:
            patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
            self._patterns = [os.fsencode(one) for one in patterns]
        except TypeError as error:
            raise ArgumentError(f"Shards: pattern must be a path, or a list of paths: {error}") from None
        self.transform = transform
        self.apply_exif_orientation = apply_exif_orientation
        self._size = self._open().dataset_size()

    def _describe(self, steps: list[dict[str, Any]]) -> dict[str, Any]:
        """What the daemon needs to read these tars and run `steps` on their images."""
        turn = bool(self.apply_exif_orientation)
        return {"shards": {"pattern": self._patterns, "transform": steps, "apply_exif_orientation": turn}}

    def _open(self, sampler: object = "sequential") -> _core.Loader:
        return open_in_daemon(self._describe([]), sampler)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> tuple[Any, int]:
        """One sample, decoded by the daemon and transformed here. A ringfeed.DataLoader does not call this."""
        from PIL import Image

        position = range(self._size)[operator.index(index)]
        images, labels = self._open({"index_list": {"indices": [position]}}).peek()
        image = Image.fromarray(images[0].transpose(1, 2, 0))
        return image if self.transform is None else self.transform(image), int(labels[0])
