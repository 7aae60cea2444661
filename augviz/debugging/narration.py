"""A film and its blame as plain data, in the words that a reader is shown."""

from typing import Any

from augviz.debugging.blame import Blame
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import FAULTS, FLAGS
from augviz.pipeline import Change, StepTrace

Data = dict[str, Any]

_WORTH_SAYING = 0.05


def frames_of(film: Filmstrip) -> list[Data]:
    """The source, then a frame for each step."""
    own = film.case.samples[0]
    view = film.result.first_view(-1)
    caption = own.name + (f", fitted to {view[1]}" if view and view[1] != own.size else "")
    source = {"key": "", "title": "Source", "caption": caption, "partners": []}
    frames = [source, *(_frame(film, step) for step in film.steps)]
    pairs = zip(frames, film.footprints(), strict=True)
    return [frame | {"footprint": footprint._asdict()} for frame, footprint in pairs]


def _frame(film: Filmstrip, step: StepTrace) -> Data:
    change = film.changes.get(step.key, Change())
    others = ((film.rows[row], share) for row, share in step.partners)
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
            "knob": step.knobs[key]._asdict() if key in step.knobs else None,
        }
        for key, value in step.values.items()
        if value is not None
    ]


def blame_of(blame: Blame) -> Data:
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
