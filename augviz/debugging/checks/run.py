"""Run all the checks on one pipeline."""

from collections.abc import Collection as Set
from collections.abc import Generator

from augviz.data.collection import Collection
from augviz.debugging.checks import colours, draws, labels, masks, values
from augviz.debugging.checks.context import CheckContext
from augviz.debugging.checks.report import Finding, Report
from augviz.pipeline import Pipeline

CHECKS = (
    values.check_failures,
    labels.check_labels,
    masks.check_values,
    values.check_range,
    colours.check_channels,
    colours.check_axes,
    draws.check_draws,
)


def checking(
    pipeline: Pipeline,
    collection: Collection,
    name: str,
    seed: int = 0,
    is_training: bool | None = None,
    kinds: Set[str] | None = None,
) -> Generator[Report, None, None]:
    """Run each check, and yield the report so far. `kinds` limits the labels that are checked."""
    context = CheckContext(
        pipeline, collection, seed, is_training, collection.kinds if kinds is None else kinds
    )
    found: list[Finding | str] = [*pipeline.gaps()]
    if not collection.is_built_in:
        refusals = pipeline.refusals(
            collection.sample(collection.by_id[context.sources[0].id]).labels
        )
        found += [f"Some labels are not checked. {why}" for why in refusals]
    description = next((each.received.description for each in context.successful), "")
    for check in CHECKS:
        found += check(context)
        findings = tuple(each for each in found if isinstance(each, Finding))
        unchecked = tuple(each for each in found if isinstance(each, str))
        yield Report(findings, unchecked).of(name, description)


def check(
    pipeline: Pipeline, collection: Collection, name: str, is_training: bool | None = None
) -> Report:
    """Run all checks, and return the final report."""
    *_, report = checking(pipeline, collection, name, 0, is_training)
    return report
