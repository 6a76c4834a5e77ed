"""Accelerate, drawing samples by their latest losses: accelerate launch train_accelerate.py"""

from typing import Any

import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.data import TensorDataset

import ringfeed


def main(cpu: bool = False) -> Any:
    accelerator = Accelerator(cpu=cpu)
    points = torch.randn(512, 8, generator=torch.Generator().manual_seed(0))
    data = TensorDataset(points, (points[:, 0] > 1).long())
    loader = ringfeed.DataLoader(data, batch_size=32, sampler=ringfeed.Weighted(floor=0.1), return_indices=True)
    model = nn.Linear(8, 2)
    model, optimizer, loader = accelerator.prepare(model, torch.optim.SGD(model.parameters(), lr=0.1), loader)

    for _ in range(loader.epoch, 3):  # After accelerator.load_state, this goes on with the next batch.
        for (inputs, labels), indices in loader:
            losses = nn.functional.cross_entropy(model(inputs), labels, reduction="none")
            optimizer.zero_grad()
            accelerator.backward(losses.mean())
            optimizer.step()
            loader.update_weights(indices, losses.detach())
        accelerator.save_state("runs/accelerate")
    return loader


if __name__ == "__main__":
    main()
