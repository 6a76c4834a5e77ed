"""Lightning's Trainer, drawing samples by their latest losses: torchrun --nproc-per-node 2 train_lightning.py"""

import os
from pathlib import Path
from typing import Any

import lightning
import torch
from torch import Tensor, nn
from torch.utils.data import TensorDataset

import ringfeed


class Classifier(lightning.LightningModule):
    def __init__(self, loader: ringfeed.DataLoader[Any]) -> None:
        super().__init__()
        self.layer = nn.Linear(8, 2)
        self.loader = loader

    def training_step(self, batch: Any) -> Tensor:
        (inputs, labels), indices = batch
        losses = nn.functional.cross_entropy(self.layer(inputs), labels, reduction="none")
        self.loader.update_weights(indices, losses.detach())
        return losses.mean()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.1)


def main(folder: Path) -> ringfeed.DataLoader[Any]:
    inputs = torch.randn(512, 8, generator=torch.Generator().manual_seed(0))
    data = TensorDataset(inputs, (inputs[:, 0] > 1).long())
    loader = ringfeed.DataLoader(data, batch_size=32, sampler=ringfeed.Weighted(floor=0.1), return_indices=True)
    trainer = lightning.Trainer(devices=int(os.environ.get("WORLD_SIZE", 1)), max_epochs=3, default_root_dir=folder)
    trainer.fit(Classifier(loader), loader)  # With ckpt_path, the batches and the weights go on where they were.
    return loader


if __name__ == "__main__":
    main(Path("runs"))
