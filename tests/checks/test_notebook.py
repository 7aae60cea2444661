"""`show`, `check` and `explain` in a real Jupyter kernel, and the forms of data that they take."""

import base64
import io
import re

import nbformat
import numpy as np
import pytest
from helpers import distance, photos, policy, step
from nbclient import NotebookClient
from PIL import Image
from yard import yard

import augviz

MIRROR = policy(step("horizontal_flip", p=1))
CELLS = [
    """
import augviz, random, urllib.request, numpy as np
from pathlib import Path
from PIL import Image

class Photos:
    files = sorted(Path("images").rglob("*.png"))
    def __len__(self): return len(self.files)
    def __getitem__(self, index):
        image = np.array(Image.open(self.files[index])) / 255
        return image[:, :: random.choice([1, -1])] / 255, 0

train_set = Photos()
augviz.show(train_set, count=2)
""",
    "augviz.check(train_set)",
    "augviz.explain(augviz.Policy.preset('flip_crop'), np.zeros((1, 40, 40, 3), 'uint8'), 0)",
    "app = augviz.show(train_set).open(headless=True); app",
    "status = urllib.request.urlopen(app.url + '_stcore/health').status; app.stop(); status",
]


def pictures_in(html):
    found = re.findall(r'base64,([^"]+)', html)
    return [np.array(Image.open(io.BytesIO(base64.b64decode(each)))) for each in found]


def test_each_displays_itself_in_a_kernel(tmp_path, monkeypatch):
    yard(tmp_path)
    for name in ("XDG_DATA_HOME", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    shown, checked, explained, opened, status = (c.outputs[-1]["data"] for c in notebook.cells)
    before, after, *_ = pictures_in(shown["text/html"])
    assert before.max() > 200 and after.max() <= 1 and "float64 [72, 96, 3]" in shown["text/html"]
    assert (
        "nearly constant" in checked["text/html"] and "line 10 of its cell" in checked["text/plain"]
    )
    assert len(pictures_in(explained["text/html"])) == 3
    assert "<a href=" in opened["text/html"] and status["text/plain"] == "200"


@pytest.mark.parametrize(
    "form",
    [
        lambda image: image,
        lambda image: image[None],
        lambda image: [Image.fromarray(image)],
        lambda image: image.transpose(2, 0, 1) / 255,
        lambda image: [(image, 3)],
        lambda image: {"images": image[None], "labels": [3]},
    ],
)
@pytest.mark.parametrize("transform", [MIRROR, np.fliplr])
def test_images_in_any_form(form, transform):
    image = photos(160, 200)[0]
    before, after = pictures_in(augviz.show(form(image), transform)._repr_html_())
    assert distance(before, image) == distance(after, image[:, ::-1]) == 0


def test_a_mask_is_drawn_where_it_went():
    mask = np.zeros((160, 200), np.uint8)
    mask[:, :50] = 1
    _, after = pictures_in(
        augviz.show([(np.zeros((160, 200, 3), "uint8"), mask)], MIRROR)._repr_html_()
    )
    assert np.array_equal(after.any(axis=2), mask[:, ::-1])


def test_names_stay_text_and_a_sheet_is_saved(tmp_path):
    Image.fromarray(photos()[0]).save(tmp_path / "<b onclick=x>.png")
    shown = augviz.show(tmp_path, "flip_crop")
    assert "<b onclick" not in shown._repr_html_() and "&lt;b onclick" in shown._repr_html_()
    shown.save(tmp_path / "grid.PNG")
    with Image.open(tmp_path / "grid.PNG") as sheet:
        assert sheet.format == "PNG" and sheet.width > 320


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((3,), "of type int"),
        (([],), "no images"),
        ((["a"],), "Item 0"),
        ((None, 3), "Give a policy"),
    ],
)
def test_other_things_are_refused(arguments, words):
    with pytest.raises(augviz.DataError, match=words):
        augviz.show(*arguments)
