"""Reassign photos to splits, so that each group of near-duplicates stays in one split."""

from collections import Counter, defaultdict
from collections.abc import Collection as Set
from collections.abc import Mapping

from augviz.data.metadata.index import Photo
from augviz.errors import and_more, shorten
from augviz.text import counted

Parts = dict[str, list[Photo]]
_Places = dict[str, str]
"""The split of each photo, by its name."""


def regrouped(parts: Parts, groups: Mapping[str, int], own: Set[str]) -> tuple[Parts, list[str]]:
    """Return the splits with each group kept together, and notes for the user.

    `groups` maps each photo's name to its group. The splits named in `own` came with the dataset
    and are not changed. If no photo has to move, `parts` itself is returned, so that the dataset's
    stored searches can be continued.
    """
    before = {p.name: split for split, part in parts.items() if split not in own for p in part}
    photos = [photo for split, part in parts.items() if split not in own for photo in part]
    members = _members(photos, groups)
    notes = _about_own_splits(parts, groups, own)
    if all(len({before[photo.name] for photo in group}) == 1 for group in members):
        return parts, notes
    wanted = Counter((photo.class_name, before[photo.name]) for photo in photos)
    divided: set[str] = set()
    while True:
        whole = [photo for photo in photos if photo.class_name not in divided]
        places = _dealt(_members(whole, groups), wanted, before)
        got = Counter((photo.class_name, places[photo.name]) for photo in whole)
        if not (lacking := {name for name, split in wanted if not got[name, split]} - divided):
            break
        divided |= lacking
    for name in divided:
        places |= _in_stretches([p for p in photos if p.class_name == name], wanted)
    grouped = [group for group in members if group[1:]]
    if whole_groups := [g for g in grouped if len({places[photo.name] for photo in g}) == 1]:
        notes.append(
            f"{sum(map(len, whole_groups)):,} near-duplicates or video frames form "
            f"{counted(len(whole_groups), 'group')}, and each group stays in one split."
        )
    if divided:
        notes.append(
            f"The class {and_more(shorten(min(divided)), len(divided))} has too few different "
            "scenes to give each split its own. Near-duplicates lie on both sides, so the scores "
            "are too high. Add photos of other scenes."
        )
    if places == before:
        return parts, notes
    dealt = {split: [p for p in photos if places[p.name] == split] for split in parts}
    return {split: parts[split] if split in own else dealt[split] for split in parts}, notes


def _members(photos: list[Photo], groups: Mapping[str, int]) -> list[list[Photo]]:
    """Return the photos of each group, the largest group first."""
    found = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: photo.id):
        found[groups[photo.name]].append(photo)
    return sorted(found.values(), key=lambda group: -len(group))


def _dealt(
    members: list[list[Photo]], wanted: Counter[tuple[str, str]], before: _Places
) -> _Places:
    """Assign each group to the split that most lacks images of the group's main class."""
    mains = [Counter(p.class_name for p in group).most_common(1)[0][0] for group in members]
    left, got, places = Counter(mains), Counter[tuple[str, str]](), _Places()
    for group, name in zip(members, mains, strict=True):
        splits = [split for split in ("train", "val", "test") if wanted[name, split]]
        empty = [split for split in splits if not got[name, split]]
        splits = empty if left[name] <= len(empty) else splits
        room = {s: 1 - (got[name, s] + len(group) / 2) / wanted[name, s] for s in splits}
        split = before[group[0].name]
        if group[1:] or room.get(split, 0) <= 0:  # a unique photo stays while there is room
            split = max(room, key=room.__getitem__)
        left[name] -= 1
        got.update((photo.class_name, split) for photo in group)
        places |= {photo.name: split for photo in group}
    return places


def _in_stretches(photos: list[Photo], wanted: Counter[tuple[str, str]]) -> _Places:
    """Split a class into runs of consecutive names, so a video's frames leak only at the cuts."""
    names = sorted((photo.name for photo in photos), key=lambda name: (len(name), name))
    splits = [s for s in ("train", "val", "test") for _ in range(wanted[photos[0].class_name, s])]
    return dict(zip(names, splits, strict=True))


def _about_own_splits(parts: Parts, groups: Mapping[str, int], own: Set[str]) -> list[str]:
    """Warn of near-duplicates between the training images and the dataset's own splits.

    Those splits are the user's choice, so they are not changed. A leak below 2% is ignored.
    """
    trained = {groups[photo.name] for photo in parts["train"]}
    counts = {split: sum(groups[p.name] in trained for p in parts[split]) for split in sorted(own)}
    return [
        f"The dataset's own {split} split has {counted(count, 'image')} with a near-duplicate "
        "among the training images, so its score is too high."
        for split, count in counts.items()
        if count >= 0.02 * len(parts[split])
    ]
