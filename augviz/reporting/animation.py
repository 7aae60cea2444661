"""Animate a policy's rising strength as a GIF, which can be pasted into slides and chats."""

from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from augviz.data.collection import Collection
from augviz.pictures.grid import Grid, View
from augviz.pictures.sheet import INK, PAPER, font_of
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy
from augviz.policy.strength_series import stops

_STOPS, _ACROSS, _TILE, _GAP, _FOOT = 21, 3, 256, 8, 40
_FRAME_MS, _PAUSE_MS = 120, 1000


def sweep_gif(policy: Policy, collection: Collection, view: View) -> bytes:
    """Return a GIF of the first six tiles of the view's page, from no augmentation to the most."""
    view, sweep = replace(view, layers=frozenset()), stops(policy, _STOPS)
    frames = [
        _frame(
            Grid(PolicyPipeline.on(stop.policy, collection), collection, view)
            .augment()
            .images[: 2 * _ACROSS],
            stop.label + (" (as tuned)" if stop.is_own else ""),
            number / (_STOPS - 1),
        )
        for number, stop in enumerate(sweep)
    ]
    rests = [stop.is_own or stop in (sweep[0], sweep[-1]) for stop in sweep]
    durations = [_PAUSE_MS if rest else _FRAME_MS for rest in rests]
    file = BytesIO()
    frames[0].save(file, "GIF", append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()


def _frame(images: np.ndarray, label: str, progress: float) -> Image.Image:
    scale = _TILE / max(images.shape[1:3])
    height, width = (max(1, round(side * scale)) for side in images.shape[1:3])
    columns, rows = min(_ACROSS, len(images)), -(-len(images) // _ACROSS)
    right, foot = max(columns * (width + _GAP), _TILE + _GAP), rows * (height + _GAP) + _GAP
    frame = Image.new("RGB", (right + _GAP, foot + _FOOT), PAPER)
    method = Image.Resampling.NEAREST if scale >= 2 else Image.Resampling.LANCZOS
    for number, pixels in enumerate(images):
        row, column = divmod(number, columns)
        corner = _GAP + column * (width + _GAP), _GAP + row * (height + _GAP)
        frame.paste(Image.fromarray(pixels).resize((width, height), method), corner)
    pen = ImageDraw.Draw(frame)
    pen.rectangle((_GAP, foot, right, foot + 3), "#dcdfe7")
    pen.rectangle((_GAP, foot, _GAP + progress * (right - _GAP), foot + 3), "#4f46e5")
    pen.text((_GAP, foot + 12), label, INK, font_of(16))
    return frame
