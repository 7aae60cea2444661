"""The `args.yaml` that a training run leaves, and timm's keys in it."""

from typing import Any

import numpy as np

from augviz.errors import PolicyError
from augviz.interop.importing.draft import Draft, Missing, Translation
from augviz.interop.importing.shared_rules import one_of, sometimes, span
from augviz.interop.importing.sizing import size_of
from augviz.ops.registry import Values
from augviz.policy.settings import IMAGENET
from augviz.policy.timm import is_timm_string, timm_step


class Run:
    def __init__(self, source: str, given: Values) -> None:
        self.draft, self._given = Draft(source), given

    def __getitem__(self, key: str) -> Any:
        return self._given.get(key) or 0

    def get(self, key: str) -> Any:
        """For a key whose 0 means something else than leaving it out."""
        return self._given.get(key)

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


def timm(given: Values) -> Translation:
    usual = {"hflip": 0.5, "color_jitter": 0.4, "mixup_prob": 1, "mixup_switch_prob": 0.5}
    run = Run("timm", usual | given)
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


def _timm_steps(run: Run) -> None:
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
            if np.any(reaches) and (chance := run.get("color_jitter_prob")) != 0:
                turn.step("enhance", **values, hue=span(reaches[3]), p=chance)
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


def _timm_mixes(run: Run) -> None:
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
