"""Opening large folders, and loading large photos. With `growth`, only the former's cost."""

import io
import json
import shutil
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from augviz.data.loading.previews import load_samples
from augviz.data.samples import Fitting
from augviz.data.sources.opening import open_path, samples
from augviz.sizes import Size

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import GRID, chromium, running_app

ROUNDS, CLASSES = 5, 100


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def sample_photos(width, height):
    return [
        Image.fromarray(samples().picture(photo)).resize((width, height))
        for photo in samples().photos
    ]


def class_folder(root, count):
    contents = []
    for photo in sample_photos(160, 120):
        photo.save(file := io.BytesIO(), "JPEG")
        contents.append(file.getvalue())
    for number in range(count):
        folder = root / f"class{number % CLASSES}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(contents[number % len(contents)])
    return root


def first_grid(browser, *data):
    """Seconds from launch, and the server's megabytes then."""
    started, page = time.perf_counter(), browser.new_page(viewport={"width": 1440, "height": 900})
    with running_app(*data) as server:
        page.goto(server.url)
        page.wait_for_selector(f"{GRID}[data-frame]", timeout=120_000)
        elapsed = time.perf_counter() - started
        time.sleep(2)  # compiling's scratch memory is handed back just after the frame
        memory = psutil.Process(server.pid).memory_info().rss / 10**6
        page.close()
    return elapsed, memory


def labelled(root, count, layout):
    """In train and val. Names repeat from folder to folder, which is the slowest to pair up."""
    photo, mask = io.BytesIO(), io.BytesIO()
    sample_photos(32, 24)[0].save(photo, "JPEG")
    Image.new("L", (32, 24), 1).save(mask, "PNG")
    names = [f"{'val' if n % 10 == 0 else 'train'}/{n // 100}/{n % 100}" for n in range(count)]
    files = {f"images/{name}.jpg": photo.getvalue() for name in names}
    if layout == "masks":
        files |= {f"masks/{name}.png": mask.getvalue() for name in names}
    elif layout == "yolo":
        files |= {f"labels/{name}.txt": b"0 .5 .5 .5 .5" for name in names}
    elif layout == "csv":
        rows = "".join(f"{name}.jpg,nut,1,1,9,9\n" for name in names)
        files["boxes.csv"] = f"file,class,xmin,ymin,xmax,ymax\n{rows}".encode()
    elif layout == "coco":
        document = {
            "images": [{"id": n, "file_name": f"{name}.jpg"} for n, name in enumerate(names)],
            "annotations": [
                {"image_id": n, "category_id": 1, "bbox": [1, 1, 8, 8]} for n in range(count)
            ],
            "categories": [{"id": 1, "name": "nut"}],
        }
        files["labels.json"] = json.dumps(document).encode()
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def peak_megabytes(folder):
    tracemalloc.start()
    open_path(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 10**6


def growth(root):
    print("Opening 100,000 images, and its ratio to 10,000")
    for layout in ("classes", "masks", "yolo", "coco", "csv"):
        folders = [labelled(root / str(count), count, layout) for count in (10_000, 100_000)]
        assert open_path(folders[0]).layout == layout
        few, many = np.median([[seconds(open_path, each) for each in folders] for _ in range(3)], 0)
        small, large = map(peak_megabytes, folders)
        print(f"  {layout:8}{many:5.1f} s {many / few:5.1f}× {large:5.0f} MB {large / small:5.1f}×")
        shutil.rmtree(root)


def large_folder(root):
    folder = class_folder(root, 100_000)
    with chromium() as browser:
        runs = [[first_grid(browser), first_grid(browser, folder)] for _ in range(ROUNDS)]
    few, many = np.moveaxis(runs, 1, 0)
    for name, figures in (("samples", few), ("100,000 images", many), ("difference", many - few)):
        (taken, memory), (low, high) = np.median(figures, 0), np.sort(figures[:, 0])[[0, -1]]
        print(f"First grid, {name}: {taken:.1f} s ({low:.1f} to {high:.1f}), {memory:,.0f} MB")


def large_photos(root):
    """Enlarged samples with a sensor's grain, which gives them a phone photo's file size."""
    root.mkdir()
    grain = np.random.default_rng(0).normal(0, 5, (3000, 4000, 1)).astype(np.int16)
    for number, photo in enumerate(sample_photos(4000, 3000)):
        pixels = (np.asarray(photo) + grain).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(root / f"{number}.jpg", quality=90)
    files = sorted(root.iterdir())

    def plain(file):
        return Image.open(file).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)

    def ours(quick):
        collection = open_path(root)
        load_samples(collection, collection.photos, Fitting(Size(224, 224)), quick=quick)

    contenders = {
        "Pillow, open and resize": lambda: list(map(plain, files)),
        "The same on a thread a core": lambda: list(
            ThreadPoolExecutor(psutil.cpu_count()).map(plain, files)
        ),
        "augviz, first pixels": lambda: ours(quick=True),
        "augviz, exact pixels": lambda: ours(quick=False),
    }
    times = np.array([list(map(seconds, contenders.values())) for _ in range(ROUNDS)])
    megabytes = np.mean([file.stat().st_size for file in files]) / 10**6
    print(f"Twelve 12-megapixel JPEGs of {megabytes:.1f} MB")
    for name, taken in zip(contenders, times.T, strict=True):
        print(f"  {name:28}{np.median(taken):6.2f} s {np.median(times[:, 0] / taken):5.1f}×")


if __name__ == "__main__":
    scratch = Path(tempfile.mkdtemp())
    try:
        growth(scratch / "growth")
        if "growth" not in sys.argv:
            large_photos(scratch / "photos")
            large_folder(scratch / "classes")
    finally:
        shutil.rmtree(scratch)
