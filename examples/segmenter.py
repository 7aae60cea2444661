"""Train an LR-ASPP in PyTorch on a dataset of masks, with validation.

python examples/segmenter.py DATA [--epochs 10] [--size 256]
"""

import argparse

import torch
from torch.utils.data import DataLoader
from torchvision.models.segmentation import lraspp_mobilenet_v3_large as lraspp

import augviz

STEPS = [
    {"op": "horizontal_flip", "p": 0.5},
    {"op": "rotate", "degrees": [-10, 10]},
    {"op": "color_jitter"},
]
UNLABELLED = 255


def main(options):
    size, device = [options.size] * 2, "cuda" if torch.cuda.is_available() else "cpu"
    # Padding and rotated-in corners are unlabelled, so neither the loss nor the score counts them.
    settings = {"size": size, "normalize": "imagenet", "mask_fill": UNLABELLED}
    policy = augviz.Policy.preset("none", steps=STEPS, **settings)
    data = augviz.open_dataset(options.data)
    train, val = augviz.TorchDataset(data, policy, task="segmentation").split()
    loading = {"batch_size": options.batch_size, "num_workers": options.workers}

    classes = len(train.class_names)
    model = lraspp(num_classes=classes, weights_backbone=None).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    has_full_batch = len(train) >= loading["batch_size"]
    for epoch in range(options.epochs):
        model.train()
        for images, masks in DataLoader(train, shuffle=True, drop_last=has_full_batch, **loading):
            scores, masks = model(images.to(device))["out"], masks.to(device)
            loss = torch.nn.functional.cross_entropy(scores, masks, ignore_index=UNLABELLED)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        model.eval()
        confusion = torch.zeros(classes, classes)
        with torch.no_grad():
            for images, masks in DataLoader(val, **loading):
                found = model(images.to(device))["out"].argmax(1).cpu()
                pairs = (masks * classes + found)[masks != UNLABELLED]
                confusion += pairs.bincount(minlength=classes**2).view(classes, classes)
        both = confusion.diag()
        iou = (both / (confusion.sum(0) + confusion.sum(1) - both)).nanmean()
        print(f"epoch {epoch}: loss {loss.item():.3f}, mean IoU {iou:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", help="The dataset, such as a folder with images/ and masks/, or a COCO dataset."
    )
    for name, default in {"epochs": 10, "size": 256, "batch-size": 8, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    try:
        main(parser.parse_args())
    except (augviz.DataError, augviz.PolicyError) as error:
        parser.error(str(error))
