"""Build datasets from a dict of names and contents."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from helpers import photos
from PIL import Image

from augviz.data.sources.opening import open_path


def encoded(pixels=None, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(photos()[0] if pixels is None else pixels).save(file, format, **options)
    return file.getvalue()


def palette_png(indices):
    picture, file = Image.fromarray(np.uint8(indices)), io.BytesIO()
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save(file, "PNG")
    return file.getvalue()


def as_bytes(name, content):
    if isinstance(content, np.ndarray):
        return encoded(content, Image.registered_extensions()[Path(name).suffix.lower()])
    content = json.dumps(content) if isinstance(content, dict | list) else content
    return content.encode() if isinstance(content, str) else content


def made(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(as_bytes(name, content))
    return root


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(name, content))
    return file.getvalue()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content := as_bytes(name, content))
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def coco(*annotations, name="a.png", size=(24, 36), **category):
    """One image, and the classes cat and dog with the ids 3 and 17."""
    return {
        "images": [{"id": 5, "file_name": name, "height": size[0], "width": size[1]}],
        "categories": [{"id": 17, "name": "dog", **category}, {"id": 3, "name": "cat"}],
        "annotations": [{"image_id": 5, "category_id": 17, **each} for each in annotations],
    }


def voc(box=(9, 6, 27, 18), size=(24, 36), name="dog"):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    corners = "".join(f"<{key}>{value}</{key}>" for key, value in sides)
    return (
        f"<annotation><filename>old.jpg</filename><size><width>{size[1]}</width><height>{size[0]}"
        f"</height></size><object><name>{name}</name><difficult/><bndbox>{corners}</bndbox></object>"
        "</annotation>"
    )


def pets(root):
    """Six photos of the shared size, in two classes, as a collection."""
    files = {f"{('cat', 'dog')[n % 2]}/{n}.png": photo for n, photo in enumerate(photos())}
    return open_path(made(root, files))


def skies(root, counts=(60, 60), names=("above", "below")):
    """Noisy 16×16 images that are bright above or below, so that only a vertical flip confuses."""
    labels = np.repeat(np.arange(len(counts)), counts)
    images = np.random.default_rng(0).integers(0, 110, (len(labels), 16, 16, 3), np.uint8)
    images[labels % 2 == 0, :8] += 140
    images[labels % 2 == 1, 8:] += 140
    np.savez(root / "skies.npz", images=images, labels=np.array(names)[labels])
    return root / "skies.npz"
