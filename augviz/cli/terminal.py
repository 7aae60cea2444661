"""Print to a terminal, a pipe or a file of any encoding."""

import codecs
import io
import sys

import typer

_PLAINER = {"→": "->", "←": "<-", "×": "x", "−": "-", "–": "-", "…": "...", "≥": ">=", "≤": "<="}
_HANDLER = "augviz-plainer"


def accept_any_text() -> None:
    """A character that the encoding lacks is then printed in a plainer form, or as an escape."""
    codecs.register_error(_HANDLER, _plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def print_file(text: str) -> None:
    """A policy or a program is read back as UTF-8, whatever the terminal's encoding is."""
    typer.echo(text.encode(), nl=False)


def _plainer(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end].translate(str.maketrans(_PLAINER))
    return lacking.encode("ascii", "backslashreplace").decode(), error.end
