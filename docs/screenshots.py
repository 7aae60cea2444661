"""Records the README's tour and the tutorial's pictures from the running app. It needs Chromium."""

import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))
from harness import INSPECT, chromium, repainting, running_app, settle  # noqa: E402

PICTURES = ROOT / "docs/pictures"


def opened(browser, server):
    page = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()
    page.goto(server.url)
    settle(page)
    page.get_by_text("images a second").wait_for()
    return page


def picture(page):
    page.mouse.move(0, 0)
    image = Image.open(BytesIO(page.screenshot(animations="disabled")))
    return image.convert("RGB").resize((1200, 750), Image.Resampling.LANCZOS)


def inspected(page, tile):
    page.locator(".av-after").nth(tile).click()
    page.wait_for_selector(f'{INSPECT}[aria-busy="false"]')
    page.wait_for_load_state("networkidle")
    return picture(page)


def matched(page):
    page.get_by_role("link", name="Tune").click()
    page.get_by_text("Match ·").click()
    page.get_by_role("button", name="Adopt into my policy").wait_for(timeout=120_000)
    page.wait_for_selector('[data-test-script-state="notRunning"]')
    return picture(page)


def tutorial(browser, folder):
    subprocess.run([sys.executable, ROOT / "examples/practice_photos.py"], cwd=folder, check=True)
    with running_app(folder / "photos", "--target", folder / "new_camera") as server:
        page = opened(browser, server)
        return {"explore": picture(page), "inspect": inspected(page, 1), "match": matched(page)}


def tour(browser):
    """Each picture comes with the milliseconds for which it is shown."""
    with running_app() as server:
        page = opened(browser, server)
        yield picture(page), 1800
        for magnitude in (13, 17, 21, 9):
            with repainting(page):
                (box := page.get_by_label("Type Magnitude")).fill(str(magnitude))
                box.press("Enter")
            yield picture(page), 700
        page.get_by_role("button", name="Add a step").click()
        page.wait_for_function(
            "document.querySelectorAll('dialog[open] canvas[width]').length > 17"
        )
        yield picture(page), 2200
        page.keyboard.press("Escape")
        yield inspected(page, 0), 2600


if __name__ == "__main__":
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        stills = tutorial(browser, Path(folder))
        for name, image in stills.items():
            image.save(PICTURES / f"{name}.webp", quality=80)
        (first, *others), durations = zip(*tour(browser), (stills["match"], 2600), strict=True)
        first.save(PICTURES / "tour.webp", append_images=others, duration=durations, quality=75)
