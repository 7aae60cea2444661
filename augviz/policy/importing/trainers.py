"""The `args.yaml` that a training run of Ultralytics or of timm leaves."""

import math
from typing import Any

import numpy as np

from augviz.errors import PolicyError
from augviz.ops.registry import Values
from augviz.policy.importing.draft import Draft, Missing, Translation
from augviz.policy.importing.sizing import size_of
from augviz.policy.importing.terms import one_of, sometimes, span
from augviz.policy.settings import IMAGENET
from augviz.policy.timm import is_timm_string, timm_step

_ULTRALYTICS = {"imgsz": 640, "hsv_h": 0.015, "hsv_s": 0.7, "hsv_v": 0.4, "translate": 0.1}
_ULTRALYTICS |= {"scale": 0.5, "fliplr": 0.5, "mosaic": 1}
_AUTOMATIC = {"randaugment": "rand_augment", "autoaugment": "auto_augment", "augmix": "aug_mix"}


class _Run:
    def __init__(self, source: str, given: Values) -> None:
        self.draft, self._given = Draft(source), given

    def __getitem__(self, key: str) -> Any:
        return self._given.get(key) or 0

    def chance(self, key: str, op: str, note: str = "", **values: Any) -> None:
        """For a key that is the chance of one op."""
        if self[key]:
            with self.draft.turn(key) as turn:
                sometimes([turn.step(op, **values)], self[key] + 0)
                turn.near(note, note)

    def remark(self, key: str, note: str) -> None:
        if self[key]:
            with self.draft.turn(key) as turn:
                turn.near(note)

    def lacks(self, key: str, why: str) -> None:
        if self[key]:
            with self.draft.turn(key):
                raise Missing(why)

    def finished(self) -> Translation:
        return self.draft.finished([step for turn in self.draft.turns for step in turn.steps])


def ultralytics(given: Values) -> Translation:
    run = _Run("Ultralytics", _ULTRALYTICS | given)
    with run.draft.turn("imgsz") as turn:
        run.draft.size = size_of(run["imgsz"])
        run.draft.rescale(std=255)
        turn.near("Every batch has this size.", run["rect"] or run["multi_scale"])
    (_classification if run["task"] == "classify" else _detection)(run)
    return run.finished()


def _classification(run: _Run) -> None:
    with run.draft.turn("scale") as turn:
        turn.step("resized_crop", area=[max(1 - run["scale"], 0.001), 1])
    run.chance("fliplr", "horizontal_flip")
    run.chance("flipud", "vertical_flip")
    with run.draft.turn("auto_augment" if run["auto_augment"] else "hsv_h, hsv_s, hsv_v") as turn:
        if name := run["auto_augment"]:
            op = _AUTOMATIC[name.lower()]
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


def _detection(run: _Run) -> None:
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
                "perspective", distortion_scale=min(run["perspective"] * np.max(run["imgsz"]), 0.65)
            )
            turn.near("The corners only move inwards.")
    if run["copy_paste"] and run["task"] not in ("detect", "pose"):
        with run.draft.turn("copy_paste") as turn:
            turn.step("copy_paste", amount=run["copy_paste"])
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


def timm(given: Values) -> Translation:
    usual = {"hflip": 0.5, "color_jitter": 0.4, "mixup_prob": 1, "mixup_switch_prob": 0.5}
    run = _Run("timm", usual | given)
    with (draft := run.draft).turn("img_size, mean, std") as turn:
        draft.size = size_of(run["input_size"][1:] if run["input_size"] else run["img_size"] or 224)
        turn.near(
            "The file leaves the size to the model. It is 224 here.",
            not (run["input_size"] or run["img_size"]),
        )
        turn.near(
            "The file leaves them to the model. They are ImageNet's here.",
            not (run["mean"] and run["std"]),
        )
        draft.rescale(*(np.multiply(run[key] or IMAGENET[key], 255) for key in ("mean", "std")))
        draft.settings |= {"num_classes": run["num_classes"]} if run["num_classes"] else {}
    if not run["no_aug"]:
        _timm_steps(run)
    _timm_mixes(run)
    run.remark("aug_repeats", "Samples are not repeated. Give that to the sampler.")
    run.lacks("aug_splits", "A policy gives every part of a batch the same steps.")
    return run.finished()


def _timm_steps(run: _Run) -> None:
    draft = run.draft
    with draft.turn("scale, ratio") as turn:
        if run["train_crop_mode"] not in (0, "rrc"):
            raise Missing("Only the train_crop_mode rrc has one.")
        turn.step("resized_crop", area=run["scale"] or None, aspect=run["ratio"] or None)
        turn.step("central_crop", side=min(run["crop_pct"] or 0.875, 1), p=0)
        turn.samples(run["train_interpolation"] or "random")
    run.chance("hflip", "horizontal_flip")
    run.chance("vflip", "vertical_flip")
    with draft.turn("aa" if run["aa"] else "color_jitter") as turn:
        if not (name := run["aa"]):
            reaches = [
                *np.broadcast_to(run["color_jitter"], max(np.size(run["color_jitter"]), 3)),
                0,
            ]
            factors = (np.clip(span(reach, 1), 0, None) for reach in reaches)
            values = dict(zip(("brightness", "contrast", "saturation"), factors, strict=False))
            turn.step("enhance", **values, hue=span(reaches[3]), p=run["color_jitter_prob"] or None)
        elif is_timm_string(name):
            try:
                turn.steps.append(timm_step(name))
            except PolicyError as error:
                raise Missing(str(error)) from None
            turn.fills(draft.levels(0).tolist())
        elif name.startswith(("original", "augmix")):
            turn.step("aug_mix" if name.startswith("augmix") else "auto_augment")
            turn.near("It has torchvision's strengths.")
        else:
            raise Missing("Only rand, original and augmix have one.")
    run.chance("grayscale_prob", "grayscale")
    run.chance("gaussian_blur_prob", "blur")
    is_plain = run["remode"] == "const" and run["recount"] in (0, 1)
    grey = round(float(np.mean(draft.levels(0))))
    run.chance(
        "reprob", "random_erasing", "" if is_plain else "It is one patch of grey.", value=grey
    )


def _timm_mixes(run: _Run) -> None:
    if not (run["mixup"] or run["cutmix"] or run["cutmix_minmax"]):
        return
    with run.draft.turn("mixup, cutmix") as turn:
        alphas = run["mixup"], 1 if run["cutmix_minmax"] else run["cutmix"]
        mixes = [
            turn.step(op, alpha=alpha)
            for op, alpha in zip(("mixup", "cutmix"), alphas, strict=True)
        ]
        switch = run["mixup_switch_prob"] if all(alphas) else float(bool(alphas[1]))
        turn.steps = sometimes(one_of(mixes, [1 - switch, switch]), run["mixup_prob"])
        turn.near("It draws for each image, and not for a batch.", run["mixup_mode"] != "elem")
        turn.near("The patch's area follows Beta(1, 1).", run["cutmix_minmax"])
    run.remark("smoothing", "Labels are not smoothed. Give that to the loss.")
    run.remark("mixup_off_epoch", "Later epochs keep mixing. Train those on a policy without it.")
