"""Draw a page of before and after pairs, with captions, as one picture."""

import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from augviz.pictures.grid import Grid
from augviz.pictures.overlays import MIDDLE, UNLABELLED, Overlay, Shape
from augviz.runtime.lazy import matplotlib

PAPER, INK, _FAINT = "#ffffff", "#1b1e27", "#646b7d"
FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_GAP, _SEAM, _LINE, _CAPTION_LINES = 20, 4, 17, 3
_CROWD_OPACITY, _DASH = 90, 5


def contact_sheet(grid: Grid, against: Grid | None = None) -> Image.Image:
    """Draw a grid's sources and outputs side by side, with exact pixels.

    Small images are enlarged by a whole factor, to leave room for the captions.

    If `against` is given, its outputs are shown on the left, as A, in place of the sources.
    """
    after, captions, moved, windows = grid.augment()
    before, others, given, _ = grid.left_side(against)
    tile_captions = [[caption] for caption in captions]
    if against:
        tile_captions = [
            [f"A, left: {a}", f"B, right: {b}"] for a, b in zip(others, captions, strict=True)
        ]
    elif windows:
        pairs = zip(given.shapes or [[] for _ in windows], windows, strict=True)
        given = given._replace(shapes=[own + more for own, more in pairs])
    zoom = -(-160 // max(after.shape[1:3] + before.shape[1:3]))
    before = overlaid(before, given, zoom, "boxes" in grid.layers)
    after = overlaid(after, moved, zoom, "boxes" in grid.layers)
    names = [photo.title for photo, _ in grid.tiles]
    split, height = before.shape[2] + _SEAM, max(before.shape[1], after.shape[1])
    width = max(split + after.shape[2], 320)
    pitch_x, pitch_y = (
        width + _GAP,
        height + (1 + _CAPTION_LINES * len(tile_captions[0])) * _LINE + _GAP,
    )
    columns = min(3, len(after))
    rows = -(-len(after) // columns)
    font = font_of(12)
    keys = _wrapped_legend(list(given.legend.items()), columns * pitch_x - _GAP, font)
    foot = rows * pitch_y + _GAP
    bottom = foot + (keys[-1][1] + _LINE + _GAP if keys else 0)
    sheet = Image.new("RGB", (columns * pitch_x + _GAP, bottom), PAPER)
    pen = ImageDraw.Draw(sheet)
    for x, y, name, colour in keys:
        pen.rounded_rectangle((_GAP + x, foot + y + 2, _GAP + x + 10, foot + y + 12), 2, colour)
        pen.text((_GAP + x + 15, foot + y), name, INK, font)
    for number, (name, words) in enumerate(zip(names, tile_captions, strict=True)):
        x, y = _GAP + number % columns * pitch_x, _GAP + number // columns * pitch_y
        sheet.paste(Image.fromarray(before[number]), (x, y))
        sheet.paste(Image.fromarray(after[number]), (x + split, y))
        lines = textwrap.wrap(name, width // 7, max_lines=1, placeholder="…")
        for caption in words:
            lines += textwrap.wrap(caption, width // 7, max_lines=_CAPTION_LINES, placeholder="…")
        for line, text in enumerate(lines):
            pen.text((x, y + height + 5 + line * _LINE), text, _FAINT if line else INK, font)
    return sheet


def font_of(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def overlaid(images: np.ndarray, overlay: Overlay, zoom: int, boxes: bool) -> np.ndarray:
    """Enlarge the images by `zoom`, and draw an overlay's masks and shapes into them."""
    if overlay.tint:
        column = Image.fromarray(images.reshape(-1, *images.shape[2:])).convert("RGBA")
        column.alpha_composite(overlay.tint.convert("RGBA"))
        images = np.asarray(column)[..., :3].reshape(images.shape)
    images = images.repeat(zoom, 1).repeat(zoom, 2)
    for number, shapes in enumerate(overlay.shapes):
        picture = Image.fromarray(images[number])
        pen = ImageDraw.Draw(picture)
        for shape in shapes:
            if shape.is_crowd:
                _draw_crowd(picture, shape, zoom)
                continue
            box = [round(zoom * edge) for edge in shape.box]
            inside = picture.crop((box[0], box[1], box[2], box[3]))
            for part in shape.parts:
                points = np.reshape(part, (-1, 2)) * zoom - box[:2]
                ImageDraw.Draw(inside).polygon(points.ravel().tolist(), outline=shape.colour)
            picture.paste(inside, (box[0], box[1]))
            if boxes:
                corner = max(box[0], box[2] - 1), max(box[1], box[3] - 1)
                pen.rectangle([*box[:2], *corner], outline=shape.colour, width=2)
            for bone in shape.bones:
                pen.line([zoom * value for value in bone], MIDDLE if shape.joints else INK)
            for x, y, colour in shape.joints:
                pen.circle((zoom * x, zoom * y), 2.5, colour, UNLABELLED)
        images[number] = picture
    return images


def _draw_crowd(picture: Image.Image, shape: Shape, zoom: int) -> None:
    """Dim a crowd's region, and draw a dashed border around it."""
    shade, border = Image.new("L", picture.size), Image.new("L", picture.size)
    for part in shape.parts:
        points = [zoom * value for value in part]
        ImageDraw.Draw(shade).polygon(points, fill=_CROWD_OPACITY)
        ImageDraw.Draw(border).line(points + points[:2], fill=255, width=2)
    down, across = np.indices((picture.height, picture.width)) // _DASH
    dashes = np.where((down + across) % 2, np.asarray(border), 0)
    picture.paste(UNLABELLED, mask=shade)
    picture.paste(UNLABELLED, mask=border)
    picture.paste(shape.colour, mask=Image.fromarray(dashes))


def _wrapped_legend(
    legend: list[tuple[str, str]], width: int, font: ImageFont.FreeTypeFont
) -> list[tuple[int, int, str, str]]:
    """Wrap the legend into lines. Return the x, y, name and colour of each entry."""
    keys, x, y = [], 0, 0
    for name, colour in legend:
        name = textwrap.shorten(name, 40, placeholder="…")
        length = round(font.getlength(name)) + 30
        x, y = (0, y + _LINE) if x and x + length > width else (x, y)
        keys.append((x, y, name, colour))
        x += length
    return keys
