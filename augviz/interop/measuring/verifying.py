"""Test a translation by running both sides. A transform stays "equal" only if they agree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from augviz.errors import DataError, PolicyError
from augviz.interop.importing.draft import TransformReport, Translation
from augviz.interop.measuring.comparing import Difference, difference
from augviz.interop.messages import Transform
from augviz.interop.own_pipeline import OwnPipeline
from augviz.policy import Policy

_SEQUENCE = "Compose"


def verified(own: OwnPipeline) -> Translation:
    """Translate a pipeline, measure each step alone, and then measure the steps together."""
    translation = own.translated()
    if own.reads_files:
        return translation.unmeasured("a dataset reads its own photos")
    steps = dict(_step_keys(own, own.loaded.outline.transforms, ""))
    lines = {line: steps.get(line.key, line.key) for line in translation.lines}
    fixed = own.loaded.profile.converters | own.loaded.profile.own_code
    units = [key for key in _units(own, own.loaded.outline.transforms) if key not in fixed]

    def within(unit: str) -> list[TransformReport]:
        return [line for line, key in lines.items() if f"{key}.".startswith(f"{unit}.")]

    def only(keys: Iterable[str]) -> OwnPipeline:
        return replace(own, edits=own.edits._replace(off=own.edits.off | set(units) - set(keys)))

    whole = [key for key in units if all(line.verdict != "missing" for line in within(key))]
    sizing = [key for key in whole if _sets_size(only([key]).translated())]
    found = dict.fromkeys(sizing, _measured(only(sizing))) if sizing else {}
    found |= {key: _measured(only([key])) for key in whole if key not in found}
    equal = [k for k in whole if found[k].agrees and all(e.verdict == "equal" for e in within(k))]
    overall = _measured(only(whole))
    if not overall.agrees:
        added = [key for key in equal if key in sizing]
        for key in (each for each in equal if each not in sizing):
            if added and not (together := _measured(only([*added, key]))).agrees:
                found[key] = together._replace(
                    words=f"It differs together with the others. {together.words}"
                )
            else:
                added.append(key)
    rest = _measured(only([])) if len(lines) > sum(len(within(key)) for key in units) else overall
    by_line = {line: found[key] for key in whole for line in within(key)}
    unrun = Difference(False, "It was not measured, since a part of its container is missing.")
    by_line = {line: unrun for key in units for line in within(key)} | by_line
    told = (_with(line, by_line.get(line, rest if line.key else overall)) for line in lines)
    summary = overall.words.replace("Measured:", "Measured on the whole pipeline:")
    return translation._replace(lines=tuple(told), measurement=summary, is_measured=True)


def _with(line: TransformReport, found: Difference) -> TransformReport:
    if line.verdict == "missing":
        return line
    verdict = line.verdict if found.agrees else "near"
    return line._replace(verdict=verdict, note=f"{line.note} {found.words}".strip())


def _measured(own: OwnPipeline) -> Difference:
    try:
        return difference(own, Policy.from_dict(own.translated().document))
    except (DataError, PolicyError) as error:
        return Difference(False, f"It was not measured. {error}")


def _sets_size(translation: Translation) -> bool:
    """Whether steps set the size. Such steps are measured together, as a crop needs its resize."""
    return bool(translation.missing) or "size" in translation.document


def _units(own: OwnPipeline, transforms: Sequence[Transform]) -> Iterator[str]:
    """Yield the keys of the steps that run one after another. A choice counts as one step."""
    for each in (each for each in transforms if each.key not in own.edits.off):
        is_certain = all(number.value == 1 for number in each.numbers if number.name == "p")
        if each.branches and each.name == _SEQUENCE and is_certain:
            yield from _units(own, each.branches)
        else:
            yield each.key


def _step_keys(
    own: OwnPipeline, transforms: Sequence[Transform], within: str
) -> Iterator[tuple[str, str]]:
    """Pair each report's key with its step's key. Reports do not count the steps that are off."""
    kept = (each for each in transforms if each.key not in own.edits.off)
    for number, each in enumerate(kept, start=1):
        yield (key := f"{within}{number}"), each.key
        yield from _step_keys(own, each.branches, f"{key}.")
