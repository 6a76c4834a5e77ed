"""Fabric, drawing samples by their latest losses: torchrun --nproc-per-node 2 train_fabric.py"""

import os
from typing import Any

import lightning
import torch
from torch import nn
from torch.utils.data import TensorDataset

import ringfeed


def main() -> Any:
    fabric = lightning.Fabric(devices=int(os.environ.get("WORLD_SIZE", 1)))
    fabric.launch()
    points = torch.randn(512, 8, generator=torch.Generator().manual_seed(0))
    data = TensorDataset(points, (points[:, 0] > 1).long())
    layer = nn.Linear(8, 2)
    model, optimizer = fabric.setup(layer, torch.optim.SGD(layer.parameters(), lr=0.1))
    loader: Any = fabric.setup_dataloaders(
        ringfeed.DataLoader(data, batch_size=32, sampler=ringfeed.Weighted(floor=0.1), return_indices=True)
    )

    for _ in range(3):
        for (inputs, labels), indices in loader:
            losses = nn.functional.cross_entropy(model(inputs), labels, reduction="none")
            optimizer.zero_grad()
            fabric.backward(losses.mean())
            optimizer.step()
            loader.update_weights(indices, losses.detach())
        fabric.save("runs/fabric.ckpt", {"model": model, "optimizer": optimizer, "loader": loader})
    return loader


if __name__ == "__main__":
    main()
