"""Translate Ultralytics settings into a policy. `exporting.py` goes the other way."""

import math
from typing import NamedTuple

import numpy as np

from augviz.interop.importing.draft import Translation
from augviz.interop.importing.settings_reader import SettingsReader
from augviz.interop.importing.shared_rules import one_of, span
from augviz.interop.importing.sizing import size_of
from augviz.ops.registry import Values


class Setting(NamedTuple):
    """The default of one Ultralytics setting, with the top, step and help of its slider."""

    default: float
    most: float
    step: float
    help: str


SETTINGS = {
    "mosaic": Setting(1, 1, 0.01, "The chance of joining four images."),
    "scale": Setting(0.5, 0.95, 0.01, "The largest zoom, in or out."),
    "degrees": Setting(0, 180, 0.5, "The largest rotation, in degrees."),
    "hsv_h": Setting(0.015, 0.5, 0.005, "The largest shift of hue, as a share of the circle."),
    "hsv_s": Setting(0.7, 1, 0.01, "The largest change of saturation, as a share."),
    "hsv_v": Setting(0.4, 1, 0.01, "The largest change of brightness, as a share."),
    "translate": Setting(0.1, 1, 0.01, "The largest shift, as a share of the side."),
    "shear": Setting(0, 45, 0.5, "The largest shear, in degrees."),
    "perspective": Setting(0, 0.001, 0.00001, "The strength of a change of perspective."),
    "fliplr": Setting(0.5, 1, 0.01, "The chance of a horizontal flip."),
    "flipud": Setting(0, 1, 0.01, "The chance of turning the picture upside down."),
    "mixup": Setting(0, 1, 0.01, "The chance that two images are blended."),
    "cutmix": Setting(0, 1, 0.01, "The chance that a patch of another image is laid over it."),
    "copy_paste": Setting(0, 1, 0.01, "The share of objects that are pasted in."),
    "bgr": Setting(0, 1, 0.01, "The chance that the channels change their order."),
    "erasing": Setting(0, 1, 0.01, "The chance that a patch is erased, in classification."),
}
_DEFAULTS = {"imgsz": 640} | {name: each.default for name, each in SETTINGS.items()}
AUTOMATIC = {"randaugment": "rand_augment", "autoaugment": "auto_augment", "augmix": "aug_mix"}
_MOST_DISTORTION = 0.65


def to_policy(given: Values) -> Translation:
    unmixed = dict.fromkeys(("mosaic", "mixup", "cutmix"), 0) if given.get("rect") else {}
    reader = SettingsReader("Ultralytics", _DEFAULTS | given | unmixed)
    with reader.draft.fragment("imgsz") as fragment:
        reader.draft.size = size_of(reader["imgsz"])
        reader.draft.rescale(std=255)
        fragment.differs(
            "The policy gives every batch this size.", reader["rect"] or reader["multi_scale"]
        )
    (_classification if reader["task"] == "classify" else _detection)(reader)
    return reader.finished()


def _classification(reader: SettingsReader) -> None:
    with reader.draft.fragment("scale") as fragment:
        area = reader["scale"] if isinstance(reader["scale"], list) else [1 - reader["scale"], 1]
        fragment.step("resized_crop", area=np.clip(area, 0.001, 1))
    reader.chance("fliplr", "horizontal_flip")
    reader.chance("flipud", "vertical_flip")
    with reader.draft.fragment(
        "auto_augment" if reader["auto_augment"] else "hsv_h, hsv_s, hsv_v"
    ) as fragment:
        if name := reader["auto_augment"]:
            op = AUTOMATIC[name.lower()]
            fragment.step(op, table="torchvision" if op == "rand_augment" else None)
            fragment.set_fill(0)
        else:
            light, colour = (np.clip(span(reader[key], 1), 0, None) for key in ("hsv_v", "hsv_s"))
            fragment.step(
                "enhance",
                brightness=light,
                contrast=light,
                saturation=colour,
                hue=span(reader["hsv_h"]),
            )
    reader.chance("erasing", "random_erasing")


def _detection(reader: SettingsReader) -> None:
    reader.draft.settings |= {"fit": "pad", "fill": 114, "min_visibility": 0.1}
    with reader.draft.fragment("mosaic, scale, translate") as fragment:
        scale, shift = np.clip(span(reader["scale"], 1), 0.05, None), span(reader["translate"])
        # Give the point where the four images meet the variance that Ultralytics' random centre,
        # scale and shift give it.
        reach = min(
            math.hypot(math.sqrt(np.mean(scale) ** 2 + np.ptp(scale) ** 2 / 12) / 2, shift[1]), 0.5
        )
        mosaic = fragment.step("mosaic", x=span(reach, 0.5), y=span(reach, 0.5), scale=scale)
        alone = fragment.step("affine", scale=scale, x=shift, y=shift)
        fragment.steps = one_of([mosaic, alone], [reader["mosaic"], 1 - reader["mosaic"]])
        if reader["mosaic"] == 1 and reader["translate"] != SETTINGS["translate"].default:
            fragment.steps.append(
                alone | {"id": "translate", "enabled": False}
            )  # kept for a later export
        fragment.differs(
            "The policy draws the point where the four images meet uniformly, with nearly the "
            "same spread.",
            reader["mosaic"],
        )
    if reader["degrees"] or reader["shear"]:
        with reader.draft.fragment("degrees, shear") as fragment:
            slope = span(math.tan(math.radians(reader["shear"])))
            fragment.step("affine", degrees=span(reader["degrees"]), shear_x=slope, shear_y=slope)
            fragment.differs(
                "In the policy the corners show the fill, and not more of the mosaic.",
                reader["mosaic"],
            )
    if reader["perspective"]:
        with reader.draft.fragment("perspective") as fragment:
            fragment.step(
                "perspective",
                distortion_scale=min(
                    reader["perspective"] * np.max(reader["imgsz"]), _MOST_DISTORTION
                ),
            )
            fragment.differs("The policy only moves the corners inwards.")
    if reader["copy_paste"]:
        with reader.draft.fragment("copy_paste") as fragment:
            step = fragment.step("copy_paste", amount=reader["copy_paste"])
            if reader["task"] in ("detect", "pose"):  # these tasks ignore copy_paste
                step["enabled"] = False
            else:
                fragment.differs(
                    "The policy pastes objects from another image.",
                    reader["copy_paste_mode"] != "mixup",
                )
    reader.chance("mixup", "mixup", alpha=32)
    reader.chance("cutmix", "cutmix", "Its patch may cover objects, whose boxes are then cut.")
    with reader.draft.fragment("hsv_h, hsv_s, hsv_v") as fragment:
        saturation, value = (np.clip(span(reader[key], 1), 0, None) for key in ("hsv_s", "hsv_v"))
        fragment.step(
            "hsv_jitter",
            hue=np.clip(span(reader["hsv_h"]), -0.5, 0.5),
            saturation=saturation,
            value=value,
        )
    reader.chance("flipud", "vertical_flip")
    reader.chance("fliplr", "horizontal_flip")
    reader.chance(
        "bgr",
        "channel_shuffle",
        "The policy puts the channels in a random order, and not only in BGR.",
    )
    reader.remark(
        "close_mosaic", "The last epochs keep their mosaic. Train those on a policy without it."
    )
    if not reader["augmentations"]:
        reader.remark(
            "task",
            "Ultralytics adds a rare blur, greyscale and CLAHE if Albumentations is "
            "installed. The policy leaves them out.",
        )
    reader.refuse("augmentations", "These are Albumentations transforms. Import them separately.")
