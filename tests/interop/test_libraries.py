"""Albumentations, torchvision and Keras, run as they are."""

import numpy as np
import pytest
from folders import coco, made
from helpers import distance, photos
from own_pipelines import opened

from augviz.data.loading.previews import load_samples
from augviz.data.sources.opening import open_path
from augviz.debugging.audit import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.pictures.grid import Grid, View

A = "import albumentations as A\n"
V1 = "import torch\nfrom torchvision import transforms as T\n"
V2 = (
    "import torch\nfrom torchvision import tv_tensors\nfrom torchvision.transforms import v2 as T\n"
)
KERAS = "import keras\nfrom keras import layers as L\n"
NORMAL = "[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]"
SPOIL = "def blackout(image, **_): return image * 0 if random.random() < 0.15 else image\n"
RECIPES = {
    "albumentations": A
    + SPOIL
    + f"""transform = A.Compose([
        A.RandomResizedCrop((24, 36), scale=(0.5, 1.0)), A.HorizontalFlip(),
        A.OneOf([A.Blur(3), A.Lambda(image=blackout, p=0.5)], p=0.9),
        A.ShiftScaleRotate(0.05, 0.1, 10), A.Normalize({NORMAL}), A.pytorch.ToTensorV2()])""",
    "torchvision v1": V1
    + SPOIL
    + f"""transform = T.Compose([
        T.RandomResizedCrop((24, 36), (0.5, 1.0)), T.RandomApply([T.ColorJitter(0.2)], 0.5),
        T.ToTensor(), T.Lambda(blackout), T.Normalize({NORMAL})])""",
    "torchvision v2": V2
    + SPOIL
    + f"""transform = T.Compose([
        T.ToImage(), T.RandomResizedCrop((24, 36), (0.5, 1.0)), T.RandomHorizontalFlip(), blackout,
        T.RandomRotation(5, fill={{tv_tensors.Mask: 255, "others": 0}}),
        T.ToDtype(torch.float32, scale=True), T.Normalize({NORMAL})])""",
    "kornia": "import kornia.augmentation as K, torch\n"
    + """
class blackout(torch.nn.Module):
    def forward(self, image): return image * (random.random() > 0.15)
transform = K.AugmentationSequential(
    K.RandomResizedCrop((24, 36), scale=(0.5, 1.0)), K.RandomHorizontalFlip(), blackout(),
    data_keys=["input", "mask"])""",
    "keras": KERAS
    + """
class blackout(L.Layer):
    def call(self, x): return x * keras.ops.cast(keras.random.uniform(()) > 0.15, "float32")
transform = keras.Sequential([
    L.Resizing(24, 36), L.RandomFlip("horizontal"), L.RandomRotation(0.05), blackout(),
    L.Rescaling(1 / 255)])""",
}


@pytest.fixture(scope="module")
def dog(tmp_path_factory):
    """An object with an outline and two joints, off centre."""
    thing = {
        "bbox": [8, 6, 20, 12],
        "segmentation": [[8, 6, 28, 6, 28, 18, 8, 18]],
        "keypoints": [10.5, 8.5, 2, 20.5, 12.5, 2],
    }
    labels = coco({"bbox": [60, 40, 12, 8]}, thing, size=(48, 72), keypoints=["nose", "tail"])
    files = {"a.png": photos(48, 72)[1], "a.json": labels}
    return open_path(made(tmp_path_factory.mktemp("dog"), files))


def sample_of(collection, kinds=()):
    return load_samples(collection, collection.photos, None, kinds).samples[0]


@pytest.mark.parametrize("library", RECIPES)
def test_a_recipe_opens_replays_is_blamed_and_comes_back_as_code(peers, dog, tmp_path, library):
    rows = [sample_of(dog)._replace(epoch=epoch) for epoch in range(8)]

    def outputs(pipeline):
        result = pipeline.run(rows, 0)
        assert not result.failures()
        return np.stack([each.image for each in result.samples])

    with opened(tmp_path, RECIPES[library], dog) as pipeline:
        first = outputs(pipeline)
        assert first.shape == (8, 24, 36, 3) and not pipeline.hints(())
        assert distance(outputs(pipeline), first) == 0 < distance(first[:4], first[4:])
        assert np.median(first.mean((1, 2, 3))) == pytest.approx(rows[0].image.mean(), abs=25)

        audit = Audit(pipeline, dog, Scope(draws=60))
        list(audit.run())
        found = results.results(audit)
        crushed = [each for each in found["worst"] if "crushed" in each["flags"]]
        assert {each["blame"] for each in crushed} == {"blackout"}

        number = next(n for n in pipeline.numbers.values() if n.name in ("scale", "factor"))
        edited = pipeline.with_numbers({number.id: [0.1] * len(number.ends)})
        expected, text = outputs(edited), edited.as_code()
    assert distance(expected, first) > 0
    (folder := tmp_path / "copy").mkdir()
    (folder / "earlier.py").write_text((tmp_path / "train.py").read_text())
    with opened(folder, text.replace("from train ", "from earlier "), dog) as copied:
        assert distance(outputs(copied), expected) == 0


def _albumentations(format, fields):
    return A + (
        "transform = A.Compose([A.HorizontalFlip(p=1), A.Crop(20, 0, 72, 30)], "
        f"A.BboxParams({format!r}, {fields}), A.KeypointParams('yx'))"
    )


@pytest.mark.parametrize(
    "text",
    [
        _albumentations("pascal_voc", None),
        _albumentations("yolo", ["classes"]),
        _albumentations("coco", ["classes", "more"]),
        V2
        + """
class Cut(T.Transform):
    def transform(self, given, _): return T.functional.crop(given, 0, 20, 30, 52)
transform = T.Compose([T.RandomHorizontalFlip(1), Cut(), T.SanitizeBoundingBoxes(),
    T.ToPureTensor()])""",
        KERAS
        + """transform = [
    L.RandomFlip("horizontal", bounding_box_format="xywh"),
    L.Resizing(24, 36, bounding_box_format="xyxy"), L.RandomContrast(0.1)]""",
    ],
    ids=["voc", "yolo", "coco", "v2", "keras"],
)
def test_labels_go_through(peers, dog, tmp_path, text):
    given = sample_of(dog, dog.kinds)
    with opened(tmp_path, text, dog) as pipeline:
        result = pipeline.run([given._replace(epoch=epoch) for epoch in range(6)], 0)
        assert Grid(pipeline, dog, View(layers=frozenset(dog.kinds))).augment().overlay.shapes[0]
    assert not result.failures()
    for objects, mask, _ in (each.labels for each in result.samples):
        lines, columns = np.nonzero(mask == 2)
        bounds = [columns.min(), lines.min(), columns.max() + 1, lines.max() + 1]
        assert objects.classes[1] == 1 and distance(objects.boxes[1], bounds) < 1.01
        if "keras" not in text:
            assert objects.classes[0] == -1 and distance(objects.boxes[1], [24, 6, 44, 18]) < 1e-3
            assert distance(objects.keypoints[1], [[41.5, 8.5, 2], [31.5, 12.5, 2]]) < 1e-3


def test_fill_is_measured_and_labels_that_stay_behind_are_named(peers, dog, tmp_path):
    text = A + "transform = A.Compose([A.Affine(scale=0.5, p=1)])"
    with opened(tmp_path, text, dog) as pipeline:
        (covered,) = pipeline.run([sample_of(dog)], 0).coverage()
        grid = Grid(pipeline, dog, View(layers=frozenset({"boxes"})))
        assert grid.augment().overlay.shapes in ([], [[]])
    assert covered.mean() == pytest.approx(0.25, abs=0.03)
    assert "no bbox_params" in grid.refusals[0]


def test_labels_that_are_not_carried_are_not_judged(peers, dog, tmp_path):
    text = A + "transform = A.Compose([A.NoOp()], keypoint_params=A.KeypointParams('xy'))"
    with opened(tmp_path, text, dog) as pipeline:
        list((audit := Audit(pipeline, dog, Scope(draws=4))).run())
        found = results.results(audit)
    assert found["faulty"] == 0 and not found["findings"]


def test_pixels_are_the_same_whether_or_not_labels_are_shown(peers, dog, tmp_path):
    text = A + "transform = A.Compose([A.RandomSizedBBoxSafeCrop(24, 36)], A.BboxParams('coco'))"
    with opened(tmp_path, text, dog) as pipeline:
        plain, shown = (
            Grid(pipeline, dog, View(layers=frozenset(layers))).augment()
            for layers in ((), ["boxes"])
        )
    assert distance(plain.images, shown.images) == 0
    assert not plain.overlay.shapes and len(shown.overlay.shapes[0]) == 2
