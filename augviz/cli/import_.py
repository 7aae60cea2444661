"""`augviz import`: translate another library's pipeline into a policy."""

import json
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.options import AsJson
from augviz.cli.output import Output
from augviz.cli.terminal import print_file
from augviz.data.sources.opening import samples
from augviz.debugging.printing import printable
from augviz.errors import DataError
from augviz.interop.importing.draft import Translation
from augviz.interop.measuring.verifying import verified
from augviz.interop.own_pipeline import OwnPipeline
from augviz.interop.translating.files import translate_file
from augviz.output import atomic
from augviz.policy import Policy
from augviz.policy.policy import read_file, to_text


def import_(
    file: Annotated[
        str,
        typer.Argument(
            help="The pipeline to translate: a JSON or YAML file saved by Albumentations, the "
            "args.yaml of Ultralytics or timm, or FILE.py:NAME for a pipeline in your code. "
            "A Python file is run, so use only one that you trust."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The policy file to write. Default: print the policy."),
    ] = None,
    skip_missing: Annotated[
        bool,
        typer.Option(
            "--skip-missing",
            help="Leave out the transforms that augviz has no op for, instead of stopping with "
            "an error.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Each transform is reported as equal (an op does the same), near (an op does nearly the same)
    or missing (no op does it). A pipeline in a Python file is also run beside the new policy, to
    measure how well the two agree.
    """
    written = Output(output, inputs.named("the file that is read", file)) if output else None
    translation = _translated(file, written)
    if not skip_missing:
        translation.require_whole("To leave that out, add --skip-missing.")
    policy = Policy.from_dict(translation.document)
    if written:
        written.write_bytes(to_text(policy).encode())
    if as_json:
        lines = [line._asdict() for line in translation.lines]
        facts = {"source": translation.source, "transforms": lines, "policy": policy.to_dict()}
        measured = {"measured": translation.is_measured, "measurement": translation.measurement}
        typer.echo(json.dumps(facts | measured))
        return
    is_piped = not output or atomic.is_stream(output)
    for line in translation.lines:
        became = f" → {', '.join(line.ops)}" if line.ops else ""
        words = f"{line.verdict:8}{line.title}{became}. {line.note}".strip()
        typer.echo(printable(words), err=is_piped)
    typer.echo(translation.measurement, err=True)
    if output:
        typer.echo(f"Wrote {output}", err=True)
    else:
        print_file(to_text(policy))


def _translated(file: str, written: Output | None) -> Translation:
    if ":" in file and Path(file).suffix.lower() not in (".json", ".yaml", ".yml"):
        own = OwnPipeline.open(file, samples())
        if written:
            written.require_apart(inputs.pipeline(own))
        return verified(own)
    if file.lower().endswith(".py"):
        raise DataError(f"Name the pipeline in it, as in {file}:transform.")
    if not (translation := translate_file(read_file(file), Path(file).name)):
        raise DataError(f"{file} is a policy already.")
    return translation
