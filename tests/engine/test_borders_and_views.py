"""What shows past a picture's edge, and several views of one sample."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, on_photos, photos, policy, step
from scipy import ndimage

import augviz

BORDERS = {"reflect": "mirror", "edge": "nearest"}
"""With SciPy's names."""


def with_masks(images):
    return {"images": images, "segmentation_masks": np.array(images[..., 0], np.int32)}


@pytest.mark.parametrize("border", BORDERS)
def test_padding_is_numpys_for_images_and_masks_and_is_not_valid(border):
    chosen = policy(step("pad", offset=[5, 40], size=[32, 80]), border=border)
    out = augviz.apply(chosen, with_masks(photos()), seed=0, extras=["valid"])
    margins = [(0, 0), (5, 3), (40, 4)]
    assert distance(out["images"], np.pad(photos(), [*margins, (0, 0)], border)) == 0
    assert distance(out["segmentation_masks"], out["images"][..., 0]) == 0
    assert np.array_equal(out["valid"], np.pad(np.ones((6, 24, 36), bool), margins))


@pytest.mark.parametrize("border", BORDERS)
def test_a_turn_has_scipys_border(border):
    out = augviz.apply(policy(step("rotate", degrees=35), border=border), photos(), seed=0)
    expected = ndimage.rotate(
        photos() * 1.0, 35, (1, 2), reshape=False, order=1, mode=BORDERS[border]
    )
    assert distance(out, expected) <= 1


@pytest.mark.parametrize("border", BORDERS)
def test_a_whole_photo_has_the_border_of_its_fitted_picture(border):
    """It is shifted so far that most of what is mirrored has left the frame."""
    whole = photos().repeat(3, axis=1).repeat(3, axis=2)
    fitted = np.asarray(augviz.apply(on_photos(), whole, seed=0))
    chosen = on_photos(step("translate", x=0.75, y=-0.25), border=border)
    margins = [(0, 0), (0, 6), (27, 0)]
    for run in (augviz.apply, tf.function(augviz.apply)):
        out = run(chosen, with_masks(whole), seed=0)
        expected = np.pad(fitted, [*margins, (0, 0)], border)[:, 6:, :36]
        assert np.abs(np.float32(out["images"]) - expected).mean() < 1
        assert (
            distance(
                out["segmentation_masks"], np.pad(photos()[..., 0], margins, border)[:, 6:, :36]
            )
            == 0
        )


def test_the_margins_of_the_fit_stay_fill():
    chosen = on_photos(step("zoom", factor=0.5), size=[36, 36], fit="pad", border="edge", fill=7)
    out = np.asarray(augviz.apply(chosen, np.full((1, 48, 72, 3), 200, np.uint8), seed=0))
    assert (out[0, 6:30] == 200).all() and (out[0, :6] == 7).all() and (out[0, 30:] == 7).all()


STEPS = step("resized_crop"), step("invert", p=0.5)


def test_each_view_is_an_epoch_of_its_own_and_other_keys_are_repeated():
    batch = {"images": photos(), "labels": np.arange(6), "names": list("abcdef"), "note": "kept"}
    out = augviz.apply(policy(*STEPS, views=3), batch, seed=1, epoch=2, extras=["replay"])
    singly = [augviz.apply(policy(*STEPS), photos(), seed=1, epoch=epoch) for epoch in (6, 7, 8)]
    assert distance(out["images"], np.concatenate(singly)) == 0
    assert list(out["labels"]) == [*range(6)] * 3 and out["names"] == list("abcdef" * 3)
    assert out["note"] == "kept" and list(out["replay"]["epoch"]) == [6] * 6 + [7] * 6 + [8] * 6
    told = augviz.explain(policy(*STEPS, views=3), photos(), 8, seed=1, epoch=2)
    assert distance(told.steps[-1].image, out["images"][8]) == 0
    assert augviz.apply(policy(*STEPS, views=3), photos(), training=False).shape[0] == 6


def test_each_row_can_have_its_own_epoch():
    out = augviz.apply(policy(*STEPS), photos(), seed=1, epoch=[0, 0, 0, 5, 5, 5])
    assert distance(out[3:], augviz.apply(policy(*STEPS), photos(), seed=1, epoch=5)[3:]) == 0
    with pytest.raises(augviz.DataError, match="one per image"):
        augviz.apply(policy(*STEPS), photos(), epoch=[0, 1])


def test_both_feeds_frame_each_view_from_the_whole_photo(mixed_sizes, tmp_path):
    data, chosen = augviz.open_dataset(tmp_path), on_photos(*STEPS, views=2)
    batch = {key: [each[key] for each in data] for key in ("images", "ids")}
    expected = augviz.apply(chosen, batch, seed=4)["images"]
    specs = {"images": tf.TensorSpec([None, None, 3], tf.uint8), "ids": tf.TensorSpec([], tf.int64)}
    rows = tf.data.Dataset.from_generator(
        lambda: ({k: each[k] for k in specs} for each in data), output_signature=specs
    )
    for source in (data, rows):
        (out,) = augviz.augment_dataset(source, chosen, seed=4, shuffle=False)
        assert distance(out["images"], expected) == 0 and list(out["ids"]) == batch["ids"] * 2
        assert set(out) <= {"images", "ids", "labels"}
