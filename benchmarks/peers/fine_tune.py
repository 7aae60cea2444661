"""Fine-tune a whole ResNet-18 on epochs that are already augmented, and print its accuracies.

Its arguments are the weights, a file of arrays, and the side to which images are enlarged.
"""

import sys

import numpy as np
import torch
from safetensors.torch import load_file
from torchvision import models, transforms

BATCH = 32
normalised = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def scores(model, images):
    values = normalised(images.permute(0, 3, 1, 2) / 255)
    values = torch.nn.functional.interpolate(values, int(sys.argv[3]), mode="bilinear")
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        return model(values).float()


if __name__ == "__main__":
    data = {key: torch.from_numpy(array) for key, array in np.load(sys.argv[2]).items()}
    torch.manual_seed(0)
    model = models.resnet18()
    model.load_state_dict(load_file(sys.argv[1]))
    model.fc = torch.nn.Linear(model.fc.in_features, data["labels"].shape[1])
    model = model.to(memory_format=torch.channels_last)
    batches = list(zip(data["images"].split(BATCH), data["labels"].split(BATCH), strict=True))
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=len(batches))
    for images, labels in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores(model, images), labels).backward()
        optimizer.step()
        rates.step()
    with torch.no_grad():
        for test in data["tests"]:
            named = torch.cat([scores(model.eval(), x).argmax(1) for x in test.split(100)])
            print((named == data["truth"]).float().mean().item())
