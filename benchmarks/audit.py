"""The audit against `apply`, its time and memory as it grows, and a click that opens Inspect."""

import gc
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from workloads import BATCH, SIDE, STEPS

import augviz
from augviz.data.loading.previews import load_images
from augviz.data.samples import Fitting
from augviz.data.sources.opening import open_path, samples
from augviz.debugging.audit.results import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.sizes import Size

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import INSPECT, chromium, film, running_app, settle

IMAGES, ROUNDS = 1000, 5
# It gives the audit 24 outputs to blame, as a real fault would.
FAULT = {"op": "brightness", "factor": 0, "p": 0.02}

# Timed inside the page, since the driver polls too slowly.
CLICK = """async ([tile, page]) => {
  const started = performance.now();
  tile.click();
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(`${page}[aria-busy="false"] .av-still`));
  await new Promise(requestAnimationFrame);
  return (performance.now() - started) / 1000;
}"""


def decoded(folder, side, count):
    photos = load_images(samples(), samples().photos, Fitting(Size(side, side)))
    images = photos[np.arange(count) % len(photos)]
    np.save(path := Path(folder) / f"{side}.npy", images)
    return images, path


def policy_of(workload):
    return augviz.Policy.from_dict({"version": 1, "steps": [FAULT, *STEPS[workload]]})


def audited(policy, path, draws):
    """Seconds, blame included, and the most memory in use between two batches."""
    gc.collect()
    collection, process = open_path(path), psutil.Process()
    started = time.perf_counter()
    audit = Audit(PolicyPipeline.on(policy, collection), collection, Scope(draws=draws))
    # The dataset's file is mapped, and is not the audit's memory.
    most = max(use.rss - use.shared for use in (process.memory_info() for _ in audit.run()))
    assert results(audit)["worst"]
    return time.perf_counter() - started, most / 1e6


def applied(policy, images, outputs):
    batch, started = images[:BATCH], time.perf_counter()
    for epoch in range(outputs // BATCH):
        augviz.apply(policy, batch, seed=0, epoch=epoch)
    return (time.perf_counter() - started) * outputs / (outputs // BATCH * BATCH)


def against_apply(workload, images, path, draws):
    policy, outputs = policy_of(workload), len(images) * draws
    audited(policy, path, 1)
    applied(policy, images, outputs)
    rounds = np.array(
        [(applied(policy, images, outputs), audited(policy, path, draws)[0]) for _ in range(ROUNDS)]
    )
    ratios, rate = rounds[:, 0] / rounds[:, 1], outputs / np.median(rounds[:, 1])
    print(
        f"{workload} at {images.shape[1]} px, {len(images):,} images × {draws}: "
        f"{rate:,.0f} a second, {np.median(ratios):.2f}× apply "
        f"({ratios.min():.2f} to {ratios.max():.2f})"
    )


def clicks():
    with chromium() as browser, running_app() as server:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(server.url)
        seconds = []
        for tile in range(10):
            settle(page)
            page.get_by_text("images a second").wait_for()
            seconds.append(
                page.evaluate(CLICK, [page.locator(".av-tile").nth(tile).element_handle(), INSPECT])
            )
            film(page)
            page.go_back()
    first, *later = seconds
    print(
        f"A click to Inspect: first {first:.2f} s, then {np.median(later):.2f} s "
        f"(at most {max(later):.2f})"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        images, path = decoded(folder, SIDE, IMAGES)
        for workload in ("affine_mixup", "randaugment", "full"):
            against_apply(workload, images, path, draws=5)
        for draws in (5, 15, 50):
            seconds, megabytes = audited(policy_of("full"), path, draws)
            outputs = IMAGES * draws
            print(
                f"{outputs:,} outputs: {seconds:.1f} s, {1000 * seconds / outputs:.2f} ms each, "
                f"{megabytes:.0f} MB"
            )
        against_apply("full", *decoded(folder, SIDE, 5 * IMAGES), draws=1)
        against_apply("full", *decoded(folder, 32, 10 * IMAGES), draws=5)
    clicks()


if __name__ == "__main__":
    main()
