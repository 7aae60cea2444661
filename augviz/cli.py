"""The `augviz` command. Each command imports what it needs, so that `--help` is instant."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from augviz.environment import configure_tensorflow
from augviz.errors import DataError, PolicyError
from augviz.sizes import MAX_SIDE

if TYPE_CHECKING:
    from augviz.analysis.timings import Report
    from augviz.data.collection import Collection

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

Data = Annotated[
    Path | None,
    typer.Argument(
        help="An image, folder, zip, NumPy file or annotation file. Default: the samples."
    ),
]
Images = Annotated[
    Path | None, typer.Option(help="The images' folder, if the annotations do not lead to it.")
]
Layout = Annotated[
    str | None,
    typer.Option(
        help="coco, voc, yolo, labelme, masks, csv, classes, flat or arrays. Default: recognised."
    ),
]
ValueRange = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="BLACK WHITE", help="Of 16-bit and float images. Default: their own."),
]
LabelFrame = Annotated[
    str, typer.Option(help="Whether labels were drawn on the upright or the stored photo.")
]
PolicyName = Annotated[
    str | None,
    typer.Option("--policy", help="A policy file or a preset's name. Default: the app's own."),
]


@cli.callback(invoke_without_command=True)
def _without_a_command(context: typer.Context) -> None:
    """A workbench for image augmentation. With no command, it opens the app."""
    if context.invoked_subcommand is None:
        app()


@cli.command()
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
) -> None:
    """Tune a policy in the browser."""
    from augviz.ui.launch import Launch
    from augviz.ui.server import serve

    launch = Launch.of(_open(data, images, layout, value_range, label_frame), policy)
    serve(launch, port=port, host=host, headless=headless)


@cli.command()
def preview(
    data: Data = None,
    policy: PolicyName = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture.")] = Path("grid.png"),
    seed: Annotated[int, typer.Option(min=0, max=2**53, help="Picks images and draws.")] = 0,
    count: Annotated[int, typer.Option(min=1, max=96, help="The number of pairs.")] = 12,
    labels: Annotated[
        bool | None, typer.Option(help="Draw boxes, masks and keypoints. Default: those of DATA.")
    ] = None,
    images: Images = None,
    layout: Layout = None,
    value_range: ValueRange = None,
    label_frame: LabelFrame = "upright",
) -> None:
    """Write a sheet of images before and after a policy."""
    collection = _open(data, images, layout, value_range, label_frame)
    if output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise DataError(f"Cannot write {output}: its name must end in .png, .jpg or .webp.")

    from augviz.analysis.preview import Page, View, opening_policy
    from augviz.analysis.sheet import contact_sheet
    from augviz.policy.lookup import find_policy

    is_labelled = data is not None if labels is None else labels
    layers = collection.usual_layers if is_labelled else frozenset()
    chosen = find_policy(policy) if policy else opening_policy(collection)
    page = Page(chosen, collection, View(seed=seed, count=count, layers=layers))
    sheet = contact_sheet(page)
    for line in page.remarks + [f"Not drawn on the results: {why}" for why in page.refusals]:
        typer.echo(line, err=True)
    try:
        sheet.save(output)
    except OSError as error:
        raise DataError(f"Cannot write {output}: {error.strerror or error}.") from None
    _warn_of_skipped(collection)
    typer.echo(f"Wrote {output}", err=True)


@cli.command()
def timings(
    data: Data = None,
    policy: PolicyName = None,
    batch_size: Annotated[int, typer.Option(min=1, help="Images a batch.")] = 64,
    size: Annotated[
        int | None, typer.Option(min=1, max=MAX_SIDE, help="Image side. Default: the policy's.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu or gpu. Default: a GPU if any.")] = None,
    model_rate: Annotated[
        float | None, typer.Option(min=0.001, help="Images a second that your model consumes.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    images: Images = None,
    layout: Layout = None,
    value_range: ValueRange = None,
    label_frame: LabelFrame = "upright",
) -> None:
    """Time each op of a policy, and the whole of it."""
    collection = _open(data, images, layout, value_range, label_frame)

    from augviz.analysis.timings import at_side, measure
    from augviz.policy.lookup import find_policy

    chosen = at_side(find_policy(policy), size) if size else find_policy(policy)
    report = measure(chosen, collection, batch_size=batch_size, device=device)
    _warn_of_skipped(collection)
    if as_json:
        verdict = {"starves": report.starves(model_rate)} if model_rate else {}
        typer.echo(json.dumps(report.to_dict() | verdict, indent=2))
    else:
        typer.echo(_table(report) + (f"\n{report.verdict(model_rate)}" if model_rate else ""))


def _table(report: "Report") -> str:
    from augviz.analysis.timings import NOT_ADDITIVE

    lines = [
        f"{report.device}; batches of {report.batch_size} at {report.size}",
        "",
        f"{'ms a batch':24}{'median':>8}{'middle half':>20}{'over baseline':>16}",
    ]
    for row in report.rows:
        name = "  " + row.name.partition("/")[2] if row.kind == "inner" else row.name
        spread = f"{row.low_ms:.2f} to {row.high_ms:.2f}"
        lines.append(f"{name:24}{row.median_ms:8.2f}{spread:>20}{row.own_ms:16.2f}")
    apart = f"compile {report.compile_ms / 1000:.1f} s once, transfer {report.transfer_ms:.2f} ms"
    speed = f"{report.images_per_second:,.0f} images a second. Not included: {apart} a batch."
    return "\n".join([*lines, "", speed, NOT_ADDITIVE])


def _open(data: Path | None, images: Path | None, *options: Any) -> "Collection":
    from augviz.data.opening import open_path
    from augviz.data.options import Options
    from augviz.data.progress import to_terminal, watching

    with watching(to_terminal):
        return open_path(data, images, Options(*options))


def _warn_of_skipped(collection: "Collection") -> None:
    for notice in collection.notices:
        typer.echo(notice, err=True)
    for name, reason in collection.skipped.items():
        typer.echo(f"Skipped {name}: {reason}.", err=True)


def main() -> None:
    configure_tensorflow()
    try:
        cli(prog_name="augviz")
    except (PolicyError, DataError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
