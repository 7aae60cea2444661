"""Train a ResNet-18 in PyTorch on a dataset of classes, with mixup and validation.

python examples/classifier.py DATA [--epochs 10] [--size 224]
"""

import argparse

import torch
from torch.utils.data import DataLoader
from torchvision.models import resnet18

import augviz

STEPS = [
    {"op": "resized_crop"},
    {"op": "horizontal_flip", "p": 0.5},
    {"op": "mixup", "alpha": 0.2},
]


def main(options):
    size, device = [options.size] * 2, "cuda" if torch.cuda.is_available() else "cpu"
    policy = augviz.Policy.preset("none", steps=STEPS, size=size, normalize="imagenet")
    data = augviz.open_dataset(options.data)
    train, val = augviz.TorchDataset(data, policy, task="classification").split()
    loading = {"batch_size": options.batch_size, "num_workers": options.workers}

    model = resnet18(num_classes=len(train.class_names)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    has_full_batch = len(train) >= loading["batch_size"]
    for epoch in range(options.epochs):
        model.train()
        for images, shares in DataLoader(train, shuffle=True, drop_last=has_full_batch, **loading):
            # With mixup, a label holds each class's share of the image.
            loss = torch.nn.functional.cross_entropy(model(images.to(device)), shares.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        model.eval()
        right = 0
        with torch.no_grad():
            for images, labels in DataLoader(val, **loading):
                right += (model(images.to(device)).argmax(1).cpu() == labels).sum().item()
        print(f"epoch {epoch}: loss {loss.item():.3f}, accuracy {right / len(val):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", help="The dataset, such as a folder with a subfolder of images for each class."
    )
    for name, default in {"epochs": 10, "size": 224, "batch-size": 32, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    try:
        main(parser.parse_args())
    except (augviz.DataError, augviz.PolicyError) as error:
        parser.error(str(error))
