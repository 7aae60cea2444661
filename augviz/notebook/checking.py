"""`augviz.check`, which looks for bugs in what a model receives."""

from typing import Any

from augviz.debugging.checks import run
from augviz.debugging.checks.report import Report
from augviz.interop.augmentations import pipeline_of
from augviz.interop.own_pipeline import OwnPipeline
from augviz.interop.user_code import LiveCode
from augviz.notebook.inputs import as_augmentation, images_in, loaders_in, name_of


def check(subject: Any, data: Any = None, *, training: bool | None = None) -> Report:
    """Find the bugs in what a model receives from a loader, a dataset, a transform or a policy.

    It fetches some hundreds of samples, and leaves your random generators as they were.

    Args:
        subject: What to check. For a Lightning data module, its training and validation loaders.
        data: Images for a transform or a policy, in any form that `show` takes. By default the
            built-in samples. For a loader, the folder or file of its photos' boxes and keypoints.
        training: Whether the data is for training or for evaluation. By default its variable's
            name tells, or the dataset does.

    Returns:
        A report that displays itself in a notebook, and has `save(path)` for an HTML page. Each of
        its `findings` has a `kind`, a `step` and a `message`. Its `unchecked` has a sentence for
        each thing that could not be checked.

    Raises:
        DataError: It is none of those things, or gives no image.
    """
    given = None if data is None else images_in(data)
    if loaders := loaders_in(subject):
        codes = (LiveCode(each, given) for each in loaders)
        return Report.joined(
            run.check(OwnPipeline.of(code), code.collection, code.title, training) for code in codes
        )
    collection, name = given or images_in(None), name_of(subject)
    pipeline = pipeline_of(as_augmentation(subject, collection, name), collection)
    return run.check(pipeline, collection, name, training)
