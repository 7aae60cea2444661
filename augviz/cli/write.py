"""`augviz write`: save augmented copies of a dataset to disk."""

import re
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.data.progress import to_terminal
from augviz.errors import DataError, shorten
from augviz.policy.lookup import find_policy
from augviz.text import counted
from augviz.writing import run
from augviz.writing.layouts import LAYOUTS
from augviz.writing.plan import MOST_COPIES, Plan, WriteOptions


@opens_data
def write(
    data: DataArgument,
    *,
    policy: Annotated[
        str,
        typer.Option(
            help="The policy to apply: a policy file, the name of a preset, or a timm string."
        ),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="The folder to write the dataset to. It must be new or empty."
        ),
    ],
    copies: Annotated[
        int,
        typer.Option(
            min=1, max=MOST_COPIES, help="How many augmented copies to make of each training image."
        ),
    ] = 1,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="LAYOUT",
            help=f"The dataset layout to write. One of {', '.join(LAYOUTS)}. Default: the layout "
            "of DATA.",
        ),
    ] = None,
    balance: Annotated[
        bool,
        typer.Option(
            "--balance",
            help="Make more copies of rare classes, so that each has about as many images as the "
            "commonest class.",
        ),
    ] = False,
    copies_of: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=N",
            help="Set the number of copies for the images of one class, as in cat=5. Repeat the "
            "option for more classes.",
        ),
    ] = None,
    originals: Annotated[
        bool,
        typer.Option(
            "--originals", help="Also include each training image unchanged, beside its copies."
        ),
    ] = False,
    format: Annotated[
        Literal["jpg", "png"] | None,
        typer.Option(
            case_sensitive=False,
            help="The file format of the copies: jpg or png. Default: jpg if the original is a "
            "JPEG, and otherwise png.",
        ),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(
            min=0, max=2**53, help="The random seed, which decides how each copy is augmented."
        ),
    ] = 0,
    shard: Annotated[
        str,
        typer.Option(
            metavar="I/N",
            help="Split the work into N parts and write only part I, counted from 1, as in 2/4. "
            "Use this to share the work between machines.",
        ),
    ] = "1/1",
) -> None:
    """Only training images are augmented. Validation and test images are copied unchanged. If the
    command is interrupted, run it again to continue where it stopped.
    """
    if data.path is None:
        raise DataError("Name the dataset to write copies of, as in: augviz write photos ...")
    part, by_class = _shard(shard), dict(map(_copies_of, copies_of or ()))
    chosen, collection = find_policy(policy), data()
    plan = Plan(
        collection, chosen, WriteOptions(copies, to, seed, balance, by_class, originals, format)
    )
    due = [0.0]

    def report(done: int, total: int) -> None:
        if time.monotonic() >= due[0]:
            due[0] = time.monotonic() + 0.2
            to_terminal(f"Writing: {done:,} of {total:,} images", min(done / total, 0.999))

    try:
        outcome = run.write(plan, output, part, report)
    except KeyboardInterrupt:
        to_terminal("Stopped. Run the same command again to go on.", 1)
        raise typer.Exit(130) from None
    earlier = f" Another {outcome.earlier:,} were there already." * bool(outcome.earlier)
    to_terminal(
        f"Wrote {counted(outcome.written, 'image')} to {output}, as {plan.layout.title}.{earlier}",
        1,
    )
    warn_of_skipped(collection)
    for words in plan.remarks:
        typer.echo(words, err=True)
    if not outcome.is_whole:
        typer.echo(
            "Other shards are still to come. If they write elsewhere, copy all into one folder and "
            "run this again, so that the shared label files name every image.",
            err=True,
        )


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise DataError(f"--shard takes a part from 1 and a count, as in 2/4; got {shorten(text)}.")
    return int(found[1]), int(found[2])


def _copies_of(text: str) -> tuple[str, int]:
    name, _, number = text.rpartition("=")
    if not (name and re.fullmatch(r"\d{1,4}", number.strip()) and 1 <= int(number) <= MOST_COPIES):
        raise DataError(
            f"--copies-of takes a class and from 1 to {MOST_COPIES:,} copies, as in cat=5; "
            f"got {shorten(text)}."
        )
    return name, int(number)
