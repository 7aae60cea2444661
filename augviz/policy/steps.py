"""The `Step` class, with functions that read and write steps and follow the size through them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Annotated, Any

from pydantic import Field

from augviz.errors import NOT_LOADED, PolicyError, shorten, unknown
from augviz.ops import OPS, Op
from augviz.ops.drawn import Drawn, is_always, middle
from augviz.ops.magnitude_tables import MagnitudeTable, Menu
from augviz.ops.params import MAX_STEPS, Concentration, Number, Param, Toggle
from augviz.ops.registry import Values, call, takes
from augviz.policy.fields import read_fields, to_json
from augviz.sizes import Size

MAX_NESTING = 3


@dataclass(frozen=True)
class _Id(Param):
    annotation = Annotated[str, Field(min_length=1, max_length=64, strict=True)]
    allowed = "text of 1 to 64 characters"


COMMON: dict[str, Param] = {
    "p": Number(0, 1, default=1, help="The chance that the step acts on an image in training."),
    "enabled": Toggle(
        default=True,
        help="Whether the step runs. A step that is off does nothing, but it still keeps the "
        "geometric steps around it from being combined.",
    ),
    "id": _Id(
        help="The name that seeds the step's random draws. The default is the op's name and a "
        "count, such as rotate-1."
    ),
}


@dataclass(frozen=True)
class Step:
    """One step of a policy: an op with its checked settings."""

    op: Op
    key: str
    """The step's number in the policy, such as "2", or "2.1" for a branch."""
    id: str
    """The name that seeds the step's draws, so that they stay the same when the step is moved."""
    p: float
    enabled: bool
    items: tuple[tuple[str, Any], ...]
    """The name and value of every parameter except the branches, with defaults filled in."""
    branches: tuple["Step", ...]
    written: tuple[str, ...] = field(compare=False)
    """The keys that the author gave. Only these are saved."""
    users_ops: tuple[Op, ...] = ()
    """The user's own ops among those that the step chooses from."""

    @property
    def settings(self) -> Values:
        return dict(self.items)

    @property
    def menu(self) -> Menu:
        return call(self.op.menu, self.settings) if self.op.menu else {}

    @property
    def offered(self) -> tuple[str, ...]:
        """The entries of the menu that can be chosen."""
        return call(self.op.offers, self.settings) if self.op.offers else tuple(self.menu)

    @property
    def table(self) -> MagnitudeTable | None:
        """The magnitude table that the step uses, if it has one."""
        return self.op.tables[self.settings["table"]] if self.op.tables else None

    @property
    def concentration(self) -> float | None:
        """The alpha of the Beta distribution that the step's shares follow, if it has one."""
        params = self.op.params
        return next((v for key, v in self.items if isinstance(params[key], Concentration)), None)

    @property
    def neutral_values(self) -> dict[str, float]:
        """The parameters that set the step's strength, each with the value that changes nothing."""
        return {
            key: param.neutral
            for key, param in self.op.params.items()
            if isinstance(param, Number) and param.neutral is not None and not param.is_count
        }

    @property
    def has_neutral_values(self) -> bool:
        """Whether the step has a strength, and is set so that it changes nothing."""
        settings, neutral_values = self.settings, self.neutral_values.items()
        return (
            self.op.is_noop_at_neutral
            and bool(neutral_values)
            and all(is_always(settings[k], at) for k, at in neutral_values)
        )

    @property
    def is_random(self) -> bool:
        drawn = (value for key, value in self.items if isinstance(self.op.params[key], Drawn))
        varies = not all(is_always(value, middle(value)) for value in drawn)
        return self.p < 1 or varies or takes(self.op.draw, "rng")

    @property
    def can_act(self) -> bool:
        """Whether the step can act in training.

        A mix with neutral values gets no partner, so cannot.
        """
        return self.enabled and self.p > 0 and not (self.op.partners and self.has_neutral_values)

    @property
    def partners(self) -> int:
        """The number of earlier rows of the batch that the step can mix in, with its settings."""
        if not self.can_act:
            return 0
        return max([self.op.partners, *(branch.partners for branch in self.branches)])

    @property
    def open_branches(self) -> list["Step"]:
        """The branches that can be chosen."""
        if not self.branches:
            return []
        if (selected := self.settings["selected"]) is not None:
            return [self.branches[selected]]
        return list(compress(self.branches, self.settings["weights"]))

    @property
    def resizes(self) -> bool:
        return self.op.resizes is not None or any(branch.resizes for branch in self.branches)

    @property
    def moves(self) -> bool:
        """Whether the step, or one of its branches, does nothing but move pixels."""
        return self.op.only_moves or any(branch.moves for branch in self.branches)

    def size_after(self, source: Size) -> Size:
        """Return the size that the step makes from `source`, or raise ValueError if it cannot."""
        if self.op.resizes:
            return Size(*call(self.op.resizes, self.settings, source=source))
        sizes = {branch.size_after(source) for branch in self.branches} or {source}
        if len(sizes) > 1:
            listed = " and ".join(map(str, sorted(sizes)))
            raise ValueError(f"its 'steps' must all give one size; they give {listed}")
        return sizes.pop()


def read_steps(documents: object, within: tuple[int, ...] = ()) -> tuple[Step, ...]:
    """Check a list of steps. `within` has the numbers of the enclosing steps, for messages."""
    if not isinstance(documents, list | tuple):
        raise PolicyError(f"'steps' must be a list of steps; got {shorten(documents)}.")
    if len(documents) > MAX_STEPS:
        raise PolicyError(f"A policy holds at most {MAX_STEPS} steps.")
    steps: list[Step] = []
    for number, document in enumerate(documents, start=1):
        steps.append(_read_step(document, (*within, number), steps))
        if sum(1 for _ in walk(steps)) > MAX_STEPS:
            raise PolicyError(f"A policy holds at most {MAX_STEPS} steps, branches included.")
    return tuple(steps)


def _read_step(document: object, place: tuple[int, ...], earlier: Sequence[Step]) -> Step:
    with _naming_the_step(place):
        if not isinstance(document, Mapping) or "op" not in document:
            example = '{"op": "rotate"}'
            raise ValueError(f"a step must be an object such as {example}; got {shorten(document)}")
        given = dict(document)
        name = given.pop("op")
        if not isinstance(name, str) or name not in OPS:
            raise ValueError(f"{unknown('op', name, OPS)} {NOT_LOADED}")
    op = OPS[name]
    with _naming_the_step(place, op):
        values = read_fields(given, {**op.params, **COMMON})
        values |= call(op.check, values) if op.check else {}
        named = call(op.offers, values) if op.offers else ()
        users_ops = tuple(OPS[name] for name in named if name in OPS and OPS[name].is_users)
        for check in filter(None, (own.check for own in users_ops)):
            check()
        step_id = values.pop("id") or _default_id(op, 1 + sum(step.op is op for step in earlier))
        if any(step.id == step_id for step in earlier):
            raise ValueError(f"an earlier step has the 'id' {step_id!r}; give this one its own")
        if "steps" in values and len(place) > MAX_NESTING:
            raise ValueError(f"'steps' may be nested at most {MAX_NESTING} deep")
    branches = read_steps(values.pop("steps", ()), place)
    p, enabled = values.pop("p"), values.pop("enabled")
    return Step(
        op,
        ".".join(map(str, place)),
        step_id,
        p,
        enabled,
        tuple(values.items()),
        branches,
        tuple(given),
        users_ops,
    )


def write_steps(steps: Iterable[Step], all_ids: bool = False) -> list[Values]:
    """Return the steps as JSON data. Unless `all_ids` is set, default ids are left out."""
    seen: Counter[Op] = Counter()
    documents = []
    for step in steps:
        seen[step.op] += 1
        values = step.settings | {"p": step.p, "enabled": step.enabled}
        values["steps"] = write_steps(step.branches, all_ids)
        document = {"op": step.op.name} | {k: to_json(values[k]) for k in step.written if k != "id"}
        if all_ids or step.id != _default_id(step.op, seen[step.op]):
            document["id"] = step.id
        documents.append(document)
    return documents


def sizes_through(steps: Iterable[Step], source: Size) -> list[Size]:
    """Return the canvas size before each step and after the last."""
    sizes = [source]
    for step in steps:
        sizes.append(size_after(step, sizes[-1]) if step.enabled else sizes[-1])
    return sizes


def size_after(step: Step, source: Size) -> Size:
    """Call `Step.size_after`, turning its error into a PolicyError that names the step."""
    with _naming_the_step((int(step.key),), step.op):
        return step.size_after(source)


def for_evaluation(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Return the steps that run in evaluation.

    They are deterministic, always act, and have their positions as ids.
    """
    fixed: list[Step] = []
    for step in steps:
        if not step.enabled:
            continue
        if step.branches:
            selected = step.settings["selected"]
            if selected is not None or step.resizes:
                fixed += for_evaluation([step.branches[selected or 0]])
        elif (
            step.op.evaluation and (changes := call(step.op.evaluation, step.settings)) is not None
        ):
            kept = {} if "op" in changes else {"op": step.op.name, **step.settings}
            fixed += read_steps([kept | changes])
    return tuple(replace(step, key=str(n + 1), id=str(n)) for n, step in enumerate(fixed))


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield each step, followed by its branches."""
    for step in steps:
        yield step
        yield from walk(step.branches)


def acting(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield each step and branch as `walk` does, but leave out those that can never act."""
    for step in steps:
        if step.can_act:
            yield step
            yield from acting(step.open_branches)


def _default_id(op: Op, place: int) -> str:
    return f"{op.name}-{place}"


@contextmanager
def _naming_the_step(place: tuple[int, ...], op: Op | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        step = ".".join(map(str, place)) + (f" ({op.name})" if op else "")
        raise PolicyError(f"Step {step}: {as_sentence(error)}") from None


def as_sentence(error: ValueError) -> str:
    return str(error) if str(error).endswith((".", "?")) else f"{error}."
