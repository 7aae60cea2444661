"""`augviz import`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli.shared import AsJson, require_writable, writing
from augviz.data.opening import samples
from augviz.errors import DataError
from augviz.interop.own import OwnPipeline
from augviz.policy import Policy
from augviz.policy.importing import Translation, translate_file
from augviz.policy.policy import read_file, to_text


def import_(
    file: Annotated[
        str,
        typer.Argument(
            help="Albumentations' JSON or YAML, the args.yaml of Ultralytics or timm, or "
            "FILE.py:NAME, which runs that file."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The policy file. Default: print it.")
    ] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out transforms that have no counterpart.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Each transform is reported as equal, near or missing."""
    if output:
        require_writable(output)
        if output.resolve() == Path(file).resolve():
            raise DataError(f"{output} is the file that is read. Choose another name with -o.")
    translation = _translated(file)
    if not skip_missing:
        translation.require_whole("To leave that out, add --skip-missing.")
    policy = Policy.from_dict(translation.document)
    if output:
        with writing(output):
            policy.save(output)
    if as_json:
        lines = [line._asdict() for line in translation.lines]
        typer.echo(
            json.dumps(
                {"source": translation.source, "transforms": lines, "policy": policy.to_dict()}
            )
        )
        return
    for line in translation.lines:
        became = f" → {', '.join(line.ops)}" if line.ops else ""
        words = f"{line.verdict:8}{line.title}{became}. {line.note}".strip()
        typer.echo("".join(c if c.isprintable() else "?" for c in words), err=not output)
    typer.echo(f"Wrote {output}" if output else to_text(policy), err=bool(output), nl=bool(output))


def _translated(file: str) -> Translation:
    if ":" in file and Path(file).suffix.lower() not in (".json", ".yaml", ".yml"):
        return OwnPipeline.open(file, samples()).translated()
    if file.lower().endswith(".py"):
        raise DataError(f"Name the pipeline in it, as in {file}:transform.")
    if not (translation := translate_file(read_file(file), Path(file).name)):
        raise DataError(f"{file} is a policy already.")
    return translation
