"""Write a policy as the closest Albumentations code."""

import math
from typing import Any

from augviz.interop.exporting.exporter import EITHER_DOMINATES, Exporter
from augviz.interop.exporting.portable_steps import PortableStep, Span
from augviz.interop.exporting.source_code import Call, Name, call
from augviz.ops.drawn import middle
from augviz.sizes import Size

_FILLS = {"fill": Name("FILL"), "fill_mask": Name("MASK_FILL")}
_BORDER = {"border_mode": Name("BORDER")}
_BORDERS = {"constant": "CONSTANT", "reflect": "REFLECT_101", "edge": "REPLICATE"}
_SAMPLING = {"interpolation": Name("SAMPLING")}
_EDGES = "OpenCV blends the fill into a warped picture's edge, and augviz does not."
_METHODS = {"bilinear": "LINEAR", "nearest": "NEAREST_EXACT", "bicubic": "CUBIC", "area": "AREA"}
_NO_JITTER = {"brightness": (1, 1), "contrast": (1, 1), "saturation": (1, 1), "hue": (0, 0)}


class AlbumentationsExporter(Exporter):
    title = "Albumentations"
    drops_boxes = has_borders = True
    imports = "import os\nimport random\nimport albumentations as A\nimport cv2\nimport numpy as np"
    version_check = (
        'if A.__version__ != "2.0.8":  # AlbumentationsX has this name too, and other arguments\n'
        '    raise ImportError(f"This needs albumentations==2.0.8, and has {A.__version__}.")'
    )
    usage = "Call `transform(image=array)` on one uint8 image."
    mix_usage = "Call `mix(images, labels)` on a batch."

    def constants(self) -> dict[str, object]:
        is_smooth = self.policy.interpolation == "bilinear"
        return {
            "FILL": (self.fill,) * 3,
            "MASK_FILL": self.policy.mask_fill,
            "BORDER": Name(f"cv2.BORDER_{_BORDERS[self.policy.border]}"),
            "SAMPLING": Name("cv2.INTER_LINEAR" if is_smooth else "cv2.INTER_NEAREST"),
        }

    def whole(self, steps: list[Call]) -> Call:
        if ends := self.policy.output_range:
            width = ends[1] - ends[0]
            steps.append(_step("A.Normalize", mean=-ends[0] / width, std=1 / width))
        elif normalize := self.policy.normalize:
            mean, std = (v[0] if len(v) == 1 else v for v in (normalize.mean, normalize.std))
            steps.append(_step("A.Normalize", mean=mean, std=std))
        if not self.moves_labels:
            return call("Compose", steps)
        share = self.policy.min_visibility
        return call(
            "Compose",
            steps,
            bbox_params=call("A.BboxParams", "pascal_voc", min_visibility=share),
            keypoint_params=call("A.KeypointParams", "xy", remove_invisible=False),
        ).noting(
            "Boxes are rows of left, top, right, bottom and class. Each rotation enlarges them."
        )

    def sometimes(self, step: Call, p: float) -> Call:
        return step.given(p=p * step.keywords["p"])

    def choice(self, steps: list[Call], weights: list[float]) -> Call:
        # Within OneOf, p is a weight, so a step with a chance of its own needs a wrapper.
        certain = [s if s.keywords["p"] == 1 else self.sequence([s]) for s in steps]
        weighted = [s.given(p=w / max(weights)) for s, w in zip(certain, weights, strict=True)]
        return _step("A.OneOf", weighted)

    def sequence(self, steps: list[Call]) -> Call:
        return _step("A.Sequential", steps)

    def repeated(self, step: Call, times: int) -> Call:
        return _step("A.SomeOf", [step], n=times, replace=True)

    def mixing(self, portable: PortableStep) -> Call:
        inner = [self.mixing(each) for each in portable.inner]
        if portable.op in ("mixup", "cutmix"):
            function = {"mixup": "MixUp", "cutmix": "CutMix"}[portable.op]
            return call(function, alpha=portable.values["alpha"], p=portable.p).noting(
                EITHER_DOMINATES if portable.values.get("mostly_own") else "",
                "Albumentations has no mixes, so this is NumPy. Labels must be one-hot rows.",
            )
        if portable.op == "choice":
            either = call("OneMix", inner, weights=portable.values["weights"], p=portable.p)
            return either.noting("This chooses once for a batch, and augviz for each image.")
        return call("Mixes", inner)

    def identity(self) -> Call:
        return _step("A.NoOp")

    def margins(self, top: int, left: int, bottom: int, right: int) -> Call:
        return _step(
            "A.CropAndPad", px=(top, right, bottom, left), keep_size=False, **_FILLS, **_BORDER
        )

    def centre(self, size: Size) -> Call:
        return _step("A.CenterCrop", *size, pad_if_needed=True, **_FILLS, **_BORDER)

    def window(self, side: Span, aspect: Span, shape: float | None) -> Call:
        return _step("Window", side=side, aspect=aspect, shape=shape)

    def by_labels(self, bare: Call, labelled: Call) -> Call:
        return _step("ByLabels", [bare, labelled])

    def quarter_turns(self, turns: int) -> Call:
        flips = [self.horizontal_flip()] * (turns > 1) + [self.vertical_flip()] * (turns < 3)
        return self.sequence([_step("A.Transpose")] * (turns % 2) + flips)

    def letterbox(self, canvas: Size, size: tuple[int, int] | None) -> Call:
        """Pad with the policy's `border`, which applies to this step but not to `fit`."""
        return self.fit(Size(*size or canvas), "pad", has_border=True)

    def fit(self, size: Size, way: str, has_border: bool = False) -> Call:
        border, shrinking = _BORDER if has_border else {}, {"area_for_downscale": "image"}
        if way == "stretch":
            step = _step("A.Resize", *size, **shrinking)
        elif way == "pad":
            scale = _step("A.LongestMaxSize", max_size_hw=size, **shrinking)
            step = self.sequence([scale, _step("A.PadIfNeeded", *size, **_FILLS, **border)])
        else:
            scale = _step("A.SmallestMaxSize", max_size_hw=size, **shrinking)
            step = self.sequence([scale, _step("A.CenterCrop", *size)])
        return step.noting("This shrinks with an area filter, and augviz with a bilinear one.")

    def horizontal_flip(self) -> Call:
        return _step("A.HorizontalFlip")

    def vertical_flip(self) -> Call:
        return _step("A.VerticalFlip")

    def rotate(self, degrees: Span) -> Call:
        return _warp("A.Rotate", degrees)

    def translate(self, x: Span, y: Span) -> Call:
        return _warp("A.Affine", translate_percent={"x": x, "y": y}).noting(
            "This shifts by whole pixels, and augviz by fractions too."
        )

    def shear(self, x: Span, y: Span, pivot: Span | None = None) -> Call:
        across, down = (tuple(math.degrees(math.atan(slope)) for slope in axis) for axis in (x, y))
        return _warp("A.Affine", shear={"x": across, "y": down}).noting(
            (
                "This shears about the centre, whereas the policy shears about the top left."
                if pivot is not None
                else ""
            ),
            (
                "The shear's angle is uniform here, whereas in augviz its slope is."
                if x[0] < x[1] or y[0] < y[1]
                else ""
            ),
        )

    def zoom(self, factor: Span) -> Call:
        return _warp("A.Affine", scale=factor, keep_ratio=True)

    def perspective(self, distortion_scale: Span) -> Call:
        spreads = tuple(end / 4 for end in distortion_scale)
        return _warp("A.Perspective", spreads, fit_output=True).noting(
            "The corners move by a normal draw here, and the picture is enlarged to the frame."
        )

    def resized_crop(self, canvas: Size, area: Span, aspect: Any, shrinks: bool = False) -> Call:
        step = _step("A.RandomResizedCrop", canvas, scale=area, ratio=aspect, **_SAMPLING)
        if shrinks:
            step = step.given(area_for_downscale="image").noting(
                "An area filter does the shrinking."
            )
        return step

    def central_crop(self, canvas: Size, side: Span) -> Call:
        window = (length - 2 * int((length - length * middle(side)) / 2) for length in canvas)
        steps = [_step("A.CenterCrop", *window), _step("A.Resize", *canvas, **_SAMPLING)]
        return self.sequence(steps).noting(
            "The side is fixed at the middle of its range." if side[0] < side[1] else ""
        )

    def resize(self, size: Any, method: str, antialias: bool) -> Call:
        step = _step("A.Resize", *size, interpolation=Name(f"cv2.INTER_{_METHODS[method]}"))
        if antialias and method in ("bilinear", "bicubic"):
            step = step.given(area_for_downscale="image").noting(
                "An area filter does the shrinking."
            )
        return step.noting(
            "OpenCV's cubic is sharper than augviz's." if method == "bicubic" else ""
        )

    def random_crop(self, canvas: Any, size: Any, padding: int) -> Call:
        window = _step("A.RandomCrop", *size or canvas)
        window = window if canvas else window.given(pad_if_needed=True, **_FILLS, **_BORDER)
        return self.sequence([self.margins(*[padding] * 4), window]) if padding else window

    def autocontrast(self) -> Call:
        return _step("A.AutoContrast", method="pil")

    def equalize(self) -> Call:
        return _step("A.Equalize", mode="pil").noting("This is a few levels off Pillow and augviz.")

    def invert(self) -> Call:
        return _step("A.InvertImg")

    def posterize(self, bits: int) -> Call:
        return _step("A.Posterize", bits)

    def solarize(self, threshold: Span) -> Call:
        # Subtract half a level, so that rounding cannot exclude the threshold level itself.
        return _step("A.Solarize", tuple(min(max(end - 0.5, 0) / 255, 1) for end in threshold))

    def solarize_add(self, addition: Span, threshold: Span) -> Call:
        return _step("SolarizeAdd", addition=addition, threshold=threshold)

    def gamma(self, gamma: Span) -> Call:
        return _step("A.RandomGamma", tuple(100 * end for end in gamma))

    def brightness(self, factor: Span) -> Call:
        return _jitter(brightness=factor)

    def contrast(self, factor: Span) -> Call:
        return _jitter(contrast=factor)

    def saturation(self, factor: Span) -> Call:
        return _jitter(saturation=factor)

    def sharpness(self, factor: Span) -> Call:
        return _step("Sharpness", factor)

    def hue(self, shift: Span) -> Call:
        return _jitter(hue=shift).noting("OpenCV keeps a hue in steps of 2°.")

    def grayscale(self) -> Call:
        return _step("A.ToGray")

    def color_jitter(self, brightness: Span, saturation: Span, hue: Span, contrast: Span) -> Call:
        lift = _step("A.RandomBrightnessContrast", tuple(end / 255 for end in brightness), (0, 0))
        return self.sequence(
            [lift, _jitter(contrast=contrast, saturation=saturation, hue=hue)]
        ).noting(
            "augviz scales HSV's saturation and clips once, in one of four orders. This blends "
            "with grey and clips after each, with brightness first."
        )

    def blur(self, sigma: Span) -> Call:
        sigmas = tuple(max(end, 0.01) for end in sigma)
        return _step("A.GaussianBlur", (2 * math.ceil(3 * sigmas[1]) + 1,) * 2, sigmas)

    def noise(self, sigma: Span) -> Call:
        return _step("A.GaussNoise", tuple(end / 255 for end in sigma))

    def cutout(self, side: Span) -> Call:
        return _step("Cutout", side, self.fill)

    def random_erasing(self, area: Span, aspect: Span, value: Span) -> Call:
        return _step("Erasing", area=area, aspect=aspect, value=value)

    def transpose(self) -> Call:
        """Rotate and flip, since A.Transpose would swap the sides of a non-square image."""
        return self.sequence([self.rotate((90, 90)), self.vertical_flip()])

    def affine(
        self, scale: Span, degrees: Span, shear_x: Span, shear_y: Span, x: Span, y: Span
    ) -> Call:
        slants = self.shear(shear_x, shear_y)
        return slants.given(
            scale=scale, keep_ratio=True, rotate=degrees, translate_percent={"x": x, "y": y}
        )

    def elastic(self, amount: Span, sigma: Span) -> Call:
        alpha = middle(amount) * middle(sigma) * 2 * math.sqrt(3 * math.pi)
        step = _warp("A.ElasticTransform", alpha, middle(sigma), noise_distribution="uniform")
        return step.noting("The amount and sigma are fixed at the middle of their ranges.")

    def grid_distortion(self, amount: Span, cells: int) -> Call:
        return _warp("A.GridDistortion", cells, (-middle(amount), middle(amount)))

    def lens_distortion(self, k: Span) -> Call:
        return _warp("A.OpticalDistortion", k)

    def levels(self, gain: Span, offset: Span) -> Call:
        limits = tuple(end / 255 for end in offset), tuple(end - 1 for end in gain)
        return _step("A.RandomBrightnessContrast", *limits)

    def clahe(self, clip_limit: Span, grid: int) -> Call:
        return _step("A.CLAHE", clip_limit, (grid, grid))

    def enhance(self, brightness: Span, contrast: Span, saturation: Span, hue: Span) -> Call:
        return _jitter(brightness=brightness, contrast=contrast, saturation=saturation, hue=hue)

    def rgb_shift(self, red: Span, green: Span, blue: Span) -> Call:
        return _step("A.RGBShift", red, green, blue)

    def white_balance(self, warmth: Span, tint: Span) -> Call:
        return _step("WhiteBalance", warmth=warmth, tint=tint)

    def channel_shuffle(self) -> Call:
        return _step("A.ChannelShuffle")

    def motion_blur(self, length: Span, degrees: Span) -> Call:
        sides = tuple(max(int(end) // 2 * 2 + 1, 3) for end in length)
        angles = (
            (0, 360)
            if degrees[1] - degrees[0] >= 180
            else tuple(sorted(-end % 360 for end in degrees))
        )
        return _step(
            "A.MotionBlur", sides, allow_shifted=False, angle_range=angles, direction_range=(0, 0)
        )

    def median_blur(self, radius: Span) -> Call:
        return _step("A.MedianBlur", tuple(max(2 * round(end) + 1, 3) for end in radius))

    def downscale(self, scale: Span, method: str) -> Call:
        way = Name("cv2.INTER_NEAREST" if method == "nearest" else "cv2.INTER_LINEAR")
        return _step("A.Downscale", scale, {"upscale": way, "downscale": way})

    def jpeg_compression(self, quality: Span) -> Call:
        return _step("A.ImageCompression", quality_range=tuple(map(round, quality))).noting(
            "This takes the channels as BGR, so colours suffer a little differently."
        )

    def coarse_dropout(self, holes: Span, height: Span, width: Span, value: Span) -> Call:
        return _step("Holes", tuple(map(round, holes)), height=height, width=width, value=value)


def _step(function: str, /, *arguments: Any, **keywords: Any) -> Call:
    """Make a call with p=1, since most Albumentations transforms default to p=0.5."""
    return call(function, *arguments, **keywords, p=1)


def _warp(function: str, /, *arguments: Any, **keywords: Any) -> Call:
    return _step(function, *arguments, **keywords, **_SAMPLING, **_FILLS, **_BORDER).noting(_EDGES)


def _jitter(**spans: Span) -> Call:
    return _step("A.ColorJitter", **_NO_JITTER | spans)
