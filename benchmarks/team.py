"""Eight visitors moving sliders at once, each on their own upload; and the report's cost."""

import sys
import time
from pathlib import Path

import numpy as np

from app import megabytes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import GRID, chromium, running_app, settle, shared, tiles, upload_pictures

from augviz.data.loading.previews import load_images
from augviz.data.samples import Fitting
from augviz.data.sources.opening import samples
from augviz.sizes import Size

VISITORS, SECONDS = 8, 20
# From each move to the next painted frame, and then the next move.
MOVES = """([grid, thumb, seconds]) => {
  window.moving = (async () => {
    const [end, waits, names, errors] = [performance.now() + 1000 * seconds, [], new Set(), []];
    for (let n = 0; performance.now() < end; n++) {
      const started = performance.now();
      await new Promise((resolve) => {
        const observer = new MutationObserver(() => resolve(observer.disconnect()));
        observer.observe(grid, { attributeFilter: ["data-frame"] });
        thumb.value = 1 + (n % 80) / 10;
        thumb.dispatchEvent(new Event("input"));
        setTimeout(resolve, 30000);
      });
      waits.push(performance.now() - started);
      grid.querySelectorAll(".av-name").forEach((name) => names.add(name.textContent));
      document.querySelectorAll(".av-error:not([hidden])").forEach((e) => errors.push(e.innerText));
    }
    return { waits, names: [...names], errors };
  })();
}"""


def moved_together(pages, server):
    for page in pages:
        handles = (page.query_selector(each) for each in (GRID, '[aria-label="Magnitude"]'))
        page.evaluate(MOVES, [*handles, SECONDS])
    readings = []
    for _ in range(SECONDS):
        time.sleep(1)
        readings.append(megabytes(server))
    return [page.evaluate("window.moving") for page in pages], max(readings)


def main():
    photos = load_images(samples(), samples().photos, Fitting(Size(224, 224)))
    with chromium() as browser, running_app() as server:
        pages, faults, uploads, firsts = [], [], [], []
        for visitor in range(VISITORS):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.on("pageerror", faults.append)
            for work in server.data.glob("augviz/work/*/*.json"):  # each is to start afresh
                work.unlink()
            started = time.perf_counter()
            page.goto(server.url)
            settle(page)
            firsts.append(time.perf_counter() - started)
            if not pages:
                alone = np.median(moved_together([page], server)[0][0]["waits"])
                started = time.perf_counter()
                size = shared(page, "Report").stat().st_size / 1e6
                print(f"A report: {size:.1f} MB in {time.perf_counter() - started:.1f} s")
            uploads.append(np.roll(photos, 20 * (1 + visitor), axis=2))
            upload_pictures(
                page, {f"{visitor}-{n}.png": each for n, each in enumerate(uploads[-1])}
            )
            pages.append(page)
        print("Seconds to each visitor's first grid:", *(f"{each:.1f}" for each in firsts))

        results, most = moved_together(pages, server)
        strangers = 0
        for visitor, (page, own, result) in enumerate(zip(pages, uploads, results, strict=True)):
            settle(page)
            faults += result["errors"]
            strangers += sum(not name.startswith(f"{visitor}-") for name in result["names"])
            strangers += sum(
                not (own == tile).all(axis=(1, 2, 3)).any() for tile in tiles(page, "before")
            )
        waits = np.concatenate([result["waits"] for result in results])
        middle, slow = np.percentile(waits, [50, 95])
        print(f"From a move to its frame, alone: {alone:.0f} ms")
        print(f"All at once: {middle:.0f} ms ({middle / alone:.1f}×), 95% within {slow:.0f}")
        print(f"Errors: {len(faults)}. Others' images: {strangers}. Server: {most:.0f} MB")


if __name__ == "__main__":
    main()
