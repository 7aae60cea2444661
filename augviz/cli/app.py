"""`augviz app`: start the browser app."""

from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import command, run
from augviz.cli.data_options import DataArgument, opens_data
from augviz.cli.model_options import (
    Backbone,
    Model,
    ModelClasses,
    ModelNormalize,
    ModelRange,
    ModelSize,
    StorageAddress,
)
from augviz.cli.options import PipelineName, PolicyName, policy_for
from augviz.data.sources.opening import open_path
from augviz.interop.own_pipeline import OwnPipeline
from augviz.tuning.options import OwnModel, Tuning
from augviz.tuning.probe.judge_setup import backbone_for
from augviz.ui.server.serving import serve
from augviz.ui.state.launch import Launch


@opens_data
def app(
    context: typer.Context,
    data: DataArgument,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            help="The port to serve the app on. Default: the first free port from 8501.",
        ),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            help="The address to listen on, such as 0.0.0.0 to let other machines in. Visitors "
            "then need an access token. Default: only this machine can connect."
        ),
    ] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="Start the server without opening a browser.")
    ] = False,
    backbone: Backbone = None,
    model: Model = None,
    model_range: ModelRange = None,
    model_normalize: ModelNormalize = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    storage: StorageAddress = None,
    target: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="A folder of photos from a new camera. Match, on the Tune page, compares them "
            "with DATA.",
        ),
    ] = None,
) -> None:
    """If you give both --pipeline and --policy, the Compare page shows the two side by side."""
    judge = OwnModel.given(model, model_range, model_classes, model_size, model_normalize)
    pretrained = backbone and (backbone_for(backbone) or backbone.lower())
    tuning, collection = Tuning(judge, storage, pretrained, target), data()
    if target:
        open_path(target)  # Report a wrong folder before the app starts.
    if storage:
        from augviz.tuning.search.storage import Storage  # Optuna is slow to import.

        Storage(storage).opened()  # Report a wrong address now, and not on the Tune page.
    own = OwnPipeline.open(pipeline, collection) if pipeline else None
    launch = Launch(*policy_for(own.code.collection if own else collection, policy), tuning, own)
    if context.obj is None:
        serve(launch, port=port, host=host, headless=headless)
    else:
        context.obj.append(launch)


def launch_for(arguments: list[str]) -> Launch:
    """Parse the arguments of `augviz app` for `streamlit run`, which serves the app itself."""
    found: list[Launch] = []
    try:
        run(command("app"), arguments, prog_name="streamlit run app.py --", obj=found)
    except SystemExit:
        if not found:
            raise
    return found[0]
