"""Read pairs of frames with optical flow: FlyingChairs, Sintel, KITTI, Middlebury, loose files."""

import re
from collections import defaultdict
from collections.abc import Iterable

from augviz.data.metadata.conventions import split_of
from augviz.data.metadata.index import Index, Photo
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File, UnreadableError
from augviz.text import folded

_SAYS_FLOW = re.compile(r"(?<![a-z])flow(?![a-z])")
_FRAME = re.compile(r"(.*?)[ _-]?(?:image|img|frame|im)[ _-]?(\d+|[ab])")
_FLOW = re.compile(r"(.*?)[ _-]?(?:gt[ _-]?)?flow(?:[ _-]?(?:gt|01|fwd|forward))?")
_NUMBERED = re.compile(r"(?:opticalflowintofuture_)?(.*?)(\d+)(?:_[lr])?")
_CHAIRS_SPLITS = {"1": "train", "2": "val"}
# In order of preference.
_FLOW_FOLDERS = ("flow_occ", "flow", "flows", "optical_flow", "other-gt-flow", "flow_noc")
_FRAME_FOLDERS = (
    "clean",
    "final",
    "image_2",
    "colored_0",
    "other-data",
    "frames",
    "images",
    "frames_cleanpass",
    "frames_finalpass",
)
_GREY_FRAMES = "image_0"


def read(tree: FileTree) -> Index | None:
    pictured = [f for f in tree.pictures + tree.other_pictures if _holds_flow(f)]
    if not (flows := tree.files_of_kind(".flo") + pictured):
        return None
    frames = _Frames(set(tree.pictures) - set(pictured))
    photos: dict[str, Photo] = {}
    flows = [file for file in flows if "into_past" not in file.folder.lower()]
    splits = _chairs_splits(tree)
    for flow in sorted(flows, key=lambda file: "flow_noc" in file.folder.lower()):
        pairs = frames.next_to(flow) or frames.in_sequence(flow)
        for first, second in pairs:
            number = re.match(r"0*(\d*)", first.stem)
            split = splits.get(number[1] if number else "") or split_of(first)
            photo = Photo(first.name, first, split=split, motion=(second, flow))
            photos.setdefault(first.name, photo)
        if not pairs and flow.suffix != ".png":  # a PNG may be named "flow" by chance
            tree.log.skipped[flow.name] = "its two frames were not found"
    for first in frames.unclaimed(photos.values()):
        tree.log.skipped[first.name] = "its flow was not found"
    return Index([photos[name] for name in sorted(photos)], has_flow=True)


def _chairs_splits(tree: FileTree) -> dict[str, str]:
    """Map each pair's number to its split, which is on that line of FlyingChairs_train_val.txt."""
    for file in tree.files_of_kind(".txt"):
        if file.stem.lower().endswith("train_val"):
            with tree.log.skipping():
                codes = file.text().split()
                if not set(codes) <= set(_CHAIRS_SPLITS):
                    raise UnreadableError(file.name, "each line must be 1 (train) or 2 (val)")
                tree.log.take(file)
                return {str(n): _CHAIRS_SPLITS[code] for n, code in enumerate(codes, start=1)}
    return {}


def _holds_flow(file: File) -> bool:
    in_folder = not set(_FLOW_FOLDERS).isdisjoint(file.folder.lower().split("/"))
    is_named = _SAYS_FLOW.search(folded(file.stem)) and not _FRAME.fullmatch(folded(file.stem))
    is_frame = _FRAME.fullmatch(folded(file.stem)) and file.suffix == ".png"
    return file.suffix in (".png", ".pfm") and bool(is_named or (in_folder and not is_frame))


def _scene(folder: str) -> tuple[str, str]:
    """Split a folder's path into the scene and the role, such as "flow" or "clean"."""
    parts, roles = folded(folder).split("/"), (*_FLOW_FOLDERS, *_FRAME_FOLDERS, _GREY_FRAMES)
    role = next((part for part in reversed(parts) if part in roles), "")
    return "/".join(part for part in parts if part not in ("", role, "into_future")), role


class _Frames:
    def __init__(self, pictures: set[File]) -> None:
        self._groups: dict[tuple[str, str], list[tuple[int, File]]] = defaultdict(list)
        self._numbered: dict[tuple[str, str, int], dict[str, File]] = defaultdict(dict)
        for file in pictures:
            stem, (scene, role) = folded(file.stem), _scene(file.folder)
            if found := _FRAME.fullmatch(stem):
                self._groups[file.folder, found[1]].append((int(found[2], 12), file))
            if found := _NUMBERED.fullmatch(stem):
                self._numbered[scene, found[1], int(found[2])][role] = file

    def next_to(self, flow: File) -> list[tuple[File, File]]:
        """Return the two frames in a flow file's folder, such as 7_img1 and 7_img2 for 7_flow."""
        found = _FLOW.fullmatch(folded(flow.stem))
        group = self._groups.get((flow.folder, found[1]), []) if found else []
        ordered = [file for _, file in sorted(group, key=lambda pair: (pair[0], pair[1].name))]
        return [(ordered[0], ordered[1])] if len(ordered) == 2 else []

    def unclaimed(self, photos: Iterable[Photo]) -> list[File]:
        """Return the first frames of pairs with no flow file, in folders where others have one."""
        beside = {p.name: p.motion[1].folder for p in photos if p.motion}
        folders = set(beside.values())
        pairs = (own for (at, _), own in self._groups.items() if at in folders and len(own) == 2)
        firsts = (min(own, key=lambda each: each[0])[1] for own in pairs)
        return [file for file in firsts if file.name not in beside]

    def in_sequence(self, flow: File) -> list[tuple[File, File]]:
        """Return the frame with the flow's number and the next, for each render pass with both."""
        if not (found := _NUMBERED.fullmatch(folded(flow.stem))):
            return []
        scene, name, number = (
            _scene(flow.folder)[0],
            found[1].replace("flow", "frame"),
            int(found[2]),
        )
        firsts, seconds = (self._numbered.get((scene, name, number + n), {}) for n in (0, 1))
        roles = sorted(firsts.keys() & seconds.keys())
        roles = [role for role in roles if role != _GREY_FRAMES] or roles
        return [(firsts[role], seconds[role]) for role in roles]
