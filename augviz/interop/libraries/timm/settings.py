"""Translate the `args.yaml` that timm's training script saves into a policy."""

import numpy as np

from augviz.errors import PolicyError
from augviz.interop.importing.draft import Translation, Untranslatable
from augviz.interop.importing.settings_reader import SettingsReader
from augviz.interop.importing.shared_rules import one_of, sometimes, span
from augviz.interop.importing.sizing import size_of
from augviz.ops.registry import Values
from augviz.policy.settings import IMAGENET
from augviz.policy.timm import is_timm_string, timm_step


def to_policy(given: Values) -> Translation:
    usual = {"hflip": 0.5, "color_jitter": 0.4, "mixup_prob": 1, "mixup_switch_prob": 0.5}
    reader = SettingsReader("timm", usual | given)
    with (draft := reader.draft).fragment("img_size, mean, std") as fragment:
        draft.size = size_of(
            reader["input_size"][1:] if reader["input_size"] else reader["img_size"] or 224
        )
        fragment.differs(
            "The file leaves the size to the model, so the policy uses 224.",
            not (reader["input_size"] or reader["img_size"]),
        )
        fragment.differs(
            "The file leaves the mean and std to the model, so the policy uses ImageNet's.",
            not (reader["mean"] and reader["std"]),
        )
        draft.rescale(*(np.multiply(reader[key] or IMAGENET[key], 255) for key in ("mean", "std")))
        draft.settings |= {"num_classes": reader["num_classes"]} if reader["num_classes"] else {}
    if not reader["no_aug"]:
        _image_steps(reader)
    _mixes(reader)
    reader.remark("aug_repeats", "The policy does not repeat samples. Do that in your sampler.")
    reader.refuse("aug_splits", "A policy gives every part of a batch the same steps.")
    return reader.finished()


def _image_steps(reader: SettingsReader) -> None:
    draft = reader.draft
    with draft.fragment("scale, ratio") as fragment:
        if reader["train_crop_mode"] not in (0, "rrc"):
            raise Untranslatable("Only the train_crop_mode rrc can be translated.")
        fragment.step("resized_crop", area=reader["scale"] or None, aspect=reader["ratio"] or None)
        fragment.step("central_crop", side=min(reader["crop_pct"] or 0.875, 1), p=0)
        fragment.set_interpolation(reader["train_interpolation"] or "random")
    reader.chance("hflip", "horizontal_flip")
    reader.chance("vflip", "vertical_flip")
    with draft.fragment("aa" if reader["aa"] else "color_jitter") as fragment:
        if not (name := reader["aa"]):
            reaches = [
                *np.broadcast_to(reader["color_jitter"], max(np.size(reader["color_jitter"]), 3)),
                0,
            ]
            factors = (np.clip(span(reach, 1), 0, None) for reach in reaches)
            values = dict(zip(("brightness", "contrast", "saturation"), factors, strict=False))
            if np.any(reaches) and (chance := reader.get("color_jitter_prob")) != 0:
                fragment.step("enhance", **values, hue=span(reaches[3]), p=chance)
        elif is_timm_string(name):
            try:
                fragment.steps.append(timm_step(name))
            except PolicyError as error:
                raise Untranslatable(str(error)) from None
            fragment.set_fill(draft.levels(0).tolist())
        elif name.startswith(("original", "augmix")):
            fragment.step("aug_mix" if name.startswith("augmix") else "auto_augment")
            fragment.differs("The policy uses torchvision's magnitudes.")
        else:
            raise Untranslatable("Only rand, original and augmix can be translated.")
    reader.chance("grayscale_prob", "grayscale")
    reader.chance("gaussian_blur_prob", "blur")
    is_plain = reader["remode"] == "const" and reader["recount"] in (0, 1)
    grey = round(float(np.mean(draft.levels(0))))
    reader.chance(
        "reprob",
        "random_erasing",
        "" if is_plain else "The policy erases a single patch, and fills it with grey.",
        value=grey,
    )


def _mixes(reader: SettingsReader) -> None:
    if not (reader["mixup"] or reader["cutmix"] or reader["cutmix_minmax"]):
        return
    with reader.draft.fragment("mixup, cutmix") as fragment:
        alphas = reader["mixup"], 1 if reader["cutmix_minmax"] else reader["cutmix"]
        mixes = [
            fragment.step(op, alpha=alpha)
            for op, alpha in zip(("mixup", "cutmix"), alphas, strict=True)
        ]
        switch = reader["mixup_switch_prob"] if all(alphas) else float(bool(alphas[1]))
        fragment.steps = sometimes(one_of(mixes, [1 - switch, switch]), reader["mixup_prob"])
        fragment.differs(
            "The policy draws for each image, and not once for a batch.",
            reader["mixup_mode"] != "elem",
        )
        fragment.differs("The patch's area follows Beta(1, 1).", reader["cutmix_minmax"])
    reader.remark("smoothing", "Labels are not smoothed. Give that to the loss.")
    reader.remark(
        "mixup_off_epoch", "Later epochs keep mixing. Train those on a policy without it."
    )
