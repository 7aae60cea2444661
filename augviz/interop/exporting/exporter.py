"""The base class that writes a policy as a program in another library."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable
from importlib import resources
from itertools import pairwise
from typing import ClassVar

from augviz.errors import PolicyError
from augviz.interop.exporting.portable_steps import (
    IDENTITY,
    PortableStep,
    Span,
    layers_of,
    pairs_of,
    portable_steps,
)
from augviz.interop.exporting.source_code import Call, Writer, comment, literal
from augviz.ops import OPS, Kind, Op
from augviz.ops.registry import call as call_with
from augviz.policy import Policy
from augviz.policy.steps import acting
from augviz.sizes import Size, centred

_SIZED_OPS = ("crop", "resized_crop", "central_crop", "pad", "crop_or_pad", "random_crop")
"""The ops whose exported code contains the size of the canvas."""

_BY_LABELS = "The policy sets no fit, so it crops an image without labels and pads one with labels."
EITHER_DOMINATES = (
    "Either image of a pair may get the larger share here, which makes no difference to training."
)


class Exporter(ABC):
    """Writes a policy as code.

    A subclass has a method, named after the op, for each op it supports.

    Each such method takes, by name, the values of the `PortableStep` that it needs, and returns a
    `Call`. A policy with any other op is refused.
    """

    title: ClassVar[str]
    imports: ClassVar[str]
    version_check = ""
    """Code that raises an error under a version of the library for which the export would be wrong.
    """
    drops_boxes = has_borders = False
    mix_usage: str
    usage: ClassVar[str]

    def __init__(self, policy: Policy, assumed: Size) -> None:
        self.policy, self._assumed = policy, assumed
        self.fill = round(policy.fill)
        self.mixes = policy.partners > 0

    @abstractmethod
    def constants(self) -> dict[str, object]:
        """Return the constants that the program may define. Only those that it uses are written."""

    @abstractmethod
    def whole(self, steps: list[Call]) -> Call:
        """Combine the steps into the transform for one image, and scale its output."""

    @abstractmethod
    def sometimes(self, step: Call, p: float) -> Call: ...

    @abstractmethod
    def choice(self, steps: list[Call], weights: list[float]) -> Call: ...

    @abstractmethod
    def sequence(self, steps: list[Call]) -> Call: ...

    @abstractmethod
    def repeated(self, step: Call, times: int) -> Call: ...

    @abstractmethod
    def margins(self, top: int, left: int, bottom: int, right: int) -> Call:
        """Pad each side by so many pixels. A negative margin crops."""

    @abstractmethod
    def fit(self, size: Size, way: str) -> Call:
        """Bring an image to `size`. `way` is a value of the policy's `fit` setting."""

    @abstractmethod
    def by_labels(self, bare: Call, labelled: Call) -> Call:
        """Run `bare` on an image alone, and `labelled` on one with masks, boxes or keypoints."""

    @abstractmethod
    def quarter_turns(self, turns: int) -> Call:
        """Write `rotate90` for a photo of any size."""

    @abstractmethod
    def centre(self, size: Size) -> Call:
        """Write `crop_or_pad` for a photo of any size."""

    @abstractmethod
    def window(self, side: Span, aspect: Span, shape: float | None) -> Call:
        """Write `crop` for a photo of any size, with no resampling. `shape` is width / height."""

    @abstractmethod
    def mixing(self, portable: PortableStep) -> Call:
        """Write a mix, a choice of mixes or a sequence of those, as code that acts on a batch."""

    @abstractmethod
    def resized_crop(self, canvas: Size, area: Span, aspect: tuple[float, ...]) -> Call: ...

    def crop(self, canvas: Size, side: Span, aspect: Span) -> Call:
        ratios = tuple(end * canvas.width / canvas.height for end in aspect)
        return self.resized_crop(canvas, (side[0] ** 2, side[1] ** 2), ratios).noting(
            "This crop has whole pixels and a uniform area. In augviz its side is uniform."
        )

    def pad(self, canvas: Size, offset: tuple[int, int], size: tuple[int, int]) -> Call:
        (top, left), (height, width) = offset, size
        return self.margins(top, left, height - canvas.height - top, width - canvas.width - left)

    def crop_or_pad(self, canvas: Size, size: tuple[int, int]) -> Call:
        return self.pad(canvas, centred(canvas, Size(*size)), size)

    def rand_augment(self, portable: PortableStep) -> Call:
        """Expand the op into choices: Albumentations lacks it, and torchvision's refuses labels."""
        return self.translated(layers_of(portable))

    def trivial_augment(self, portable: PortableStep) -> Call:
        return self.translated(layers_of(portable)).noting("TrivialAugment, written out.")

    def auto_augment(self, portable: PortableStep) -> Call:
        return self.translated(pairs_of(portable)).noting("AutoAugment, written out.")

    def translated(self, portable: PortableStep) -> Call:
        """Write one step, with the steps inside it, as a call."""
        inner = [self.translated(each) for each in portable.inner]
        if portable.op == "choice":
            step = self.choice(inner, portable.values["weights"])
        elif portable.op == "by_labels":
            step = self.by_labels(*inner).noting(_BY_LABELS)
        elif portable.op == "sequence":
            times = portable.values.get("times")
            step = self.repeated(inner[0], times) if times else self.sequence(inner)
        elif not (portable.op in OPS and OPS[portable.op].is_users) and (
            method := getattr(self, portable.op, None)
        ):
            step = call_with(method.__func__, portable.values, self=self, portable=portable)
        else:
            raise self._refusal(OPS[portable.op])
        return (step if portable.p == 1 else self.sometimes(step, portable.p)).noting(
            *portable.notes
        )

    def program(self) -> str:
        """Return the source code of the whole exported file."""
        for op in (step.op for step in acting(self.policy.steps)):
            if op.is_paired or (op.partners and op.name not in ("mixup", "cutmix")):
                raise self._refusal(op)
        portables = portable_steps(self.policy, self._assumed)
        alone = [portable for portable in portables if not _mixes(portable)]
        mixes = [portable for portable in portables if _mixes(portable)]
        if any(_mixes(portable) and not _only_mixes(portable) for portable in portables):
            raise PolicyError(
                f"{self.title} mixes whole batches, so it cannot choose for each image between a "
                "mix and another op. Take the mix out of its one_of."
            )
        parts = {"transform": self.whole([self.translated(portable) for portable in alone])}
        if mixes:
            every = mixes[0] if len(mixes) == 1 else PortableStep("sequence", inner=tuple(mixes))
            is_late = portables[-len(mixes) :] != mixes
            order = "The policy has steps after a mix. Here they come before it." if is_late else ""
            parts["mix"] = self.mixing(every).noting(order)
        writer = Writer()
        body = "\n\n".join("\n".join(writer.lines(v, before=f"{k} = ")) for k, v in parts.items())
        helpers = self._helpers(each.function for part in parts.values() for each in part.walk())
        code = "\n\n\n".join([*helpers, body])
        constants = [f"{k} = {literal(v)}" for k, v in self.constants().items() if k in code]
        imports = [line for line in self.imports.splitlines() if _is_used(line, code, constants)]
        blocks = self._header(portables), imports, self.version_check.splitlines(), constants
        top = "\n\n".join(map("\n".join, filter(None, blocks)))
        return top + ("\n\n\n" if helpers else "\n\n") + code + "\n"

    @property
    def moves_labels(self) -> bool:
        ops = (
            OPS.get(inner.op)
            for portable in portable_steps(self.policy, self._assumed)
            for inner in portable.walk()
        )
        is_sized = bool(self.policy.start_size)
        return is_sized or any(op and (op.is_geometric or op.resizes or op.menu) for op in ops)

    def _refusal(self, op: Op) -> PolicyError:
        return PolicyError(
            f"{self.title} has nothing like {op.title}. Switch that step off, or choose an export "
            "that runs augviz itself, such as tf.data or PyTorch."
        )

    def _header(self, portables: list[PortableStep]) -> list[str]:
        notes = [
            f"The nearest {self.title} code to an augviz policy, for training. {self.usage}"
            + (f" {self.mix_usage}" if any(map(_mixes, portables)) else ""),
            "It has its own random numbers, so it cannot repeat the draws that augviz showed.",
        ]
        moves = [portable.op in OPS and OPS[portable.op].is_geometric for portable in portables]
        if any(one and other for one, other in pairwise(moves)):
            notes.append(
                "augviz resamples once for neighbouring geometric steps. Here each step resamples."
            )
        is_sized = any(
            inner.op in _SIZED_OPS or "menu" in inner.values
            for a in portables
            for inner in a.walk()
        )
        if is_sized and not self.policy.start_size:
            notes.append(f"The policy has no size, so the images are taken to be {self._assumed}.")
        if self.policy.views > 1:
            notes.append(f"The policy has {self.policy.views} views. Call this once for each.")
        if self.policy.border != "constant" and not self.has_borders:
            notes.append(f"Warps fill here, where the policy's border is {self.policy.border}.")
        if self.policy.flip_pairs:
            notes.append("A flip does not swap the keypoints of 'flip_pairs' here.")
        if (share := self.policy.min_visibility) and not self.drops_boxes:
            notes.append(f"Boxes with less than {share:.0%} left in view are not dropped here.")
        return [line for note in notes for line in comment(note)]

    def _helpers(self, used: Iterable[str]) -> list[str]:
        """Return the source of the used classes from the library's `exported_helpers.txt`."""
        folder = resources.files(type(self).__module__.rpartition(".")[0])
        text = folder.joinpath("exported_helpers.txt").read_text("utf-8")
        wanted, classes = (
            set(used),
            [n for n in ast.parse(text).body if isinstance(n, ast.ClassDef)],
        )
        wanted |= {ast.unparse(base) for n in classes if n.name in wanted for base in n.bases}
        found = (node for node in classes if node.name in wanted)
        return [ast.get_source_segment(text, node) or "" for node in found]


def _mixes(portable: PortableStep) -> bool:
    return any(each.op in OPS and OPS[each.op].kind is Kind.MIX for each in portable.walk())


def _only_mixes(portable: PortableStep) -> bool:
    return all(_mixes(each) or each == IDENTITY for each in portable.walk())


def _is_used(line: str, code: str, constants: list[str]) -> bool:
    return f"{line.split()[-1]}." in "".join([code, *constants])
