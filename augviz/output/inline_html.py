"""Make self-contained HTML, with inline pictures and styles, for a notebook cell or a file."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import png_encode
from jinja2 import Environment
from markupsafe import Markup

_STYLE = Path(__file__).with_name("inline.css")


def render(template: Path, **values: Any) -> str:
    """Render a Jinja template with all text escaped. The filter `img` shows an array."""
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["img"] = _img
    body = environment.from_string(template.read_text(encoding="utf-8")).render(values)
    return f"<style>{_STYLE.read_text(encoding='utf-8')}</style>{body}"


def page(title: str, body: str) -> str:
    """Wrap rendered HTML in a complete document."""
    head = '<meta charset="utf-8"><meta name="color-scheme" content="light dark">'
    head += '<meta name="viewport" content="width=device-width">'
    return f'<!doctype html>{head}<title>{title}</title><body style="margin: 24px">{body}'


def as_address(picture: np.ndarray) -> str:
    """Encode a picture as a PNG data URL."""
    content = bytes(png_encode(np.ascontiguousarray(picture)))
    return f"data:image/png;base64,{b64encode(content).decode()}"


def _img(picture: np.ndarray, alt_text: str = "", side: int = 224) -> Markup:
    """Make an <img> whose longer side is `side`. A small picture is enlarged without smoothing."""
    zoom = side / max(picture.shape[:2])
    element = Markup('<img src="{}" alt="{}" width="{}" class="{}">')
    width = round(picture.shape[1] * zoom)
    return element.format(as_address(picture), alt_text, width, "coarse" * (zoom >= 2))
