"""A page of tiles, and its captions."""

import numpy as np
import pytest
from helpers import distance, grid_of, policy, step

import augviz
from augviz.data.collection import PhotoFilter
from augviz.data.sources.opening import samples
from augviz.ops import OPS, Kind
from augviz.pictures.grid import View
from augviz.policy.labels import with_flip_pairs
from augviz.runtime.bundled import SAMPLES

SMALL = {"size": [24, 36]}


def _as_batch(example):
    is_dict = isinstance(example, dict)
    return {key: _as_batch(own) for key, own in example.items()} if is_dict else example[None]


def test_a_preview_is_apply_on_the_files_themselves():
    chosen = policy(step("rotate"), **SMALL)
    grid = grid_of(chosen, samples(), View(seed=4, page=1, count=2))
    assert [photo for photo, _ in grid.tiles] == samples().shuffled(4)[2:4]
    for (photo, _), shown in zip(grid.tiles, grid.augment()[0], strict=True):
        image = augviz.read_image(photo.source.place)[None]
        assert distance(shown, augviz.apply(chosen, image, seed=4, ids=[photo.id])[0]) == 0


def test_many_draws_are_one_photo_in_successive_epochs_with_other_partners():
    cat, chosen = samples().photos[3], policy(step("rotate"), **SMALL)
    grid = grid_of(chosen, samples(), View(page=1, count=3, focus=cat.id))
    assert grid.tiles == [(cat, 3), (cat, 4), (cat, 5)]
    assert cat.id not in [partner.id for partner in grid.batch[::2]]
    assert (
        distance(
            grid.augment()[0][1],
            augviz.apply(chosen, grid.sources().images[:1], seed=0, epoch=4, ids=[cat.id])[0],
        )
        == 0
    )


def test_captions_say_what_was_drawn():
    steps = (
        step("rotate", degrees=9),
        step("invert", p=0),
        step("equalize"),
        step("mixup", alpha=100),
    )
    grid = grid_of(policy(*steps, **SMALL), samples(), View())
    for row, caption in enumerate(grid.augment().captions):
        turned, equalized, mix = caption.split(", ")
        assert (turned, equalized) == ("turned 9° left", "equalized")
        own, own_name, _, other, other_name = mix.split()
        assert (own_name, other_name) == (grid.tiles[row][0].label, grid.tiles[row - 1][0].label)
        assert int(own[:-1]) + int(other[:-1]) == 100


@pytest.mark.parametrize(
    ("source", "words"), [([24, 36], "unchanged"), ([48, 48], "only brought to size")]
)
def test_a_caption_tells_a_fit_from_no_change(source, words):
    grid = grid_of(policy(source_size=source, **SMALL), samples(), View())
    assert set(grid.augment().captions) == {words}


def test_every_op_has_a_caption():
    plain = [op for op in OPS.values() if op.kind is not Kind.CHOICE and not op.resizes]
    for op in plain:
        values = {key: param.start for key, param in op.params.items()}
        captions = grid_of(policy(step(op.name, **values), **SMALL), samples(), View()).augment()[1]
        assert set(captions) != {"unchanged"}, op.name


def test_a_preview_that_would_be_too_large_is_refused():
    with pytest.raises(augviz.PolicyError, match="up to 2048"):
        grid_of(policy(size=[4000, 4000]), samples(), View())


def test_a_previews_labels_are_apply_on_the_datasets_own_examples():
    chosen = policy(step("horizontal_flip"), step("rotate"), fit="pad", **SMALL)
    view = View(only=PhotoFilter(name="cameraman"), layers=frozenset(samples().kinds))
    grid = grid_of(chosen, samples(), view)
    ((photo, _),), shown = grid.tiles, grid.augment().overlay
    example = augviz.open_dataset(SAMPLES)[samples().photos.index(photo)]
    batch = _as_batch(example)
    out = augviz.apply(with_flip_pairs(chosen, samples().index.joints.flip_pairs), batch, seed=0)
    assert [shape.name for shape in shown.shapes[0]] == ["person", "camera"]
    assert distance([s.box for s in shown.shapes[0]], out["bounding_boxes"]["boxes"][0]) < 0.01
    joints = out["keypoints"][0, 0]
    assert distance([j[:2] for j in shown.shapes[0][0].joints], joints[joints[:, 2] > 0, :2]) < 0.01
    same_classes = np.unique(
        np.stack([np.ravel(shown.tint), np.ravel(out["segmentation_masks"])]), axis=1
    )
    assert same_classes.T.tolist() == [[0, 255], [1, 0], [2, 1], [3, 7]]
