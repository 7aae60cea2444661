"""A film and its blame as plain data, in the words that a reader is shown."""

from typing import Any

import numpy as np

from augviz.analysis.flags import FAULTS, FLAGS
from augviz.analysis.inspection.blame import Blame
from augviz.analysis.inspection.film import Film
from augviz.analysis.inspection.moments import Moment
from augviz.analysis.inspection.what_if import Change, Changes, can_switch, knobs
from augviz.ops import Kind

Data = dict[str, Any]

_UNITS = dict.fromkeys(("left", "top", "width", "height"), "pixels") | {
    "cover": "of the canvas",
    "share": "is this image",
    "own_weight": "is the source",
    "insets": "of the side",
}
_WORTH_SAYING = 0.05


def frames_of(film: Film, changes: Changes) -> list[Data]:
    """The source, then a frame for each moment."""
    source = {"key": "", "title": "Source", "caption": film.case.samples[0].name, "partner": None}
    frames = [source, *(_frame(film, m, changes.get(m.key, Change())) for m in film.moments)]
    pairs = zip(frames, film.footprints(), strict=True)
    return [frame | {"footprint": footprint._asdict()} for frame, footprint in pairs]


def _frame(film: Film, moment: Moment, change: Change) -> Data:
    row, (*before, own) = film.table[-1], film.case.rows
    acts, params, partner = moment.acts(row), moment.params(row), None
    if moment.step.op.kind is Kind.MIX and acts and params["share"] < 1:
        partner = {"name": before[-1].name, "id": str(before[-1].id), "share": 1 - params["share"]}
    caption = moment.caption(row, own.label, before[-1].label if before else "")
    where = (
        f"{moment.where.capitalize()} of {moment.step.op.title}"
        if moment.is_layer
        else moment.where.capitalize()
    )
    return {
        "key": moment.key,
        "title": _title(moment),
        "where": where,
        "help": moment.op.help if moment.op else "",
        "acts": acts,
        "gate": _gate(moment, moment.acts(film.drawn[-1]), acts),
        "caption": (caption or "changed nothing")
        if acts
        else "switched off"
        if change.on is False or not moment.step.enabled
        else "skipped",
        "canSwitch": can_switch(moment),
        "change": change.model_dump(exclude_defaults=True),
        "values": _values(moment, row),
        "partner": partner,
    }


def _title(moment: Moment) -> str:
    return moment.op.title if moment.op else "Identity" if moment.part else "No op"


def _gate(moment: Moment, fired: bool, acts: bool) -> str:
    step = moment.step
    if not step.enabled:
        return "Switched off in the policy."
    if moment.is_layer:
        said = "The layer's gate fired." if moment.part else "The layer's gate did not fire."
        return said + " You switched it off." * (bool(moment.part) and not acts)
    said = (
        "It always acts."
        if step.p == 1
        else f"Its gate {'fired' if fired else 'did not fire'}, at p {step.p:g}."
    )
    return said + f" You switched it {'on' if acts else 'off'}." * (acts != fired)


def _values(moment: Moment, row: np.ndarray) -> list[Data]:
    adjustable, params = knobs(moment, row), moment.op.shown_params if moment.op else {}
    return [
        {
            "key": key,
            "value": value,
            "unit": _UNITS.get(key) or getattr(params.get(key), "unit", "").removesuffix(key),
            "knob": adjustable[key]._asdict() if key in adjustable else None,
        }
        for key, value in moment.params(row).items()
        if value is not None
    ]


def blame_of(blame: Blame) -> Data:
    flag = blame.leading
    measure = blame.measure(flag)
    is_notable = flag in blame.flags or measure >= _WORTH_SAYING
    ranked = blame.ranked(flag) if is_notable else sorted(blame.suspects, key=lambda s: -s.effect)
    told = blame.flags or [flag] * is_notable
    told = [name for name in told if name != "blank" or "mostly_fill" not in told]
    return {
        "flags": [{"title": FLAGS[name].title, "isFault": name in FAULTS} for name in blame.flags],
        "sentences": [blame.sentence(name) for name in told],
        "measure": {"title": FLAGS[flag].heading, "share": measure} if is_notable else None,
        "suspects": [
            {
                "key": None if suspect.is_partners else suspect.moment.key,
                "title": _title(suspect.moment),
                "where": suspect.where,
                "without": blame.without(suspect, flag),
                "effect": suspect.effect,
            }
            for suspect in ranked
            if not suspect.is_partners or blame.without(suspect, flag) < measure - 0.01
        ],
    }
