"""Other libraries' pipelines and settings, as policies."""

import json
import pickle
import sys

import keras
import numpy as np
import pytest
import yaml
from helpers import ROOT, distance, photos, policy, run_python, step

import augviz
from augviz import Policy, PolicyError
from augviz.export.catalogue import EXPORTS
from augviz.export.snippets import Context
from augviz.interop.importing.specs import spec_of
from augviz.interop.translating.files import translate_file
from augviz.interop.translating.pipelines import translate
from augviz.policy.settings import IMAGENET
from augviz.sizes import Size

PHOTO = np.array(photos(60, 90, rows=2)[1])
NORMAL = "[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]"
# Each would be far off if its geometry came first.
IN_ORDER = {
    "A.Compose([A.Downscale((0.5, 0.5), p=1), A.CenterCrop(31, 41)])": 0.1,
    "A.Compose([A.Equalize(mode='pil', p=1), A.CenterCrop(20, 20)])": 3,
    "T.Compose([T.RandomEqualize(1), T.CenterCrop(20)])": 0,
    "T.Compose([T.RandomEqualize(1), T.Resize(40), T.CenterCrop(24)])": 1,
    "T.Compose([T.GaussianBlur(19, 3), T.Resize((20, 30))])": 0.6,
    "T.Compose([T.RandomRotation((30, 30), 2), T.RandomInvert(1), T.Resize((30, 45))])": 1.5,
    "T.Compose([T.RandomResizedCrop((30, 45), (1, 1), (1.5, 1.5)), T.RandomSolarize(99, 1), "
    "T.GaussianBlur(13, 2), T.RandomAffine((0, 0), scale=(3, 3), interpolation=2)])": 1,
}
# Nothing in these is random. Each has the mean distance in levels that it may have.
FIXED = {
    f"T.Compose([T.Resize(40), T.CenterCrop(32), T.ToTensor(), T.Normalize({NORMAL})])": 0.1,
    "T.Compose([T.Resize((30, 50)), T.Pad((1, 2, 3, 4), padding_mode='reflect')])": 0.1,
    "T.Compose([T.ToTensor(), T.RandomSolarize(0.6, 1), T.Normalize([0.5] * 3, [0.5] * 3)])": 0.1,
    "V.Compose([V.ToImage(), V.RandomAffine((20, 20), scale=(1.5, 1.5), interpolation=2)])": 1,
    "V.Compose([V.ToImage(), V.RandomAffine(0, shear=(15, 15), interpolation=2, fill=40)])": 1,
    "V.Compose([V.ToImage(), V.RandomRotation((15, 15)), V.ColorJitter((1.3, 1.3))])": 1,
    "V.Compose([V.ToImage(), V.JPEG(30), V.RandomChoice([V.RandomInvert(1)] * 2)])": 0,
    "T.Compose([T.ToTensor(), T.RandomInvert(1), T.ToPILImage()])": 1,
    "A.Compose([A.Resize(30, 50), A.Transpose(p=0), A.PadIfNeeded(40, 50, border_mode=4)])": 0.3,
    "A.Compose([A.LongestMaxSize(90), A.PadIfNeeded(90, 90, fill=9), A.Normalize()])": 0.1,
    "A.Compose([A.ShiftScaleRotate((0.1, 0.1), (-0.2, -0.2), (9, 9), border_mode=1, p=1)])": 0.5,
    "A.Compose([A.OneOf([A.RandomGamma((150, 150)), A.Blur(p=0)], p=1), A.ToFloat()])": 0.7,
    "A.Compose([A.RandomBrightnessContrast((0.1, 0.1), (-0.3, -0.3), p=1), A.Solarize(p=1)])": 1.5,
} | IN_ORDER
UNEQUAL = {
    "A.Compose([A.Resize(96, 96), A.RandomCrop(16, 16, p=0.1), A.Resize(96, 96)])": "by chance",
    "T.Compose([T.RandomApply([T.CenterCrop(16)]), T.Resize((96, 96))])": "by chance",
    "T.RandomChoice([T.RandomResizedCrop(48), T.CenterCrop(48)])": "by chance",
    "T.RandomChoice([T.RandomResizedCrop(48), T.RandomResizedCrop(32)])": "different sizes",
    "A.Compose([A.RandomResizedCrop((8, 8), p=0.5)])": "that skip it",
    "T.Compose([T.Resize(40), T.RandomRotation(30), T.CenterCrop(40)])": "central square",
    "T.Compose([T.ToTensor(), T.Normalize([0.5], [0.5]), T.ColorJitter(0.2)])": "normalised",
    "T.Compose([T.RandomEqualize(), T.Resize(40), T.CenterCrop((8, 9))])": "central square",
    "T.Compose([T.Resize(40), T.GaussianBlur(5), T.RandomCrop(32)])": "before that is scaled",
    "T.Compose([T.Pad(4), T.RandomInvert(), T.RandomCrop(32)])": "The crop does the padding",
    "A.Compose([A.LongestMaxSize(9), A.InvertImg(), A.PadIfNeeded(9, 9)])": "padded at once",
    "T.Compose([T.Resize(32, max_size=40), T.CenterCrop(32)])": "max_size",
    "A.Compose([A.Normalize(p=0.5)])": "always rescales",
    "T.Compose([lambda image: T.ToTensor()(image), T.Normalize([0.5], [0.5])])": "from 0 to 1",
    "T.Compose([type('Gamma', (), {'gamma': 2, '__call__': lambda _, x: x})()])": "no translation",
}
EXPORTED = {
    "imagenet": Policy.preset(
        "none",
        size=[24, 36],
        normalize=IMAGENET,
        steps=[
            step("resized_crop", area=[0.2, 1], aspect=[0.5, 2]),
            step("horizontal_flip", p=0.25),
            step(
                "enhance", p=0.8, brightness=[0.5, 1.5], contrast=1, saturation=1, hue=[-0.1, 0.1]
            ),
            step("one_of", steps=[step("invert"), step("grayscale")], weights=[1, 0.5], p=0.5),
            step("jpeg_compression", quality=[20, 70]),
        ],
    ),
    "helpers": policy(
        step("rotate", degrees=[-10, 25], p=0.5),
        step("sharpness", factor=[0, 3]),
        step("solarize_add", addition=[0, 50], threshold=100),
        step("gamma", gamma=[0.5, 2]),
        step("noise", sigma=[0, 51]),
        fill=30,
    ),
}
OPEN = Policy.preset("none", size=[30, 30], steps=[step("invert")])
THEIRS = """
    import inspect, pickle, sys
    import albumentations as A, numpy as np, torch
    from PIL import Image
    from torchvision import transforms as T
    from torchvision.transforms import v2 as V

    root, sources, programs, photo = pickle.load(open("given.pickle", "rb"))
    sys.path += root
    from augviz.interop.importing.specs import spec_of

    found = {}
    for source in sources:
        own = eval(source)
        output = own(image=photo)["image"] if source[0] == "A" else own(Image.fromarray(photo))
        output = output.permute(1, 2, 0) if torch.is_tensor(output) else output
        found[source] = spec_of(own), np.asarray(output)
    for name, program in programs.items():
        exec(program, names := {"__name__": "exported"})
        found[name] = spec_of(names["transform"])

    from augviz.interop.libraries.albumentations import importing as albumentations
    from augviz.interop.libraries.torchvision import importing as torchvision
    needed = dict(height=8, width=8, size=(8, 8), px=2, padding=2, degrees=9, bits=3, threshold=9)
    needed |= dict(sharpness_factor=2, kernel_size=9, quality=50, max_size=8, target_size=(8, 8))
    needed |= dict(mean=[0.5], std=[0.5], dtype=torch.float32, format="XYXY")
    found["all"], rules = [], {A: albumentations.RULES, T: torchvision.RULES, V: torchvision.RULES}
    for module, name in ((m, name) for m in rules for name in rules[m] if hasattr(m, name)):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        unset = {each.name for each in parameters if each.default in (each.empty, None)}
        given = {key: needed[key] for key in needed.keys() & unset}
        given = {"size": 8} if name == "Resize" and module is not A else given
        given |= {"keep_size": False} if name == "CropAndPad" else {}
        first = A.Resize(16, 16) if module is A else module.Resize((16, 16))
        found["all"].append(spec_of([first, getattr(module, name)(**given)]))
    either = A.SomeOf([A.CLAHE(), A.Affine(rotate=(-5, 5))], 2)
    saved = A.Compose(
        [A.RandomResizedCrop((8, 9)), either, A.Normalize()],
        bbox_params=A.BboxParams("coco", min_visibility=0.3),
    )
    found["saved"] = spec_of(saved)
    A.save(saved, "saved.json"), A.save(saved, "saved.yaml", "yaml")
    pickle.dump(found, open("found.pickle", "wb"))
"""
LIBRARIES = ("albumentations", "torchvision")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("theirs")


@pytest.fixture(scope="module")
def theirs(peers, folder):
    programs = {
        (library, name): EXPORTS[library].program(chosen, Context(Size(24, 36)))
        for library in LIBRARIES
        for name, chosen in (EXPORTED | {"open": OPEN}).items()
    }
    paths = [str(ROOT), *sys.path]
    (folder / "given.pickle").write_bytes(
        pickle.dumps((paths, [*FIXED, *UNEQUAL], programs, PHOTO))
    )
    run_python(THEIRS, folder, peers)
    return pickle.loads((folder / "found.pickle").read_bytes())


@pytest.mark.parametrize("source", FIXED)
def test_the_policy_gives_their_pixels(theirs, source):
    item, expected = theirs[source]
    chosen = Policy.from_dict(translate(item).document)
    (ours,) = np.asarray(augviz.apply(chosen, PHOTO[None]))
    assert ours.shape == expected.shape and ours.dtype == expected.dtype
    to_levels = 1 if ours.dtype == np.uint8 else 255 / np.ptp(expected)
    assert np.abs(ours - expected * 1.0).mean() * to_levels <= FIXED[source]


@pytest.mark.parametrize("source", IN_ORDER)
def test_steps_keep_their_order_and_no_note_says_otherwise(theirs, source):
    translation = translate(theirs[source][0])
    assert not any("acts on" in line.note for line in translation.lines)
    swapped = Policy.from_dict(translation.document | {"geometry_first": True})
    if swapped.fused_resize.stop > 1:
        gap = np.abs(augviz.apply(swapped, PHOTO[None])[0] - theirs[source][1] * 1.0).mean()
        assert gap > 2 * IN_ORDER[source] + 1


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_exported_fit_that_was_left_open_comes_back_open(theirs, library):
    back = Policy.from_dict(translate(theirs[library, "open"]).document)
    assert "fit" in back.left_open
    assert distance(*(augviz.apply(each, PHOTO[None]) for each in (back, OPEN))) <= 1


@pytest.mark.parametrize("source", UNEQUAL)
def test_what_a_policy_does_another_way_is_not_called_equal(theirs, source):
    assert UNEQUAL[source] in " ".join(line.note for line in translate(theirs[source][0]).lines)


def test_every_rule_takes_its_transforms_defaults(theirs):
    assert len(theirs["all"]) > 100
    for item in theirs["all"]:
        translation = translate(item)
        assert not translation.missing
        Policy.from_dict(translation.document)


@pytest.mark.parametrize("name", EXPORTED)
@pytest.mark.parametrize("library", LIBRARIES)
def test_an_export_comes_back_as_it_was(theirs, library, name):
    back, own = Policy.from_dict(translate(theirs[library, name]).document), EXPORTED[name]
    assert back.steps == own.steps and back.size == own.size and back.normalize == own.normalize
    assert back.fill == own.fill


@pytest.mark.parametrize("file", ["saved.json", "saved.yaml"])
def test_a_saved_pipeline_is_the_live_one(theirs, folder, file):
    chosen = Policy.from_pipeline(folder / file)
    assert chosen == Policy.from_dict(translate(theirs["saved"]).document)
    assert chosen.size == (8, 9) and chosen.min_visibility == 0.3 and len(chosen.steps) == 3


def test_keras_layers():
    layers = [keras.layers.Resizing(30, 40), keras.layers.Rescaling(1 / 127.5, -1)]
    ours = augviz.apply(Policy.from_pipeline(keras.Sequential(layers)), PHOTO[None])
    assert distance(ours, keras.Sequential(layers)(PHOTO[None] * 1.0)) < 0.01
    chosen = Policy.from_pipeline(
        [keras.layers.RandomFlip("horizontal"), keras.layers.RandomRotation(0.1)]
    )
    assert chosen.to_dict()["steps"] == [
        step("horizontal_flip", p=0.5),
        step("rotate", degrees=[-36, 36]),
    ]
    assert chosen.border == "reflect"
    stretch = keras.layers.AutoContrast()
    dull = PHOTO[None] // np.uint8([2, 3, 4])
    assert distance(augviz.apply(Policy.from_pipeline(stretch), dull), stretch(dull * 1.0)) <= 1
    mistaken = [keras.layers.Rescaling(1 / 255), keras.layers.RandomBrightness(0.2)]
    assert "value_range" in translate(spec_of(mistaken)).lines[1].note


def test_a_step_that_a_trial_shows_only_to_convert_is_not_missing(augviz_command, tmp_path):
    (tmp_path / "train.py").write_text(
        "both = [[lambda image: image.astype('float32') / 255], [lambda image: 255 - image]]"
    )
    assert augviz_command("import", "train.py:both.0", "-o", "policy.json")[0] == 0
    assert Policy.load("policy.json").output_range == (0, 1)
    assert augviz_command("import", "train.py:both.1")[0] == 2


def test_always_apply_overrules_the_chance():
    flip = "VerticalFlip", {"p": 0, "always_apply": True}
    assert translate_file(saved(flip).encode(), "a.json").document["steps"] == [
        step("vertical_flip")
    ]


def saved(*transforms):
    named = [{"__class_fullname__": name, **more} for name, more in transforms]
    return json.dumps({"transform": {"__class_fullname__": "Compose", "transforms": named}})


def test_what_is_missing_is_an_error_that_names_it_unless_it_is_accepted(augviz_command, tmp_path):
    parts = (
        ("os.system", {}),
        ("VerticalFlip", {"p": 0.2}),
        ("RandomFog", {}),
        ("Blur", {"blur_limit": 5}),
    )
    (tmp_path / "theirs.json").write_text(
        saved(*parts, ("Rotate", {"limit": "wide"}), ("RandomRain", {"p": 0}))
    )
    status, _, error = augviz_command("import", "theirs.json", "-o", "policy.json")
    assert status == 2 and not (tmp_path / "policy.json").exists()
    assert all(
        name in error for name in ("system (step 1)", "RandomFog (step 3)", "Rotate (step 5)")
    )
    with pytest.raises(PolicyError, match="RandomFog"):
        Policy.from_pipeline("theirs.json")
    status, out, _ = augviz_command("import", "theirs.json", "-o", "policy.json", "--skip-missing")
    verdicts = [line.split()[0] for line in out.splitlines()]
    assert status == 0 and verdicts == ["missing", "equal", "missing", "near", "missing", "equal"]
    assert Policy.load("policy.json") == Policy.from_pipeline("theirs.json", skip_missing=True)


def settings(**keys):
    translation = translate_file(yaml.safe_dump(keys).encode(), "args.yaml")
    return Policy.from_dict(translation.document), translation


def test_the_settings_of_ultralytics():
    chosen, _ = settings(task="detect", mosaic=1.0, erasing=0.4)
    assert chosen == Policy.preset("ultralytics")
    chosen, told = settings(
        task="segment", imgsz=320, mosaic=0.5, copy_paste="1e-1", mixup=0.2, close_mosaic=10
    )
    assert [each.op.name for each in chosen.steps[:3]] == ["one_of", "copy_paste", "mixup"]
    assert chosen.steps[1].settings["amount"] == 0.1 and chosen.size == (320, 320)
    assert ("close_mosaic", "near") in [line[1:3] for line in told.lines]
    chosen, _ = settings(
        task="classify", imgsz=224, mosaic=1.0, auto_augment="randaugment", erasing=0.4
    )
    assert [each.op.name for each in chosen.steps] == [
        "resized_crop",
        "horizontal_flip",
        "rand_augment",
        "random_erasing",
    ]


def test_what_switches_a_trainers_steps_off():
    chosen, _ = settings(
        rect=True, mosaic=1.0, mixup=0.2, cutmix=0.1, copy_paste=0.5, task="detect"
    )
    assert not chosen.partners
    ops = [each.op.name for each in settings(hflip=0.5, color_jitter_prob=0)[0].steps]
    assert "enhance" not in ops and "horizontal_flip" in ops


def test_a_file_says_that_it_was_not_measured():
    _, told = settings(mosaic=0.5)
    assert not told.is_measured and all("not measured" in line.note for line in told.lines)


def test_the_settings_of_timm():
    recipe = {
        "aa": "rand-m9-mstd0.5-inc1",
        "reprob": 0.25,
        "remode": "pixel",
        "mixup": 0.8,
        "cutmix": 1.0,
    }
    assert settings(img_size=None, **recipe)[0] == Policy.preset("deit")
    assert [line.name for line in settings(aa="v0", hflip=0.5)[1].missing] == ["aa"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mosaic: !!python/object/apply:os.getcwd []", "cannot be read as YAML"),
        ("names: [cat]", "is no policy"),
        ("transform: {__class_fullname__: Compose, bbox_params: x}", "bbox_params"),
        ("transform: 3", "__class_fullname__"),
        ("a: &a [*a]", "nests far deeper"),
    ],
)
def test_a_file_that_is_something_else_is_refused(text, words):
    with pytest.raises(PolicyError, match=words):
        translate_file(text.encode(), "args.yaml")
