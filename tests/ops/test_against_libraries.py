"""The ops of common recipes, against the libraries that people know them from."""

import pickle

import numpy as np
import pytest
from helpers import distance, drawn_for, photos, policy, run_python, step, traced

from augviz.ops import learnt

IMAGES = np.array(photos(50, 70, rows=3))
# Each with their transform, and the mean distance in levels. OpenCV keeps L*a*b* in 8 bits.
FIXED = {
    "clahe": (step("clahe", clip_limit=3), "A.CLAHE((3, 3))", 2.5),
    "clahe 2": (step("clahe", clip_limit=9, grid=2), "A.CLAHE((9, 9), (2, 2))", 2.5),
    "clahe grey": (step("clahe", clip_limit=9, grid=3), "A.CLAHE((9, 9), (3, 3))", 0.01),
    "jpeg": (
        step("jpeg_compression", quality=25),
        "A.Sequential([BGR, A.ImageCompression(quality_range=(25, 25), p=1), BGR], 1)",
        0,
    ),
    "median": (step("median_blur", radius=3), "A.MedianBlur((7, 7))", 0),
    "motion": (
        step("motion_blur", length=9, degrees=-35),
        "A.MotionBlur((9, 9), False, (35, 35), (0, 0))",
        0.05,
    ),
    "downscale": (step("downscale", scale=0.36), "A.Downscale((0.36, 0.36))", 0),
    "smoothly": (
        step("downscale", scale=0.4, method="bilinear"),
        "A.Downscale((0.4, 0.4), {'upscale': 1, 'downscale': 1})",
        0.3,
    ),
    "rgb": (
        step("rgb_shift", red=20, green=-30, blue=0),
        "A.RGBShift((20, 20), (-30, -30), (0, 0))",
        0.7,
    ),
    "levels": (
        step("levels", gain=1.25, offset=-51),
        "A.RandomBrightnessContrast((-0.2, -0.2), (0.25, 0.25))",
        0.6,
    ),
    "lens": (step("lens_distortion", k=0.5), "A.Lambda(undistort)", 0.3),
    "turned": (step("rotate", degrees=30), "A.Rotate((30, 30), border_mode=4)", 0.4),
    "affine": (
        step("affine", scale=0.8, degrees=20, shear_x=0.2, x=0.1),
        "A.Affine(0.8, {'x': 0.1, 'y': 0}, None, 20, {'x': 11.31, 'y': 0}, border_mode=4)",
        0.5,
    ),
}
THEIRS = """
    import pickle
    import albumentations as A, cv2, numpy as np, torch
    from torchvision import tv_tensors
    from torchvision.transforms import v2

    sources, images, boxes = pickle.load(open("given.pickle", "rb"))
    torch.manual_seed(0)
    BGR = A.Lambda(lambda image, **_: image[..., ::-1].copy())

    def undistort(image, **_):  # OpticalDistortion does this half a pixel off centre
        camera = np.array([[70, 0, 34.5], [0, 50, 24.5], [0, 0, 1]])
        k = np.array([0.5, 0.5, 0, 0])
        maps = cv2.initUndistortRectifyMap(camera, k, None, camera, (70, 50), cv2.CV_32FC1)
        return cv2.remap(image, *maps, 1, borderMode=4)

    found = {}
    for name, source in sources.items():
        own = images[..., :1] if "grey" in name else images
        found[name] = np.stack([eval(source)(image=e, force_apply=True)["image"] for e in own])
    found["pairs"] = {each.value: v2.AutoAugment(each)._policies for each in v2.AutoAugmentPolicy}
    sample = [tv_tensors.Image(torch.zeros(3, 240, 360))]
    elastic = v2.ElasticTransform(200.0, 6.0)
    fields = [elastic.make_params(sample)["displacement"][0, ..., 0] * 180 for _ in range(6)]
    found["shifts"] = np.stack(fields)
    sample.append(tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=(240, 360)))
    crops = (v2.RandomIoUCrop().make_params(sample) for _ in range(1000))
    found["covers"] = [crop.get("width", 360) * crop.get("height", 240) / 86400 for crop in crops]
    pickle.dump(found, open("found.pickle", "wb"))
"""
BOXES = [[20, 30, 200, 190], [250, 20, 330, 90]]


@pytest.fixture(scope="module")
def theirs(peers, tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("theirs"), {k: v[1] for k, v in FIXED.items()}
    (folder / "given.pickle").write_bytes(pickle.dumps((sources, IMAGES, BOXES)))
    run_python(THEIRS, folder, peers)
    return pickle.loads((folder / "found.pickle").read_bytes())


@pytest.mark.parametrize("name", FIXED)
def test_it_gives_the_pixels_of_albumentations(theirs, name):
    own, _, tolerance = FIXED[name]
    ours, _ = traced(policy(own, border="reflect"), IMAGES[..., :1] if "grey" in name else IMAGES)
    assert np.abs(ours - theirs[name].astype(float)).mean() <= tolerance


def test_auto_augment_has_torchvisions_pairs(theirs):
    for name, pairs in theirs["pairs"].items():
        spelt = [[(op.replace("_", ""), p, m) for op, p, m in pair] for pair in learnt.pairs(name)]
        assert spelt == [
            [(op.lower().replace("color", "saturation"), p, m or 0) for op, p, m in pair]
            for pair in pairs
        ]


def test_elastic_shifts_as_far_and_as_smoothly_as_torchvisions(theirs):
    amount = 200 / (4 * np.sqrt(3 * np.pi) * 6)
    ramps = np.broadcast_to(np.linspace(0, 1, 120, dtype=np.float32)[:, None], (12, 80, 120, 1))
    moved, _ = traced(policy(step("elastic", amount=amount, sigma=6), border="edge"), ramps)
    shifts = 119 * (moved - ramps)[..., 0]

    def statistics(field):
        field = field[:, 20:-20, 20:-20]
        return field.std(), np.diff(field, axis=1).std(), np.diff(field, axis=2).std()

    assert np.allclose(statistics(shifts), statistics(theirs["shifts"]), rtol=0.12)


def test_the_iou_crop_keeps_as_much_as_torchvisions(theirs):
    draw = drawn_for(policy(step("iou_crop")), (24, 36), 1000, boxes=np.array([BOXES] * 1000) / 10)
    levels = np.linspace(0.05, 0.95, 10)
    assert (
        distance(np.quantile(draw.values["cover"], levels), np.quantile(theirs["covers"], levels))
        < 0.07
    )
