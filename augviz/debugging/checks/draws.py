"""Check that training data varies in each worker and epoch, and that evaluation data does not."""

import re
from collections.abc import Iterable

import numpy as np

from augviz.debugging.checks.context import CheckContext, CheckResults, Outcome, Pictures
from augviz.debugging.checks.report import Finding
from augviz.pipeline.received import Repeat
from augviz.pipeline.steps import switched_off

_BEFORE_CLAIMING = 200
"""How many further outputs must be alike before we report it, so that a rare step has a chance."""


def check_draws(context: CheckContext) -> CheckResults:
    """Detect training data that repeats itself, and evaluation data that varies."""
    if len(context.successful) < len(context.draws):  # The step that fails may be the random one.
        return
    facts = context.pipeline.randomness(context.successful[0].source)
    is_training = facts.is_training if context.is_training is None else context.is_training
    should_vary = is_training or (is_training is None and bool(facts.meant_to_vary))
    varying = _two_different(context.successful)
    if should_vary and not varying:
        varying = _two_different(context.more_draws(1000, _BEFORE_CLAIMING))
    alike = _epochs(
        context,
        [each for each in context.successful if each.source.id == context.successful[0].source.id][
            :3
        ],
    )
    yield from facts.unchecked

    if is_training is False:
        if varying:
            yield Finding(
                "random_in_evaluation",
                "augment_dataset" if facts.is_own_feed else _random_step(context, *varying),
                "This is validation or test data, and one photo comes out differently each time. "
                "Its scores will be too low, and will change from run to run.",
                "Give augment_dataset the validation part of data.split(), or pass training=False."
                if facts.is_own_feed
                else "Give it a transform of its own, with only resizing and normalising. The "
                "parts that random_split makes share one dataset, and so one transform.",
                _epochs(context, varying),
            )
    elif facts.frozen_at:
        yield Finding(
            "not_random",
            facts.frozen_at,
            "This draw comes from Python or NumPy. Dataset.map and tf.function run that code only "
            "once, to trace it, so the draw froze and every image gets the same one in each epoch.",
            "Draw with tf.random, as in tf.random.uniform([], 0, 4, tf.int32), or wrap the code "
            "in tf.numpy_function.",
            alike
            if not varying and context.pipeline.reads_files
            else context.before_and_after(context.successful[0]),
        )
    elif facts.is_cached:
        yield Finding(
            "not_random",
            facts.meant_to_vary or None,
            "The dataset is cached after it is augmented, so each epoch repeats the first.",
            "Put cache() before the map that augments.",
            alike,
        )
    elif not varying and facts.may_vary_unseen:
        yield (
            "Its samples do not vary here, but the code may augment elsewhere, as inside the model "
            "or a generator. That part is not checked."
        )
    elif not varying and should_vary:
        cause = (
            "though this step is meant to be random"
            if facts.meant_to_vary
            else "so nothing is augmented"
        )
        yield Finding(
            "not_random",
            facts.meant_to_vary or None,
            f"Each photo comes out the same in every epoch, {cause}.",
            "Look for a fixed seed that is set for each sample, for results that are cached, or "
            "for a layer that is not called with training=True."
            if facts.meant_to_vary
            else "Check that the training set was given the training transform. If you mean to "
            "train without augmenting, ignore this.",
            alike,
        )
    elif is_training is None and context.pipeline.has_own_values:
        yield (
            f"Its outputs {'vary' if varying else 'do not vary'} from epoch to epoch. Nothing says "
            "whether it is for training or for evaluation, so that is not judged."
        )
    for repeat in facts.repeats:
        if varying or repeat.is_unsharded:
            yield _repeated(context, repeat, varying or context.successful[:1])


def _two_different(draws: Iterable[Outcome]) -> list[Outcome]:
    """Two different outputs of the same photo, or an empty list if there are none."""
    first: dict[int, Outcome] = {}
    for each in (each for each in draws if not each.received.failure):
        other = first.setdefault(each.source.id, each)
        if not np.array_equal(other.received.values, each.received.values):
            return [other, each]
    return []


def _epochs(context: CheckContext, draws: list[Outcome]) -> Pictures:
    outputs = (
        (f"Epoch {n}", context.picture(each.output)) for n, each in enumerate(draws, start=1)
    )
    return (*context.before_and_after(draws[0])[:-1], *outputs)


def _random_step(context: CheckContext, one: Outcome, other: Outcome) -> str | None:
    """The name of the first step after which two epochs of a photo differ."""
    steps = context.switchable(one.source) | context.switchable(other.source)
    keys = sorted(steps, key=lambda key: [*map(int, key.split("."))])
    for count in range(len(keys) + 1):
        changes = switched_off(keys[count:])
        first, second = context.pipeline.receive([one.source, other.source], context.seed, changes)
        if not np.array_equal(first.values, second.values):
            return steps[keys[count - 1]] if count else context.own_code(one.source)
    return None


def _repeated(context: CheckContext, repeat: Repeat, draws: list[Outcome]) -> Finding:
    where = repeat.generator
    unit = "Worker" if repeat.across_workers else "Epoch"
    shown = [context.picture(each.output) for each in draws]
    pictures = tuple(
        (f"{unit} {n}, sample {m}", own) for n in (1, 2) for m, own in enumerate(shown, 1)
    )
    who = [
        *["every worker makes the same draws"] * repeat.across_workers,
        *["every epoch repeats the draws of the first"] * repeat.across_epochs,
    ]
    problem = f"In two real epochs of this loader, {', and '.join(who)}."
    if repeat.is_unsharded:
        problem = "Every worker goes through the whole dataset, so each sample comes once for each."
        fix = "In __iter__, give each worker its own share, by torch.utils.data.get_worker_info()."
    elif repeat.generator.endswith(("py_random", "random_generator")):
        problem += " Each worker starts from a copy of the generator that Albumentations keeps."
        where = re.sub(r"(\.transforms\[.*)?\.\w+$", "", where)
        held = f"get_worker_info().{where}" if where.startswith("dataset.") else where
        fix = (
            "Give the loader a worker_init_fn that reseeds the Compose, with "
            f"{held}.set_random_seed(get_worker_info().seed % 2**32)."
        )
    elif repeat.is_in_workers:
        fix = (
            "A DataLoader seeds torch, random and numpy.random anew for each worker and epoch. "
            "Draw from those and do not seed them yourself, or seed your own generator in "
            "worker_init_fn from get_worker_info().seed."
        )
    else:
        fix = (
            "With a global seed, the random ops in a map begin again with each new iterator. Use "
            "repeat() and one iterator, or Keras's random layers, or stateless ops with seeds from "
            "tf.data.Dataset.random(rerandomize_each_iteration=True)."
        )
    return Finding("repeated_draws", where or None, problem, fix, pictures)
