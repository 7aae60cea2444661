"""Train a Faster R-CNN in PyTorch on a dataset of boxes, with mosaic and validation.

python examples/detector.py DATA [--epochs 10] [--size 320]
"""

import argparse

import torch
from torch.utils.data import DataLoader
from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_320_fpn as faster_rcnn
from torchvision.ops import box_iou

import augviz

STEPS = [{"op": "horizontal_flip", "p": 0.5}, {"op": "mosaic", "p": 0.5}]


def count_found(found, target):
    """Count the true boxes that a confident prediction of their class overlaps by half or more."""
    overlaps = box_iou(target["boxes"], found["boxes"].cpu()) >= 0.5
    agrees = target["labels"][:, None] == found["labels"].cpu()
    return (overlaps & agrees & (found["scores"].cpu() >= 0.5)).any(1).sum().item()


def main(options):
    size, device = options.size, "cuda" if torch.cuda.is_available() else "cpu"
    # torchvision's detectors take values from 0 to 1, and normalize them themselves.
    policy = augviz.Policy.preset("none", steps=STEPS, size=[size, size], output_range=[0, 1])
    data = augviz.open_dataset(options.data)
    train, val = augviz.TorchDataset(data, policy, task="detection").split()
    loading = {"batch_size": options.batch_size, "num_workers": options.workers}

    classes = len(train.class_names)  # Class 0 is the background.
    model = faster_rcnn(num_classes=classes, weights_backbone=None, min_size=size).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    has_full_batch = len(train) >= loading["batch_size"]
    for epoch in range(options.epochs):
        model.train()
        for images, targets in DataLoader(train, shuffle=True, drop_last=has_full_batch, **loading):
            targets = [{key: own[key].to(device) for key in ("boxes", "labels")} for own in targets]
            loss = sum(model(images.to(device), targets).values())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        model.eval()
        found, total = 0, 0
        with torch.no_grad():
            for images, targets in DataLoader(val, **loading):
                found += sum(map(count_found, model(images.to(device)), targets))
                total += sum(len(target["boxes"]) for target in targets)
        print(f"epoch {epoch}: loss {loss.item():.3f}, recall {found / max(total, 1):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", help="The dataset, such as one in the COCO, YOLO or Pascal VOC layout."
    )
    for name, default in {"epochs": 10, "size": 320, "batch-size": 8, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    try:
        main(parser.parse_args())
    except (augviz.DataError, augviz.PolicyError) as error:
        parser.error(str(error))
