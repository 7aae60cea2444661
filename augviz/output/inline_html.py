"""HTML that carries its own pictures and styles, for a notebook's cell or a page of its own."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import png_encode
from jinja2 import Environment
from markupsafe import Markup

_STYLE = Path(__file__).with_name("inline.css")


def render(template: Path, **values: Any) -> str:
    """All text is escaped. The filter `img` makes an element of an array."""
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["img"] = _img
    body = environment.from_string(template.read_text(encoding="utf-8")).render(values)
    return f"<style>{_STYLE.read_text(encoding='utf-8')}</style>{body}"


def page(title: str, body: str) -> str:
    head = '<meta charset="utf-8"><meta name="color-scheme" content="light dark">'
    head += '<meta name="viewport" content="width=device-width">'
    return f'<!doctype html>{head}<title>{title}</title><body style="margin: 24px">{body}'


def as_address(picture: np.ndarray) -> str:
    content = bytes(png_encode(np.ascontiguousarray(picture)))
    return f"data:image/png;base64,{b64encode(content).decode()}"


def _img(picture: np.ndarray, words: str = "", side: int = 224) -> Markup:
    """Its longer side is shown at `side`. A small one keeps its pixels sharp."""
    zoom = side / max(picture.shape[:2])
    element = Markup('<img src="{}" alt="{}" width="{}" class="{}">')
    width = round(picture.shape[1] * zoom)
    return element.format(as_address(picture), words, width, "coarse" * (zoom >= 2))
