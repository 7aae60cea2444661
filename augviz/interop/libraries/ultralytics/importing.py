"""The settings of Ultralytics as a policy. `exporting.py` goes the other way."""

import math
from typing import NamedTuple

import numpy as np

from augviz.interop.importing.draft import Translation
from augviz.interop.importing.shared_rules import one_of, span
from augviz.interop.importing.sizing import size_of
from augviz.interop.libraries.timm.importing import Run
from augviz.ops.registry import Values


class Setting(NamedTuple):
    default: float
    most: float
    step: float
    help: str


SETTINGS = {
    "mosaic": Setting(1, 1, 0.01, "The chance of joining four images."),
    "scale": Setting(0.5, 0.95, 0.01, "The largest zoom, in or out."),
    "degrees": Setting(0, 180, 0.5, "The largest turn."),
    "hsv_h": Setting(0.015, 0.5, 0.005, "The largest shift of hue, as a share of the circle."),
    "hsv_s": Setting(0.7, 1, 0.01, "The largest change of saturation, as a share."),
    "hsv_v": Setting(0.4, 1, 0.01, "The largest change of brightness, as a share."),
    "translate": Setting(0.1, 1, 0.01, "The largest shift, as a share of the side."),
    "shear": Setting(0, 45, 0.5, "The largest slant, in degrees."),
    "perspective": Setting(0, 0.001, 0.00001, "The strength of a change of perspective."),
    "fliplr": Setting(0.5, 1, 0.01, "The chance of a mirror."),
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
    run = Run("Ultralytics", _DEFAULTS | given | unmixed)
    with run.draft.turn("imgsz") as turn:
        run.draft.size = size_of(run["imgsz"])
        run.draft.rescale(std=255)
        turn.near("Every batch has this size.", run["rect"] or run["multi_scale"])
    (_classification if run["task"] == "classify" else _detection)(run)
    return run.finished()


def _classification(run: Run) -> None:
    with run.draft.turn("scale") as turn:
        area = run["scale"] if isinstance(run["scale"], list) else [1 - run["scale"], 1]
        turn.step("resized_crop", area=np.clip(area, 0.001, 1))
    run.chance("fliplr", "horizontal_flip")
    run.chance("flipud", "vertical_flip")
    with run.draft.turn("auto_augment" if run["auto_augment"] else "hsv_h, hsv_s, hsv_v") as turn:
        if name := run["auto_augment"]:
            op = AUTOMATIC[name.lower()]
            turn.step(op, table="torchvision" if op == "rand_augment" else None)
            turn.fills(0)
        else:
            light, colour = (np.clip(span(run[key], 1), 0, None) for key in ("hsv_v", "hsv_s"))
            turn.step(
                "enhance",
                brightness=light,
                contrast=light,
                saturation=colour,
                hue=span(run["hsv_h"]),
            )
    run.chance("erasing", "random_erasing")


def _detection(run: Run) -> None:
    run.draft.settings |= {"fit": "pad", "fill": 114, "min_visibility": 0.1}
    with run.draft.turn("mosaic, scale, translate") as turn:
        scale, shift = np.clip(span(run["scale"], 1), 0.05, None), span(run["translate"])
        # Where the four meet, with the variance that its own centre, scale and shift give that.
        reach = min(
            math.hypot(math.sqrt(np.mean(scale) ** 2 + np.ptp(scale) ** 2 / 12) / 2, shift[1]), 0.5
        )
        mosaic = turn.step("mosaic", x=span(reach, 0.5), y=span(reach, 0.5), scale=scale)
        alone = turn.step("affine", scale=scale, x=shift, y=shift)
        turn.steps = one_of([mosaic, alone], [run["mosaic"], 1 - run["mosaic"]])
        if run["mosaic"] == 1 and run["translate"] != SETTINGS["translate"].default:
            turn.steps.append(alone | {"id": "translate", "enabled": False})  # so that it is kept
        turn.near(
            "The point where the four meet is uniform, and nearly as widely spread.", run["mosaic"]
        )
    if run["degrees"] or run["shear"]:
        with run.draft.turn("degrees, shear") as turn:
            slope = span(math.tan(math.radians(run["shear"])))
            turn.step("affine", degrees=span(run["degrees"]), shear_x=slope, shear_y=slope)
            turn.near("The corners show fill, and not more of the mosaic.", run["mosaic"])
    if run["perspective"]:
        with run.draft.turn("perspective") as turn:
            turn.step(
                "perspective",
                distortion_scale=min(run["perspective"] * np.max(run["imgsz"]), _MOST_DISTORTION),
            )
            turn.near("The corners only move inwards.")
    if run["copy_paste"]:
        with run.draft.turn("copy_paste") as turn:
            step = turn.step("copy_paste", amount=run["copy_paste"])
            if run["task"] in ("detect", "pose"):  # which ignore it
                step["enabled"] = False
            else:
                turn.near("The objects come from another image.", run["copy_paste_mode"] != "mixup")
    run.chance("mixup", "mixup", alpha=32)
    run.chance("cutmix", "cutmix", "Its patch may cover objects, whose boxes are then cut.")
    with run.draft.turn("hsv_h, hsv_s, hsv_v") as turn:
        saturation, value = (np.clip(span(run[key], 1), 0, None) for key in ("hsv_s", "hsv_v"))
        turn.step(
            "hsv_jitter",
            hue=np.clip(span(run["hsv_h"]), -0.5, 0.5),
            saturation=saturation,
            value=value,
        )
    run.chance("flipud", "vertical_flip")
    run.chance("fliplr", "horizontal_flip")
    run.chance("bgr", "channel_shuffle", "It takes any order of the channels.")
    run.remark(
        "close_mosaic", "The last epochs keep their mosaic. Train those on a policy without it."
    )
    if not run["augmentations"]:
        run.remark(
            "task", "Its rare blur, grey and CLAHE, if Albumentations is there, are left out."
        )
    run.lacks("augmentations", "They are Albumentations' transforms. Import those by themselves.")
