"""Opening a large class folder, and loading large photos."""

import io
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from augviz.data.loading import load_samples
from augviz.data.opening import open_path, samples
from augviz.data.samples import Fitting
from augviz.sizes import Size

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import GRID, chromium, running_app

ROUNDS, CLASSES = 5, 100


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def sample_photos(width, height):
    return [samples().image(photo).resize((width, height)) for photo in samples().photos]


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


def large_folder(root):
    folders = {count: class_folder(root / str(count), count) for count in (10_000, 30_000, 100_000)}
    times = [[seconds(open_path, folder) for folder in folders.values()] for _ in range(ROUNDS)]
    for count, taken in zip(folders, np.median(times, axis=0), strict=True):
        print(f"Indexing {count:7,} images: {taken:.2f} s, {1e6 * taken / count:.1f} µs each")
    with chromium() as browser:
        runs = [[first_grid(browser), first_grid(browser, folders[100_000])] for _ in range(ROUNDS)]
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
        large_photos(scratch / "photos")
        large_folder(scratch)
    finally:
        shutil.rmtree(scratch)
