"""`PolicyResult`, which presents the engine's output and its draw table as a `Result`."""

from collections.abc import Collection as Set
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from augviz.data.samples import Sample
from augviz.engine.draws import transform_chain
from augviz.engine.run import Output, Run
from augviz.maths.matrices import fitting, fitting_each, product
from augviz.ops import Kind
from augviz.ops.registry import Values, call
from augviz.pipeline.from_policy import what_if
from augviz.pipeline.from_policy.applications import Application, applications
from augviz.pipeline.from_policy.batch import Batch
from augviz.pipeline.from_policy.columns import Columns, columns_by_key
from augviz.pipeline.from_policy.draw_table import ROOM, draw_table_of
from augviz.pipeline.protocol import Result
from augviz.pipeline.steps import Draws, Mix, Partner, StepTrace
from augviz.policy import Policy
from augviz.policy.steps import walk
from augviz.runtime.caching import cached_property
from augviz.sizes import Size
from augviz.text import phrases_joined


@dataclass
class PolicyResult(Result):
    policy: Policy
    batch: Batch
    run: Run
    output: Output
    listed: np.ndarray
    """The draw table before the user switched anything off.

    Such a layer can then still be listed.
    """

    @cached_property
    def samples(self) -> list[Sample]:
        return self.batch.as_samples(self.output)

    @cached_property
    def table(self) -> np.ndarray:
        """The draw table that the output was made with."""
        is_as_drawn = self.listed is self.batch.drawn
        return self.listed if is_as_drawn else draw_table_of(self.run.plan, self.run.draws)[0]

    @cached_property
    def columns(self) -> dict[str, Columns]:
        return columns_by_key(self.policy.steps, self.run.plan, self.batch.layout)

    def trace(self, row: int) -> list[StepTrace]:
        traces = [self._traced(each, row) for each in self._applications(row)]
        return self._as_framed(traces, row) if self.run.plan.fused_resize else traces

    def caption(self, row: int, for_audience: bool = False, without: Set[str] = ()) -> str:
        own = self.table[row]
        fired = (e for e in self._applications(row) if e.fires(own) and e.key not in without)
        names = partial(self._names, row=row, for_audience=for_audience)
        captions = (each.caption(own, names(each), for_audience) for each in fired)
        return phrases_joined(captions)

    def blends(self, row: int) -> list[str]:
        own = self.table[row]
        mixes = (each for each in self._applications(row) if each.step.partners and each.fires(own))
        return [*filter(None, (each.caption(own, self._names(each, row)) for each in mixes))]

    def draws(self) -> dict[str, Draws]:
        table, found = self.table, {}
        for step in walk(self.policy.steps):
            if not (step.can_act and (own := self.columns.get(step.key))):
                continue
            values = own.values(table)
            shares = {Kind.WINDOW: "cover", Kind.MIX: "share"}.get(step.op.kind, "")
            fallbacks = {each.name: values[each.draw] > 0 for each in step.op.fallbacks}
            found[step.key] = Draws(own.fires(table), values.get(shares), fallbacks)
            for number, (name, op) in enumerate(own.planned.entries):
                if op:
                    times = (values["choice"] == number).sum(axis=1) * own.fires(table)
                    found[f"{step.key}/{name}"] = Draws(times)
        return found

    def mixes(self) -> list[Mix]:
        return list(self._mixes.values())

    def coverage(self) -> Sequence[np.ndarray]:
        return list(self.batch.coverage(self.run))

    def first_view(self, row: int) -> tuple[np.ndarray, Size] | None:
        plan = self.run.plan
        return (self._to_photo(row, [""])[0], plan.source) if plan.fused_resize else None

    def frame_matrices(self, row: int) -> list[np.ndarray]:
        is_pair = "second" in self.output.layers and not self.run.plan.fused_resize
        return [matrices[row] for matrices in self.run.forwards()] if is_pair else []

    @cached_property
    def _mixes(self) -> dict[str, Mix]:
        """The mixes that ran, by the key of their step."""
        keys, rows = (
            {step.id: step.key for step in self.policy.steps},
            np.arange(len(self.batch.samples)),
        )
        return {
            keys[step.path[0]]: Mix((rows[:, None] - range(shares.shape[1])) % len(rows), shares)
            for step, shares in self.output.shares.items()
        }

    def _names(self, application: Application, row: int, for_audience: bool = False) -> Values:
        """Return the values that a mix's caption can use besides its draws."""
        if not (mix := self._mixes.get(application.key.partition(".")[0])):
            return {}
        own, partner = (self.batch.samples[number].short_name for number in mix.rows[row, :2])
        # a file name such as IMG_2031 tells an audience nothing
        if for_audience and any(map(str.isdigit, partner)):
            partner = "another picture"
        return {"own": own, "partner": partner, "share": mix.shares[row, 0]}

    def _applications(self, row: int) -> list[Application]:
        return applications(self.policy.steps, self.columns, self.listed[row])

    def _as_framed(self, traces: list[StepTrace], row: int) -> list[StepTrace]:
        """Convert the traces' matrices and patches from whole photos to the pictures that are
        shown. Each step's picture is brought to the policy's size, even if the step ran on the
        whole photo.
        """
        is_resized = self.run.draws.is_resized[row]
        earlier, *to_photo = self._to_photo(row, ["", *(trace.key for trace in traces)])
        others, framed = np.eye(3), []
        for trace, first in zip(traces, to_photo, strict=True):
            columns = self.columns.get(trace.key) or self.columns.get(trace.key.rpartition(".")[0])
            is_on_photo = columns and columns.planned.is_on_photo
            is_on_photo = is_on_photo and (is_resized or not (columns and columns.planned.is_fused))
            if trace.matrix is not None and not is_on_photo:
                others = others @ trace.matrix
            matrix = None if trace.matrix is None else np.linalg.solve(earlier, first @ others)
            patch = trace.patch
            if patch and columns and is_on_photo:
                patch = self._on_frame(patch, Size(*columns.values(self.table[row])[ROOM]))
            framed.append(replace(trace, matrix=matrix, patch=patch))
            earlier = first @ others
        return framed

    def _on_frame(self, patch: tuple[float, ...], photo: Size) -> tuple[float, ...]:
        """Map a rectangle on a whole photo to that photo as it is fitted to the policy's size."""
        back = fitting_each(photo, self.run.plan.source, self.policy.fit)[0]
        scale, shift = back.diagonal()[:2], back[:2, 2]
        return (*((patch[:2] - shift) / scale).tolist(), *(patch[2:] / scale).tolist())

    def _to_photo(self, row: int, keys: Sequence[str]) -> np.ndarray:
        """Return, for each key, the fused resize's matrix if the policy had ended at that step."""
        tables = self.table[[row] * len(keys)]
        for table, key in zip(tables, keys, strict=True):
            what_if.stop_after(self.columns, table, key)
        return self.batch.run_by(tables, [row] * len(keys)).to_photo()

    def _traced(self, application: Application, row: int) -> StepTrace:
        op, step, own = application.op, application.step, self.table[row]
        fires, values = application.fires(own), application.values(own)
        number = int(application.key.partition(".")[0])
        before, after = self.policy.canvases(self.run.plan.source)[number - 1 :][:2]
        # a row that skips a change of size is still fitted to the new size
        matrix = fitting(before, after, self.policy.fit)
        if fires and application.columns and op and (op.is_geometric or op.placement):
            transforms = transform_chain([application.columns.geometry(own[None])], before)
            matrix = product(*(each.matrix for each in reversed(transforms)))
        if fires and application.columns and op and op.tiles:
            matrix = call(op.tiles, application.columns.values(own[None]))[0].matrix
        partners: tuple[Partner, ...] = ()
        if fires and step.op.partners:
            rows, shares = (part[row, 1:].tolist() for part in self._mixes[str(number)])
            partners = tuple(each for each in map(Partner, rows, shares) if each.share > 0)
        about = {**op.shown_params, **op.readings} if op else {}
        sides = ("left", "top", "width", "height") if fires and op and op.covers else ()
        return StepTrace(
            key=application.key,
            name=application.name,
            title=op.title if op else "Identity" if application.columns else "No op",
            fired=fires,
            caption=application.caption(own, self._names(application, row)) if fires else "",
            values=values,
            units={key: getattr(about.get(key), "unit", "") for key in values},
            allowed_ranges=application.allowed_ranges(own),
            help=op.help if op else "",
            gate=_gate(application, application.fires(self.batch.drawn[row]), fires),
            is_enabled=step.enabled,
            can_switch=application.can_switch,
            layer_of=step.op.title if application.is_layer else "",
            mixes=step.op.partners > 0,
            partners=partners,
            matrix=None if fires and op and op.kind is Kind.BEND else matrix[0],
            canvas=after,
            patch=tuple(values[side] for side in sides),
        )


def _gate(application: Application, fired: bool, fires: bool) -> str:
    """Say why a step acted or not. `fired` is as drawn, and `fires` is after the user's changes."""
    step = application.step
    if not step.enabled:
        return "Switched off in the policy."
    if application.is_layer:
        fired = application.columns is not None
        said = f"The layer's gate {'fired' if fired else 'did not fire'}."
    elif step.p == 1:
        said = "It always acts."
    else:
        said = f"Its gate {'fired' if fired else 'did not fire'}, at p {step.p:g}."
    return said if fires == fired else f"{said} You switched it {'on' if fires else 'off'}."
