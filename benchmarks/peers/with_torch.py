"""torchvision v2 and kornia, with draws for each image, on a GPU if there is one."""

import torch
from workloads import ops_of

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _waiting(run):
    return lambda: (run(), DEVICE == "cuda" and torch.cuda.synchronize())


def _on_device(images):
    return torch.from_numpy(images).to(DEVICE).permute(0, 3, 1, 2)


def _mixed(batch):
    """The libraries' own mixups draw one share for a whole batch, or need labels."""
    four = torch.tensor(4.0, device=DEVICE)
    shares = torch.distributions.Beta(four, four).sample((len(batch), 1, 1, 1))
    batch = batch.float()
    return torch.lerp(batch.roll(1, 0), batch, shares)


def _torchvision(workload, side):
    from torchvision.transforms import InterpolationMode, v2

    warp, ops = {"interpolation": InterpolationMode.BILINEAR, "fill": 128}, ops_of(workload)
    geometry = [
        v2.RandomHorizontalFlip(),
        v2.RandomRotation(15, **warp),
        v2.RandomApply([v2.RandomResizedCrop(side, (0.36, 1), (1, 1), antialias=False)], 0.8),
    ]
    table = [v2.RandAugment(2, 9, **warp)]
    return v2.Compose(geometry * ("crop" in ops) + table * ("rand_augment" in ops))


def torchvision(workload, images):
    """It draws once a call, so each image is a call."""
    transform, batch = _torchvision(workload, images.shape[1]), _on_device(images)

    def run():
        done = torch.stack([transform(image) for image in batch])
        return _mixed(done).byte() if "mixup" in ops_of(workload) else done

    return _waiting(run)


def whole_photos(_, images):
    from PIL import Image
    from torchvision.transforms import v2

    transform = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()])
    pictures = [*map(Image.fromarray, images)]
    return lambda: [transform(picture) for picture in pictures]


def torchvision_on_pillow(workload, images):
    import numpy as np
    from PIL import Image

    transform, pictures = _torchvision(workload, images.shape[1]), [*map(Image.fromarray, images)]

    def run():
        done = [transform(picture) for picture in pictures]
        if "mixup" in ops_of(workload):
            done = [
                Image.blend(done[n - 1], own, np.random.beta(4, 4)) for n, own in enumerate(done)
            ]
        return np.stack(done)

    return run


def kornia(workload, images):
    """It is handed floats and returns them. Its RandAugment picks ops once for a whole batch."""
    import kornia.augmentation as K

    side, ops, batch = images.shape[1], ops_of(workload), _on_device(images).contiguous() / 255
    geometry = [
        K.RandomHorizontalFlip(),
        K.RandomRotation(15, p=1),
        K.RandomResizedCrop((side, side), (0.36, 1), (1, 1), p=0.8, cropping_mode="resample"),
    ]
    table = [K.auto.RandAugment(2, 9)]
    steps = geometry * ("crop" in ops) + table * ("rand_augment" in ops)
    transform = torch.nn.Sequential(*steps).to(DEVICE)

    @torch.no_grad()
    def run():
        done = transform(batch)
        return _mixed(done) if "mixup" in ops else done

    return _waiting(run)
