"""`augviz describe`: show how a dataset is read."""

import json
from collections.abc import Iterator
from textwrap import fill
from typing import Annotated

import typer

from augviz.cli.data_options import DataArgument, opens_data
from augviz.cli.options import AsJson
from augviz.data.collection import Collection
from augviz.data.metadata.reading_log import TOPICS, by_reason
from augviz.data.progress import to_terminal, watching
from augviz.data.summary import described, summarise
from augviz.debugging.printing import printable
from augviz.text import counted

_LISTED_CLASSES, _LISTED_FILES = 30, 5


@opens_data
def describe(
    data: DataArgument,
    decode: Annotated[
        bool,
        typer.Option(
            "--decode", help="Decode every image. This is slower, but it finds all damaged files."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Long lists of classes and files are cut short. Add --json to get them in full."""
    collection = data()
    with watching(to_terminal):
        if decode or len(collection.headers) < len(collection.photos):
            collection.check(collection.photos, decode)
    text = json.dumps(described(collection), indent=2) if as_json else "\n".join(_lines(collection))
    typer.echo(printable(text, keep="\n"))


def _lines(collection: Collection) -> Iterator[str]:
    summary, names = summarise(collection), collection.class_names
    yield f"{counted(len(collection.photos), 'image')} from {collection.title}"
    yield from (f"  {term:<10} {fact}" for term, fact in summary.facts.items())
    if counts := [(names[label], count) for label, count in summary.by_class.items()]:
        width = max(len(name) for name, _ in counts[:_LISTED_CLASSES])
        yield f"\n{summary.counted}"
        yield from (f"  {name:<{width}} {count:>9,}" for name, count in counts[:_LISTED_CLASSES])
        yield from _more(len(counts) - _LISTED_CLASSES, "  ")
    if choices := collection.log.choices.values():
        yield "\nChoices"
    for option, taken, others, is_open in choices:
        yield f"  {TOPICS[option]}: {taken}" + " (a guess)" * is_open
        yield f"    --{option.replace('_', '-')} also takes: {', '.join(others[:10])}"
    if collection.notices:
        yield "\nNotices"
    for notice in collection.notices:
        yield fill(notice, 100, initial_indent="  ", subsequent_indent="    ")
    for title, reasons in (
        ("Skipped", collection.skipped),
        ("Left out", collection.log.left_out),
    ):
        if reasons:
            yield f"\n{title}: {len(reasons):,}"
        for reason, files in by_reason(reasons).items():
            yield f"  {reason}:"
            yield from (f"    {name}" for name in files[:_LISTED_FILES])
            yield from _more(len(files) - _LISTED_FILES, "    ")


def _more(count: int, margin: str) -> list[str]:
    return [f"{margin}and {count:,} more"] if count > 0 else []
