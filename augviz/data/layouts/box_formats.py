"""Work out what a box's four numbers mean, where no format says."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from augviz.data.account import Account
from augviz.data.files import UnreadableError
from augviz.data.images import read_header
from augviz.data.index import spread
from augviz.data.layouts.sheets import Sheet

# Each takes the four numbers to left, top, right and bottom.
_TO_CORNERS = {
    "xyxy": np.eye(4),
    "xywh": np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]),
    "cxcywh": np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]),
    "yxyx": np.eye(4)[[1, 0, 3, 2]],
}
_LOOKED_AT, _SLACK, _LARGEST_SHARE = 50, 0.02, 1.5


def usual_for(fields: Collection[str]) -> str:
    """COCO calls a box "bbox", and torchvision "boxes"."""
    return "?xyxy" if {"box", "boxes"} & set(fields) else "?xywh"


def settle(sheets: list[Sheet], account: Account, known: str) -> None:
    """Make corners of the sheets' boxes. A `known` format that starts with "?" only breaks ties."""
    boxed = [sheet for sheet in sheets if sheet.shapes]
    if not boxed:
        return
    in_shares = all(np.abs(_boxes(sheet)).max() <= _LARGEST_SHARE for sheet in boxed)
    candidates = sorted(_TO_CORNERS, key=lambda name: name != known.lstrip("?"))
    is_sure = not known.startswith("?")
    if not is_sure:
        if in_shares and known == "?xywh":
            candidates = ["cxcywh", "xyxy", "xywh", "yxyx"]
        fitting = _fitting(candidates, boxed, in_shares)
        is_sure = not set(fitting[1:]) - {"yxyx"}
        candidates = fitting + (candidates if is_sure else [])
    matrix = _TO_CORNERS[account.choose("box_format", candidates, is_sure)]
    for sheet in boxed:
        boxes = zip(sheet.shapes, (_boxes(sheet) @ matrix).tolist(), strict=True)
        sheet.shapes = [s._replace(thing=s.thing._replace(box=box)) for s, box in boxes]
        sheet.in_shares = in_shares


def _boxes(sheet: Sheet) -> np.ndarray:
    return np.array([shape.thing.box for shape in sheet.shapes], np.float64)


def _fitting(candidates: list[str], sheets: list[Sheet], in_shares: bool) -> list[str]:
    """Those under which most boxes have an area and lie within their images."""
    boxes, limits = [np.zeros((1, 4))], [np.ones((1, 2))]
    for sheet in spread(sheets, _LOOKED_AT):
        with suppress(UnreadableError):
            size = (1, 1) if in_shares else (sheet.size or read_header(sheet.picture).size)
            boxes.append(_boxes(sheet))
            limits.append(np.tile(size[::-1], (len(sheet.shapes), 1)))
    given, limit = np.concatenate(boxes), np.concatenate(limits)

    def share(name: str) -> float:
        low, high = np.split(given @ _TO_CORNERS[name], 2, axis=1)
        fits = (low < high) & (low >= -_SLACK * limit) & (high <= (1 + _SLACK) * limit)
        return float(fits.all(axis=1).mean())

    best = max(map(share, candidates))
    return [name for name in candidates if share(name) >= best - _SLACK]
