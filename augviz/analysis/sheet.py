"""Draw a page of before and after pairs, with captions, as one picture."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_PAPER, _INK, _FAINT = "#ffffff", "#1b1e27", "#646b7d"
_GAP, _SEAM, _LINE, _CAPTION_LINES = 20, 4, 17, 3


def contact_sheet(
    before: np.ndarray, after: np.ndarray, names: Sequence[str], captions: Sequence[str]
) -> Image.Image:
    """Pixels are exact. Small images are enlarged by a whole factor, to leave room for words."""
    zoom = -(-160 // max(after.shape[1:3] + before.shape[1:3]))
    before, after = (batch.repeat(zoom, 1).repeat(zoom, 2) for batch in (before, after))
    split, height = before.shape[2] + _SEAM, max(before.shape[1], after.shape[1])
    width = max(split + after.shape[2], 320)
    pitch_x, pitch_y = width + _GAP, height + (1 + _CAPTION_LINES) * _LINE + _GAP
    columns = min(3, len(after))
    rows = -(-len(after) // columns)
    sheet = Image.new("RGB", (columns * pitch_x + _GAP, rows * pitch_y + _GAP), _PAPER)
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
    for number, (name, caption) in enumerate(zip(names, captions, strict=True)):
        x, y = _GAP + number % columns * pitch_x, _GAP + number // columns * pitch_y
        sheet.paste(Image.fromarray(before[number]), (x, y))
        sheet.paste(Image.fromarray(after[number]), (x + split, y))
        lines = textwrap.wrap(name, width // 7, max_lines=1, placeholder="…")
        lines += textwrap.wrap(caption, width // 7, max_lines=_CAPTION_LINES, placeholder="…")
        for line, text in enumerate(lines):
            pen.text((x, y + height + 5 + line * _LINE), text, _FAINT if line else _INK, font)
    return sheet
