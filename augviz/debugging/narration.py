"""Describe a filmstrip and its blame as JSON data, with the text that the Inspect page shows."""

from typing import Any

from augviz.debugging.blame import Blame
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import FAULTS, FLAGS
from augviz.pipeline import Change, StepTrace

Data = dict[str, Any]

_WORTH_SAYING = 0.05


def frames_of(filmstrip: Filmstrip) -> list[Data]:
    """Describe the source, and then the frame after each step."""
    own = filmstrip.case.samples[0]
    view = filmstrip.result.first_view(-1)
    caption = own.name + (f", fitted to {view[1]}" if view and view[1] != own.size else "")
    source = {"key": "", "title": "Source", "caption": caption, "partners": []}
    frames = [source, *(_frame(filmstrip, step) for step in filmstrip.steps)]
    pairs = zip(frames, filmstrip.footprints(), strict=True)
    return [frame | {"footprint": footprint._asdict()} for frame, footprint in pairs]


def _frame(filmstrip: Filmstrip, step: StepTrace) -> Data:
    change = filmstrip.changes.get(step.key, Change())
    others = ((filmstrip.rows[row], share) for row, share in step.partners)
    partners = [{"name": each.name, "id": str(each.id), "share": share} for each, share in others]
    if step.fired:
        caption = step.caption or "changed nothing"
    else:
        idle = "skipped" if step.can_switch else "changed nothing"
        caption = "switched off" if change.on is False or not step.is_enabled else idle
    where = step.where.capitalize()
    return {
        "key": step.key,
        "title": step.title,
        "where": f"{where} of {step.layer_of}" if step.layer_of else where,
        "help": step.help,
        "acts": step.fired,
        "hasFailed": bool(step.failure),
        "gate": step.gate,
        "caption": caption,
        "canSwitch": step.can_switch,
        "change": change.model_dump(exclude_defaults=True),
        "values": _values(step),
        "partners": partners,
    }


def _values(step: StepTrace) -> list[Data]:
    return [
        {
            "key": key,
            "value": value,
            "unit": step.units.get(key, "").removesuffix(key),
            "knob": step.allowed_ranges[key]._asdict() if key in step.allowed_ranges else None,
        }
        for key, value in step.values.items()
        if value is not None
    ]


def blame_of(blame: Blame) -> Data:
    """Describe the output's flags, and rank the steps by their part in the main one."""
    flag = blame.leading
    measure = blame.measure(flag)
    is_notable = flag in blame.flags or measure >= _WORTH_SAYING
    ranked = blame.ranked(flag) if is_notable else sorted(blame.suspects, key=lambda s: -s.effect)
    told = [name for name in blame.flags if name != "blank" or "mostly_fill" not in blame.flags]
    flags = [{"title": FLAGS[name].title, "isFault": name in FAULTS} for name in blame.flags]
    return {
        "flags": [{"title": "Failed", "isFault": True}] if blame.failures else flags,
        "sentences": blame.failures[:1] or [blame.sentence(name) for name in told],
        "measuresFill": "mostly_fill" not in blame.unmeasured,
        "measure": {"title": FLAGS[flag].heading, "share": measure} if is_notable else None,
        "suspects": [
            {
                "key": None if suspect.is_partners else suspect.step.key,
                "partner": suspect.partner,
                "title": suspect.step.title,
                "where": suspect.where,
                "without": blame.without(suspect, flag),
                "effect": suspect.effect,
            }
            for suspect in ranked
            if not suspect.is_partners or blame.guilt(suspect, flag) > 0.01
        ],
    }
