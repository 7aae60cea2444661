"""The search space, and the baseline policies that a proposal has to beat."""

from collections.abc import Iterator

import optuna

from augviz.ops.drawn import Distribution
from augviz.ops.registry import Values
from augviz.policy import Policy, Step
from augviz.policy.editing import step_at
from augviz.policy.examples import further
from augviz.policy.presets import PRESETS
from augviz.policy.steps import walk, write_steps
from augviz.policy.strength import at_strength

_GEOMETRY = ["rotate", "shear_x", "shear_y", "translate_x", "translate_y"]
_COLOUR = ["brightness", "saturation", "contrast", "sharpness", "autocontrast"]
OP_SETS = {
    "geometry": _GEOMETRY,
    "colour": _COLOUR,
    "geometry and colour": _GEOMETRY + _COLOUR,
    "all but reversals": [*_GEOMETRY, *_COLOUR, "equalize", "posterize"],
    "all": None,
}

NONE, FLIP_CROP = "No augmentation", "Flip and crop"
BASELINES: dict[str, list[Values]] = {
    NONE: [],
    FLIP_CROP: PRESETS["flip_crop"]["steps"],
    "TrivialAugment": PRESETS["trivial_augment"]["steps"],
}
_ADDED = {"flip": True, "shift": 0.1, "crop": 1.0, "layers": 0, "alpha": 0.0}
_NOTHING = _ADDED | {"flip": False, "shift": 0.0}
_SHARES = [1.0, 0.0, 0.5, 1.5]
_MOST_LEFT_OUT = 6
_CROPS = {"crop", "resized_crop", "iou_crop", "scale_jitter"}
_TABLES = {"rand_augment", "trivial_augment", "auto_augment", "aug_mix"}


class Space:
    """The policies that a search may propose.

    Each of the user's steps can be left out, weakened or strengthened. Common steps that the policy
    lacks, such as a flip or RandAugment, can be added.
    """

    def __init__(self, own: Policy, may_mix: bool) -> None:
        self._own = own
        # Steps that set the image size are not varied.
        self._free = {
            f"own {s.id} {s.op.name}": s for s in own.steps if s.can_act and not s.resizes
        }
        ops = {step.op.name for step in walk(own.steps) if step.can_act}
        has = {
            "flip": "horizontal_flip" in ops,
            "crop": ops & _CROPS,
            "shift": ops & {"translate", "affine"},
            "layers": ops & _TABLES,
            "alpha": own.partners or not may_mix,
        }
        self._open = {name for name in has if not has[name]}

    @property
    def first_guesses(self) -> list[Values]:
        """The first trials: the user's policy without each step in turn, then common additions."""
        whole = dict.fromkeys(self._free, 1.0)
        guesses = [_NOTHING | whole | {key: 0.0} for key in list(whole)[:_MOST_LEFT_OUT]]
        guesses += [_NOTHING | dict.fromkeys(whole, 0.5)] if whole else []
        table = {"layers": 1, "magnitude": 4, "ops": "geometry and colour"}
        additions = _ADDED, _ADDED | table, _ADDED | {"flip": False, "crop": 0.8, "shift": 0.05}
        return guesses + [each | whole for each in additions]

    def suggest(self, trial: optuna.Trial) -> tuple[list[Values], str]:
        """Return the steps that this trial proposes, and a short description of them."""
        shares = {
            step.id: trial.suggest_categorical(key, _SHARES) for key, step in self._free.items()
        }
        own = [_at_share(self._own, step, shares.get(step.id, 1)) for step in self._own.steps]
        added = [(step, text) for step, text in self._added(trial) if text]
        words = [
            step.op.title.lower() + f" × {share:g}" * (share != 1)
            for step in self._free.values()
            if (share := shares[step.id])
        ]
        words += [text for _, text in added]
        steps = [step for step, _ in added]
        if own:
            steps = [step | {"id": f"searched-{step['op']}"} for step in steps]
        mixes = [step for step in steps if step["op"] == "mixup"]
        tables = [step for step in steps if step["op"] == "rand_augment"]
        first = [step for step in steps if step not in mixes + tables]
        # RandAugment goes after the user's crop, or it would have to process the whole photo.
        framed = self._own.fused_resize.needed(self._own.steps) if self._own.fused_resize else 0
        steps = first + own[:framed] + tables + own[framed:] + mixes
        return acting(steps), ", ".join(words) or "nothing"

    def _added(self, trial: optuna.Trial) -> Iterator[tuple[Values, str]]:
        """Yield each added step with its description, which is empty if the step does nothing."""
        if "flip" in self._open:
            flips = trial.suggest_categorical("flip", [True, False])
            yield {"op": "horizontal_flip", "p": 0.5}, "flip" * flips
        if "crop" in self._open:
            side = round(trial.suggest_float("crop", 0.5, 1, step=0.05), 2)
            yield {"op": "crop", "side": [side, 1]}, f"crop from {side:.0%}" * (side < 1)
        if "shift" in self._open:
            shift = round(trial.suggest_float("shift", 0, 0.2, step=0.025), 3)
            step = {"op": "translate", "x": [-shift, shift], "y": [-shift, shift]}
            yield step, f"shift {100 * shift:.3g}%" * (shift > 0)
        if "layers" in self._open:
            layers, words = trial.suggest_int("layers", 0, 3), ""
            table: Values = {"op": "rand_augment", "num_layers": layers}
            if layers:
                table["magnitude"] = trial.suggest_int("magnitude", 1, 10)
                name = trial.suggest_categorical("ops", list(OP_SETS))
                table |= {"ops": OP_SETS[name]} if OP_SETS[name] else {}
                words = f"{layers} × magnitude {table['magnitude']} ({name})"
            yield table, words
        if "alpha" in self._open:
            alpha = trial.suggest_categorical("alpha", [0.0, 0.1, 0.2, 0.5, 1.0])
            yield {"op": "mixup", "alpha": alpha}, f"mixup {alpha:g}" * (alpha > 0)


def _at_share(policy: Policy, step: Step, share: float) -> Values:
    (document,) = write_steps([step], all_ids=True)
    if share in (0, 1):
        return document | ({} if share else {"p": 0})
    if share < 1:
        return write_steps([step_at(at_strength(policy, share), step.key)], all_ids=True)[0]
    plain = (key for key in step.neutral_values if not isinstance(step.settings[key], Distribution))
    return document | {key: further(step, key, step.settings[key], share) for key in plain}


def acting(steps: list[Values]) -> list[Values]:
    return [step for step in steps if step.get("p", 1) and step.get("enabled", True)]
