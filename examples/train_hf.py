"""transformers' Trainer, drawing samples by their latest losses: torchrun --nproc-per-node 2 train_hf.py"""

from typing import Any

import torch
from torch import nn
from torch.utils.data import StackDataset
from transformers import TrainingArguments

import ringfeed
import ringfeed.hf


class Classifier(nn.Linear):
    def forward(self, points: torch.Tensor, labels: torch.Tensor) -> Any:  # type: ignore[override]
        return {"logits": super().forward(points)}


class LossDriven(ringfeed.hf.Trainer):
    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, *_: Any, **__: Any) -> Any:
        outputs = model(**inputs)
        losses = nn.functional.cross_entropy(outputs["logits"], inputs["labels"], reduction="none")
        self.update_weights(losses.detach())
        return (losses.mean(), outputs) if return_outputs else losses.mean()


def main(folder: str, **options: Any) -> LossDriven:
    points = torch.randn(512, 8, generator=torch.Generator().manual_seed(0))
    data: Any = StackDataset(points=points, labels=(points[:, 0] > 1).long())  # type: ignore[arg-type]
    arguments = TrainingArguments(folder, per_device_train_batch_size=32, learning_rate=0.1, **options)
    trainer = LossDriven(Classifier(8, 2), arguments, train_dataset=data, sampler=ringfeed.Weighted(floor=0.1))
    trainer.train()  # With resume_from_checkpoint, the batches and the weights go on where they were.
    return trainer


if __name__ == "__main__":
    main("runs")
