"""ringfeed's own datasets."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from torch.utils.data import Dataset

from ringfeed import _core
from ringfeed._arguments import Numbers, integers
from ringfeed._errors import ArgumentError, UnsupportedError
from ringfeed._program import PROGRAM

Path: TypeAlias = str | os.PathLike[str]
Transform: TypeAlias = Callable[[Any], Any]


def open_in_daemon(description: object, sampler: object = "sequential") -> _core.Loader:
    """A loader with which a dataset object asks about itself."""
    return _core.Loader(_core.Options(description, sampler, None, "raise", None, PROGRAM))


class Images(Dataset[tuple[Any, int]]):
    """Image files with one whole-number label each. A sample is `(image, label)`.

    Args:
        paths: JPEG, PNG, WebP or BMP files, whatever their names end in.
        labels: One per path.
        transform: torchvision's transforms, v1 or v2.
        apply_exif_orientation: Turn each image as its EXIF data says. torchvision's ImageFolder does not.
    """

    def __init__(
        self,
        paths: Iterable[Path],
        labels: Numbers,
        transform: Transform | None = None,
        *,
        apply_exif_orientation: bool = False,
    ) -> None:
        if isinstance(paths, str | bytes | os.PathLike):
            raise ArgumentError("Images: paths must be a list of files. For a folder, use ImageFolder.")
        self.paths = [os.fspath(path) for path in paths]
        self.targets = integers("Images: labels", labels).copy()
        self.transform = transform
        self.apply_exif_orientation = apply_exif_orientation
        if len(self.paths) != len(self.targets):
            raise ArgumentError(f"Images: got {len(self.paths)} paths and {len(self.targets)} labels.")

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        """One sample, read by Pillow in this process. A ringfeed.DataLoader does not call this."""
        from PIL import Image, ImageOps

        with Image.open(self.paths[index]) as file:
            image = (ImageOps.exif_transpose(file) if self.apply_exif_orientation else file).convert("RGB")
        return image if self.transform is None else self.transform(image), int(self.targets[index])


class ImageFolder(Images):
    """The images under `root`, one subfolder per class, in the order of torchvision's ImageFolder.

    The daemon scans the folder once for all ranks. It skips hidden files and folders, follows links but not their
    loops, and keeps the number of an empty class.
    """

    def __init__(self, root: Path, transform: Transform | None = None, *, apply_exif_orientation: bool = False) -> None:
        self.root = os.fspath(root)
        self.classes, paths, labels = _core.list_folder(os.fsencode(root), PROGRAM)
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        super().__init__(paths, labels, transform, apply_exif_orientation=apply_exif_orientation)

    @property
    def samples(self) -> tuple[tuple[str, int], ...]:
        """Each sample's path and label. To change them, change `paths` and `targets`."""
        return tuple(zip(self.paths, self.targets.tolist(), strict=True))


class Named(Dataset[tuple[Any, ...]]):
    """A dataset that the daemon's config file declares, with its transform."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._size: int | None = None

    def __len__(self) -> int:
        if self._size is None:
            self._size = open_in_daemon({"named": self.name}).dataset_size()
        return self._size

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        raise UnsupportedError("Only the daemon can read a Named dataset. To look at a batch, use loader.peek().")
