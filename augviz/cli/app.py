"""`augviz app`."""

from typing import Annotated

import typer

from augviz.analysis.tuning.options import OwnModel, Tuning
from augviz.cli.shared import (
    Data,
    Images,
    LabelFrame,
    Layout,
    PolicyName,
    ValueRange,
    open_data,
)
from augviz.cli.tuning import Model, ModelClasses, ModelRange, ModelSize, StorageAddress


def app(
    data: Data = None,
    policy: PolicyName = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Default: this machine only.")
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Do not open a browser.")] = False,
    images: Images = None,
    layout: Layout = None,
    value_range: ValueRange = None,
    label_frame: LabelFrame = "upright",
    model: Model = None,
    model_range: ModelRange = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    storage: StorageAddress = None,
) -> None:
    """Tune a policy in the browser."""
    from augviz.ui.launch import Launch
    from augviz.ui.server import serve

    tuning = Tuning(OwnModel.given(model, model_range, model_classes, model_size), storage)
    launch = Launch.of(open_data(data, images, layout, value_range, label_frame), policy, tuning)
    serve(launch, port=port, host=host, headless=headless)
