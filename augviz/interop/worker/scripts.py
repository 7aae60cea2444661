"""Run a user's script as Python would, and stop it where training begins.

No exception is raised to stop it, since a `finally` block might save a checkpoint over a good one.
The worker does its own work inside the script's last call, and never returns from it.
"""

import inspect
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from augviz.interop.importing.specs import transforms_in
from augviz.interop.introspection import constructors
from augviz.interop.introspection.kinds import (
    is_a,
    is_dataset,
    is_loader,
    is_tf_data,
    makes_loaders,
)
from augviz.interop.introspection.loaders import Named, is_for_training, parts_of
from augviz.interop.worker import statements
from augviz.runtime.users_code import described, is_users

_TRAINING = {
    "fit": ("keras", "lightning", "pytorch_lightning", "fastai"),
    "train_on_batch": ("keras",),
    "train": ("transformers.trainer",),
    "backward": ("torch",),
    "grad": ("torch.autograd",),
    "gradient": ("tensorflow.python.eager.backprop",),
    "start_processes": ("torch",),
}
"""The names of functions that begin training, each with the modules that define it."""
_OVERWRITING = {
    "save": ("torch.serialization", "keras.src.models"),
    "save_weights": ("keras.src.models",),
    "save_pretrained": ("transformers.modeling_utils",),
    "save_file": ("safetensors",),
    "rmtree": ("shutil",),
}
"""Functions that could destroy the results of an earlier run."""
_CLOCK_SLACK = 0.02
"""Seconds of tolerance, because file times come from a coarser clock than `time.time`."""
_PATIENCE = 20
"""Seconds that a script may spend in a loop that does not train."""
_ROLES = {"x": True, "train_dataloaders": True, "validation_data": False, "val_dataloaders": False}
"""The arguments of `fit` that take data, and whether each is for training."""


class _Made(NamedTuple):
    thing: Any
    name: str
    """The variable or function in the statement that created the object."""


class ScriptRun:
    """Watches a running script. Install `on_call` as Python's trace function."""

    def __init__(self, stop: Callable[[], object]) -> None:
        """`stop` is called where training begins, and must not return."""
        self._stop, self._pid = stop, os.getpid()
        self._made: dict[int, _Made] = {}
        self._measured: set[int] = set()
        self._drawn: dict[int, Any] = {}
        self._trained: list[Named] = []
        self.variables: dict[str, Any] = {}
        """The local variables of the user's functions that were running when the script stopped."""
        self.stopped_at = self.failure = ""
        self._started, self._deadline = time.time() - _CLOCK_SLACK, math.inf
        self.augments_elsewhere = False

    def on_call(self, frame: FrameType, *_: object) -> None:
        function = frame.f_code.co_name
        if "init" in function:
            self._note(constructors.noted(frame), frame)
        elif function in _TRAINING:
            if frame.f_globals.get("__name__", "").startswith(_TRAINING[function]):
                self._stop_at(frame)
        elif function in _OVERWRITING:
            if frame.f_globals.get("__name__", "").startswith(_OVERWRITING[function]):
                self._spare_files(frame)
        elif function in ("__iter__", "__next__", "as_numpy_iterator") and self._trains(frame):
            self._stop_at(frame)

    def found(self, shared: Mapping[str, Any]) -> list[Named]:
        """Return the script's loaders. If it made none, its datasets, or else its Composes."""
        if self._trained:
            return [each._replace(name=self._name_of(each, shared)) for each in self._trained]
        named = dict(_flattened({**shared, **self.variables}))
        things = [each.thing for each in self._made.values() if not is_tf_data(each.thing)]
        things = list({id(each): each for each in [*things, *named.values()]}.values())
        for is_wanted in (is_loader, makes_loaders, is_dataset, _is_compose):
            if wanted := [each for each in things if is_wanted(each)]:
                unnamed = (Named(each, "") for each in _outermost(wanted))
                return [
                    part._replace(is_measured=id(part.thing) in self._measured)
                    for each in unnamed
                    for part in parts_of(each._replace(name=self._name_of(each, shared)))
                ]
        return []

    def _name_of(self, found: Named, shared: Mapping[str, Any]) -> str:
        variables = _flattened({**shared, **self.variables})
        names = [name for name, value in variables if value is found.thing]
        made = self._made.get(id(found.thing))
        is_telling = made and made.name in names
        return (made.name if made and is_telling else next(iter(names), "")) or (
            found.name or (made and made.name) or type(found.thing).__name__
        )

    def _note(self, thing: Any, frame: FrameType) -> None:
        self.augments_elsewhere |= is_a(thing, "kornia.augmentation")
        if is_loader(thing) or is_dataset(thing) or "Compose" in type(thing).__name__:
            caller = next(_users_frames(frame.f_back), None)
            name = caller and statements.target_at(caller.f_code.co_filename, caller.f_lineno)
            self._made[id(thing)] = _Made(thing, name or "")

    def _spare_files(self, frame: FrameType) -> None:
        """Stop the script if this call would overwrite or delete files from before it started."""
        caller = frame.f_back
        if frame.f_code.co_name == "rmtree" and not (
            caller and is_users(caller.f_code.co_filename)
        ):
            return
        for given in (e for e in frame.f_locals.values() if isinstance(e, str | os.PathLike)):
            if given and _has_older_files(Path(given), self._started):
                self._stop_at(frame, os.fspath(given))

    def _trains(self, frame: FrameType) -> bool:
        """Whether this iteration begins training. A peek or a pass for the mean does not."""
        own, caller = frame.f_locals.get("self"), frame.f_back
        if frame.f_code.co_name == "__next__":
            is_iterator = is_a(own, "torch", "_BaseDataLoaderIter") or is_a(
                own, "tensorflow", "OwnedIterator"
            )
            if is_iterator and time.time() > self._deadline:
                return True
            if not (is_iterator and caller and is_users(caller.f_code.co_filename)):
                return False
            is_second = id(own) in self._drawn and "next(" in _line_of(caller)
            self._drawn[id(own)] = own
            return is_second
        while caller and caller.f_globals.get("__name__", "").startswith("tqdm"):
            caller = caller.f_back
        if not (caller and is_loader(own)):
            return False
        if not is_users(caller.f_code.co_filename):
            return not is_tf_data(own)  # Keras iterates over a tf.data.Dataset to adapt a layer
        if (purpose := statements.purpose_of_loop(caller)) == "statistics":
            self._measured.add(id(own))
        self._deadline = math.inf if purpose == "peek" else time.time() + _PATIENCE
        if purpose == "training" and self._is_baseline(own):
            return False
        if purpose == "training" and is_tf_data(own):
            self.variables = {"dataset": own}
        return purpose == "training"

    def _is_baseline(self, loader: Any) -> bool:
        """Whether this is an evaluation that runs before the training loader has been made."""
        others = (e for e in self._made.values() if is_loader(e.thing) and e.thing is not loader)
        is_scoring = is_a(loader, "torch") and not sys.modules["torch"].is_grad_enabled()
        return is_scoring and not any(is_for_training(Named(*each)) for each in others)

    def _stop_at(self, frame: FrameType, spared: str = "") -> None:
        if os.getpid() != self._pid:  # a loader's worker has inherited the trace function
            return
        callers = list(_users_frames(frame))
        for caller in reversed(callers):
            self.variables = {**caller.f_locals, **self.variables}
        if callers:
            place = f"{Path(callers[0].f_code.co_filename).name}, line {callers[0].f_lineno}"
            self.stopped_at = place + f", where it would replace or delete {spared}" * bool(spared)
        sys.settrace(None)
        sys.call_tracing(self._finish, (frame,))

    def _finish(self, frame: FrameType) -> None:
        if frame.f_code.co_name in ("fit", "train"):
            try:
                with constructors.noting():
                    self._trained = self._given_to_trainer(frame)
            except Exception as error:
                self.failure = described(error)
        self._stop()

    def _given_to_trainer(self, frame: FrameType) -> list[Named]:
        given = frame.f_locals
        if frame.f_code.co_name == "train":
            trainer = given["self"]
            held_out = [trainer.get_eval_dataloader()] if trainer.eval_dataset else []
            return [
                Named(trainer.get_train_dataloader(), "train_dataset", True),
                *(Named(each, "eval_dataset", False) for each in held_out),
            ]
        layers = given["self"]._flatten_layers() if is_a(given.get("self"), "keras") else []
        self.augments_elsewhere |= any(type(e).__name__.startswith(("Rand", "Aug")) for e in layers)
        scaling = (
            e.name for e in layers if is_a(e, "keras", "Rescaling") and np.max(e.scale) < 0.01
        )
        layer = next((f"the model's layer {name}" for name in scaling), "")
        if found := [key for key in _ROLES if is_loader(given.get(key))]:
            return [Named(given[key], key, _ROLES[key], divides_later=layer) for key in found]
        makers = (given.get(key) for key in ("datamodule", "train_dataloaders", "model"))
        maker = next((each for each in makers if makes_loaders(each)), None)
        if maker is None:
            return []
        maker.trainer = given["self"]
        return parts_of(Named(maker, ""))


def _has_older_files(path: Path, moment: float) -> bool:
    with suppress(OSError, ValueError):
        files = (each for each in chain([path], path.rglob("*")) if each.is_file())
        return any(each.stat().st_mtime < moment for each in files)
    return False


def _is_compose(thing: Any) -> bool:
    return not inspect.isclass(thing) and callable(thing) and bool(transforms_in(thing))


def _outermost(things: list[Any]) -> list[Any]:
    """Drop the objects that are part of another, such as the dataset inside a Subset."""

    def parts(thing: Any) -> list[Any]:
        if is_tf_data(thing):
            is_peek = is_a(thing, "tensorflow", "_TakeDataset")
            direct = [] if is_peek else thing._inputs()
        elif is_loader(thing):
            direct = []
        else:
            held = getattr(thing, "__dict__", {})
            direct = [held.get("dataset"), *held.get("datasets", ()), *transforms_in(thing)]
        return [part for each in direct if each is not None for part in (each, *parts(each))]

    inner = {id(part) for each in things for part in parts(each)}
    return [each for each in things if id(each) not in inner]


def _flattened(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        yield name, value
        if type(value) is dict and len(value) < 10:
            yield from ((f"{name}[{key!r}]", each) for key, each in value.items())


def _users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield the stack frames that run the user's code, the innermost first."""
    while frame:
        if is_users(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def _line_of(frame: FrameType) -> str:
    return "".join(inspect.getframeinfo(frame).code_context or ())
