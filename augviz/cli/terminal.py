"""Print text safely to a terminal, a pipe or a file, whatever its encoding is."""

import codecs
import io
import sys

import typer

_PLAINER = {"→": "->", "←": "<-", "×": "x", "−": "-", "–": "-", "…": "...", "≥": ">=", "≤": "<="}
_HANDLER = "augviz-plainer"


def accept_any_text() -> None:
    """Print a character that the encoding lacks as ASCII or as an escape, instead of failing."""
    codecs.register_error(_HANDLER, _plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def print_file(text: str) -> None:
    """Print a policy or a program as UTF-8, since that is how it will be read back."""
    typer.echo(text.encode(), nl=False)


def _plainer(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end].translate(str.maketrans(_PLAINER))
    return lacking.encode("ascii", "backslashreplace").decode(), error.end
