"""Write a policy as the closest torchvision v2 code."""

import math
from typing import Any

from augviz.interop.exporting.exporter import EITHER_DOMINATES, Exporter
from augviz.interop.exporting.portable_steps import PortableStep, Span
from augviz.interop.exporting.source_code import Call, Name, call
from augviz.ops.drawn import middle
from augviz.sizes import Size

_FILL, _SAMPLING = Name("FILL"), Name("SAMPLING")
_WARP = {"interpolation": _SAMPLING, "fill": _FILL}
_EDGES = "torchvision blends the fill into a warped picture's edge, and augviz does not."
_METHODS = {"bilinear": "BILINEAR", "nearest": "NEAREST_EXACT", "bicubic": "BICUBIC"}


class TorchvisionExporter(Exporter):
    title = "torchvision v2"
    imports = (
        "import random\nimport torch\nfrom torchvision import tv_tensors\n"
        "from torchvision.transforms import v2"
    )
    usage = "`transform` takes one PIL image or uint8 tensor."
    mix_usage = "`mix` takes a batch and its labels."

    def constants(self) -> dict[str, object]:
        fills = {Name("tv_tensors.Mask"): self.policy.mask_fill, "others": self.fill}
        sampling = self.policy.interpolation.upper()
        return {"FILL": fills, "SAMPLING": Name(f"v2.InterpolationMode.{sampling}")}

    def whole(self, steps: list[Call]) -> Call:
        floats = call("v2.ToDtype", Name("torch.float32"), scale=True)
        if ends := self.policy.output_range:
            width = ends[1] - ends[0]
            steps += [floats, call("v2.Normalize", [-ends[0] / width], [1 / width])]
        elif normalize := self.policy.normalize:
            steps += [floats, call("v2.Normalize", list(normalize.mean), list(normalize.std))]
        elif self.mixes:
            steps.append(floats.noting("Mixing needs floats, so these run from 0 to 1."))
        return self.sequence([call("v2.ToImage"), *steps])

    def sometimes(self, step: Call, p: float) -> Call:
        if step.keywords.get("p") == 1:
            return step.given(p=p)
        return call("v2.RandomApply", [step], p=p)

    def choice(self, steps: list[Call], weights: list[float]) -> Call:
        uneven = {"p": weights} if len(set(weights)) > 1 else {}
        return call("v2.RandomChoice", steps, **uneven)

    def sequence(self, steps: list[Call]) -> Call:
        return call("v2.Compose", steps)

    def repeated(self, step: Call, times: int) -> Call:
        return step if times == 1 else call("Repeat", [step], times=times)

    def mixing(self, portable: PortableStep) -> Call:
        step = self.translated(portable)
        return step.noting("torchvision draws once for a batch, and augviz for each image.")

    def identity(self) -> Call:
        return call("v2.Identity")

    def margins(self, top: int, left: int, bottom: int, right: int) -> Call:
        return call("v2.Pad", [left, top, right, bottom], fill=_FILL, **self._border)

    def centre(self, size: Size) -> Call:
        return call("v2.CenterCrop", size).noting("This pads a smaller photo with black.")

    def window(self, side: Span, aspect: Span, shape: float | None) -> Call:
        return call("Window", side=side, aspect=aspect, shape=shape)

    def by_labels(self, bare: Call, labelled: Call) -> Call:
        return call("ByLabels", [bare, labelled])

    def quarter_turns(self, turns: int) -> Call:
        return call("v2.RandomRotation", (90 * turns,) * 2, expand=True)

    def letterbox(self, canvas: Size, size: tuple[int, int] | None) -> Call:
        return self.fit(Size(*size or canvas), "pad")

    def fit(self, size: Size, way: str) -> Call:
        if way == "stretch":
            return call("v2.Resize", size)
        if way == "pad":
            return call("Letterbox", size, fill=_FILL)
        ratio = (size.width / size.height,) * 2
        window = call("v2.RandomResizedCrop", size, scale=(2, 2), ratio=ratio)
        return window.noting(
            "No crop can be this large, so torchvision takes the central crop of this shape."
        )

    def horizontal_flip(self) -> Call:
        return call("v2.RandomHorizontalFlip", p=1)

    def vertical_flip(self) -> Call:
        return call("v2.RandomVerticalFlip", p=1)

    def rotate(self, degrees: Span) -> Call:
        return call("v2.RandomRotation", degrees, **_WARP).noting(_EDGES)

    def translate(self, x: Span, y: Span) -> Call:
        if x[0] == -x[1] and y[0] == -y[1]:
            shift = call("v2.RandomAffine", 0, translate=(x[1], y[1]), **_WARP)
            return shift.noting("This shifts by whole pixels, and augviz by fractions too.")
        return call("Shift", x=x, y=y).noting(_EDGES)

    def shear(self, x: Span, y: Span, pivot: Span | None = None) -> Call:
        degrees = tuple(math.degrees(math.atan(slope)) for slope in (*x, *y))
        centre = {} if pivot is None else {"center": list(pivot)}
        return call("v2.RandomAffine", 0, shear=degrees, **centre, **_WARP).noting(
            _EDGES,
            (
                "The shear's angle is uniform here, whereas in augviz its slope is."
                if x[0] < x[1] or y[0] < y[1]
                else ""
            ),
        )

    def zoom(self, factor: Span) -> Call:
        return call("v2.RandomAffine", 0, scale=factor, **_WARP).noting(_EDGES)

    def perspective(self, distortion_scale: Span) -> Call:
        tilt = _drawn("v2.RandomPerspective", {"distortion_scale": distortion_scale}, p=1, **_WARP)
        return tilt.noting(_EDGES)

    def resized_crop(self, canvas: Size, area: Span, aspect: Any) -> Call:
        options = {"scale": area, "ratio": aspect, "interpolation": _SAMPLING}
        return call("v2.RandomResizedCrop", canvas, **options)

    def central_crop(self, canvas: Size, side: Span) -> Call:
        window = tuple(length - 2 * int((length - length * middle(side)) / 2) for length in canvas)
        steps = [call("v2.CenterCrop", window), call("v2.Resize", canvas, _SAMPLING)]
        return self.sequence(steps).noting(
            "The side is fixed at the middle of its range." if side[0] < side[1] else ""
        )

    def resize(self, size: Any, method: str, antialias: bool) -> Call:
        mode = Name(f"v2.InterpolationMode.{_METHODS.get(method, 'BILINEAR')}")
        return call("v2.Resize", size, mode, antialias=antialias or method == "area").noting(
            ("Tensors have no area filter, so this is bilinear." if method == "area" else ""),
            (
                "This cubic is sharper than augviz's."
                if method == "bicubic" and not antialias
                else ""
            ),
        )

    def random_crop(self, canvas: Size | None, size: Any, padding: int) -> Call:
        window = call("v2.RandomCrop", size or canvas, padding=padding, fill=_FILL, **self._border)
        return window if canvas else window.given(pad_if_needed=True)

    def autocontrast(self) -> Call:
        return call("v2.RandomAutocontrast", p=1)

    def equalize(self) -> Call:
        return call("v2.RandomEqualize", p=1)

    def invert(self) -> Call:
        return call("v2.RandomInvert", p=1)

    def posterize(self, bits: int) -> Call:
        return call("v2.RandomPosterize", bits, p=1)

    def solarize(self, threshold: Span) -> Call:
        levels = tuple(min(end, 255) for end in threshold)
        return _drawn("v2.RandomSolarize", {"threshold": levels}, p=1)

    def solarize_add(self, addition: Span, threshold: Span) -> Call:
        return call("SolarizeAdd", addition=addition, threshold=threshold)

    def white_balance(self, warmth: Span, tint: Span) -> Call:
        return call("WhiteBalance", warmth=warmth, tint=tint)

    def gamma(self, gamma: Span) -> Call:
        return call("Gamma", gamma)

    def brightness(self, factor: Span) -> Call:
        return call("v2.ColorJitter", brightness=factor)

    def contrast(self, factor: Span) -> Call:
        return call("v2.ColorJitter", contrast=factor)

    def saturation(self, factor: Span) -> Call:
        return call("v2.ColorJitter", saturation=factor)

    def sharpness(self, factor: Span) -> Call:
        return _drawn("v2.RandomAdjustSharpness", {"sharpness_factor": factor}, p=1)

    def hue(self, shift: Span) -> Call:
        return call("v2.ColorJitter", hue=shift)

    def grayscale(self) -> Call:
        return call("v2.RandomGrayscale", p=1)

    def color_jitter(self, brightness: Span, saturation: Span, hue: Span, contrast: Span) -> Call:
        factors = tuple(max(1 + end / 128, 0) for end in brightness)
        return call("v2.ColorJitter", factors, contrast, saturation, hue).noting(
            "augviz adds to the levels, scales HSV's saturation and clips once, in one of four "
            "orders. This scales the levels, as much at mid grey, and clips after each."
        )

    def blur(self, sigma: Span) -> Call:
        sigmas = tuple(max(end, 0.01) for end in sigma)
        return call("v2.GaussianBlur", 2 * math.ceil(3 * sigmas[1]) + 1, sigmas)

    def noise(self, sigma: Span) -> Call:
        return _drawn("v2.GaussianNoise", {"sigma": tuple(end / 255 for end in sigma)})

    def cutout(self, side: Span) -> Call:
        return call("Cutout", side, self.fill)

    def random_erasing(self, area: Span, aspect: Span, value: Span) -> Call:
        erasing = call(
            "v2.RandomErasing", p=1, scale=area, ratio=aspect, value=round(middle(value))
        )
        return erasing.noting(
            "The patch's grey is fixed at the middle of its range." if value[0] < value[1] else ""
        )

    def affine(
        self, scale: Span, degrees: Span, shear_x: Span, shear_y: Span, x: Span, y: Span
    ) -> Call:
        slants = tuple(math.degrees(math.atan(slope)) for slope in (*shear_x, *shear_y))
        reaches = tuple(max(map(abs, own)) for own in (x, y))
        turns = -degrees[1], -degrees[0]
        return call("v2.RandomAffine", turns, reaches, scale, slants, **_WARP).noting(
            _EDGES, "This shifts equally far in both directions." if sum(x) or sum(y) else ""
        )

    def scale_jitter(self, canvas: Size, scale: Span, size: Size | None = None) -> Call:
        frame = size or canvas
        return self.sequence(
            [call("v2.ScaleJitter", frame[::-1], scale), self.random_crop(None, frame, 0)]
        )

    def elastic(self, amount: Span, sigma: Span) -> Call:
        alpha = middle(amount) * middle(sigma) * 4 * math.sqrt(3 * math.pi)
        step = call("v2.ElasticTransform", _as_float(alpha), _as_float(middle(sigma)), **_WARP)
        return step.noting("The amount and sigma are fixed at the middle of their ranges.")

    def enhance(self, brightness: Span, contrast: Span, saturation: Span, hue: Span) -> Call:
        return call("v2.ColorJitter", brightness, contrast, saturation, hue)

    def channel_shuffle(self) -> Call:
        return call("v2.RandomChannelPermutation")

    def jpeg_compression(self, quality: Span) -> Call:
        return call("v2.JPEG", tuple(map(round, quality)))

    def mixup(self, alpha: float, mostly_own: bool) -> Call:
        return self._mix("v2.MixUp", alpha).noting(EITHER_DOMINATES if mostly_own else "")

    def cutmix(self, alpha: float) -> Call:
        return self._mix("v2.CutMix", alpha)

    def aug_mix(self, severity: int, mixture_width: int, chain_depth: Any, alpha: float) -> Call:
        chains = severity, mixture_width, chain_depth or -1
        return call("v2.AugMix", *chains, alpha=_as_float(alpha), **_WARP).noting(_EDGES)

    @property
    def _border(self) -> dict[str, str]:
        return {} if self.policy.border == "constant" else {"padding_mode": self.policy.border}

    def _mix(self, function: str, alpha: float) -> Call:
        classes = self.policy.num_classes
        return call(function, alpha=_as_float(alpha), num_classes=classes).noting(
            "With no number of classes, labels must be one-hot rows." if not classes else ""
        )


def _as_float(number: float) -> Name:
    """Write a number with a decimal point, since torch's Beta distribution rejects integers."""
    return Name(repr(float(number)))


def _drawn(function: str, spans: dict[str, Any], **fixed: Any) -> Call:
    """Call a transform that takes one fixed value. For a range, wrap it in the `Drawn` helper."""
    if all(low == high for low, high in spans.values()):
        return call(function, **{key: low for key, (low, _) in spans.items()}, **fixed)
    return call("Drawn", Name(function), **spans, **fixed)
