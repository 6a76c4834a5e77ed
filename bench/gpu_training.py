"""The training step of the GPU benchmark: bytes in, normalised on the GPU, bfloat16 and channels-last."""

from collections.abc import Callable

import torch
import torchvision

Batch = tuple[torch.Tensor, torch.Tensor]
Step = Callable[[Batch], int]  # Gives the number of images. It does not wait for the GPU.


def training_step(model_name: str) -> Step:
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.get_model(model_name).to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, fused=True)
    mean = 255 * torch.tensor([0.485, 0.456, 0.406], device="cuda").view(3, 1, 1)
    std = 255 * torch.tensor([0.229, 0.224, 0.225], device="cuda").view(3, 1, 1)

    def step(batch: Batch) -> int:
        images, labels = batch
        inputs = (images.contiguous(memory_format=torch.channels_last) - mean) / std
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        return len(labels)

    return step
