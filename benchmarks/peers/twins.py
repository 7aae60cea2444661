"""Each op's twin in OpenCV, Pillow or Albumentations, at about the op's usual values."""

import albumentations as A
import cv2
import numpy as np
from PIL import Image, ImageOps

cv2.setNumThreads(1)
RNG, LEVELS, GREY = np.random.default_rng(0), np.arange(256), (128, 128, 128)


def _affine(matrix):
    def warp(image):
        own = np.float32(matrix(len(image)))
        return cv2.warpAffine(image, own, image.shape[1::-1], borderValue=GREY)

    return warp


def _turned(degrees, zoom):
    return _affine(lambda side: cv2.getRotationMatrix2D((side / 2, side / 2), degrees, zoom))


def _table(levels):
    return lambda image: cv2.LUT(image, np.uint8(np.clip(levels, 0, 255)))


def _grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def _crop(image):
    return cv2.resize(image[20:-25, 25:-20], image.shape[1::-1])


def _perspective(image):
    matrix = np.array([[0.9, 0.05, 8], [0.02, 0.85, 12], [2e-4, 1e-4, 1]])
    return cv2.warpPerspective(image, matrix, image.shape[1::-1], borderValue=GREY)


def _hsv(image, hue=18, saturation=1.0):
    table = np.dstack([(LEVELS + hue) % 180, np.minimum(LEVELS * saturation, 255), LEVELS])
    return cv2.cvtColor(
        cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), np.uint8(table)), cv2.COLOR_HSV2RGB
    )


def _contrast(image):
    mean = cv2.mean(image)[:3] @ np.array([0.299, 0.587, 0.114])
    return _table(mean + 1.3 * (LEVELS - mean))(image)


def _noise(image):
    grain = cv2.randn(np.empty(image.shape, np.int16), (0, 0, 0), (12, 12, 12))
    return cv2.add(image, grain, dtype=cv2.CV_8U)


def _patched(image, patch=128):
    image = image.copy()
    image[40:107, 60:127] = patch
    return image


def _theirs(transform):
    return lambda image: transform(image=image)["image"]


SHARPEN = 1.3 * np.pad([[1.0]], 1) - 0.3 * (1 + 4 * np.pad([[1.0]], 1)) / 13
TWINS = {
    "horizontal_flip": lambda image: cv2.flip(image, 1),
    "vertical_flip": lambda image: cv2.flip(image, 0),
    "rotate90": lambda image: cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE),
    "rotate": _turned(10, 1),
    "translate": _affine(lambda side: [[1, 0, 0.07 * side], [0, 1, 0.04 * side]]),
    "shear": _affine(lambda side: [[1, 0.1, -0.05 * side], [0.1, 1, -0.05 * side]]),
    "zoom": _turned(0, 1.1),
    "perspective": _perspective,
    "crop": _crop,
    "resized_crop": _crop,
    "central_crop": _crop,
    "resize": lambda image: np.asarray(
        Image.fromarray(image).resize((224, 126), Image.Resampling.BILINEAR)
    ),
    "pad": lambda image: cv2.copyMakeBorder(image, 0, 32, 0, 64, cv2.BORDER_CONSTANT, value=GREY),
    "crop_or_pad": lambda image: image[32:-32, 16:-16],
    "random_crop": lambda image: cv2.copyMakeBorder(image[5:, 9:], 0, 5, 0, 9, cv2.BORDER_CONSTANT),
    "autocontrast": lambda image: np.asarray(ImageOps.autocontrast(Image.fromarray(image))),
    "equalize": lambda image: cv2.merge([cv2.equalizeHist(plane) for plane in cv2.split(image)]),
    "invert": cv2.bitwise_not,
    "posterize": lambda image: image & 0xF0,
    "solarize": _table(np.where(LEVELS < 128, LEVELS, 255 - LEVELS)),
    "solarize_add": _table(LEVELS + 55 * (LEVELS < 128)),
    "gamma": _table(255 * (LEVELS / 255) ** 1.2),
    "brightness": lambda image: cv2.convertScaleAbs(image, alpha=1.3),
    "contrast": _contrast,
    "saturation": lambda image: cv2.addWeighted(image, 1.3, _grey(image), -0.3, 0),
    "sharpness": lambda image: cv2.filter2D(image, -1, SHARPEN),
    "hue": _hsv,
    "grayscale": _grey,
    "color_jitter": lambda image: _contrast(_hsv(cv2.convertScaleAbs(image, beta=9), 18, 1.2)),
    "blur": lambda image: cv2.GaussianBlur(image, (0, 0), RNG.uniform(0.1, 2)),
    "noise": _noise,
    "cutout": _patched,
    "random_erasing": _patched,
    "transpose": cv2.transpose,
    "affine": _turned(10, 1.05),
    "letterbox": lambda image: cv2.copyMakeBorder(
        cv2.resize(image, (160, 160), interpolation=cv2.INTER_AREA), 0, 0, 64, 64, 0
    ),
    "elastic": _theirs(A.ElasticTransform(150, 12, p=1)),
    "grid_distortion": _theirs(A.GridDistortion(p=1)),
    "lens_distortion": _theirs(A.OpticalDistortion((-0.2, 0.2), p=1)),
    "levels": _table(1.1 * LEVELS + 9),
    "clahe": _theirs(A.CLAHE(p=1)),
    "enhance": _theirs(A.ColorJitter(p=1)),
    "hsv_jitter": _hsv,
    "rgb_shift": lambda image: cv2.add(image, (9, -9, 5, 0)),
    "white_balance": lambda image: cv2.multiply(image, (1.1, 1, 0.9, 0)),
    "channel_shuffle": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2BGR),
    "motion_blur": _theirs(A.MotionBlur((3, 9), p=1)),
    "median_blur": _theirs(A.MedianBlur((3, 5), p=1)),
    "downscale": _theirs(A.Downscale((0.25, 0.5), p=1)),
    "jpeg_compression": _theirs(A.ImageCompression(quality_range=(30, 90), p=1)),
    "coarse_dropout": _theirs(A.CoarseDropout((1, 8), p=1)),
    "scale_jitter": _turned(0, 1.1),
    "iou_crop": _crop,
    "mosaic": _turned(0, 0.9),
}
MIXES = {
    "mixup": lambda own, other: cv2.addWeighted(own, 0.6, other, 0.4, 0),
    "cutmix": lambda own, other: _patched(own, other[40:107, 60:127]),
}


def twin(name, images):
    if name in MIXES:
        return lambda: np.stack([MIXES[name](own, images[n - 1]) for n, own in enumerate(images)])
    return lambda: np.stack([TWINS[name](image) for image in images])
