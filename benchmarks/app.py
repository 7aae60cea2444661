"""The app in Chromium: cold start, grids a second while dragging, and memory over 500 moves."""

import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import (
    GRID,
    chromium,
    frame_number,
    free_port,
    repainting,
    running_app,
    serving,
    settle,
    slider,
)

SWEEP = """async ([thumb, milliseconds]) => {
  const end = performance.now() + milliseconds;
  for (let n = 0; performance.now() < end; n++) {
    thumb.value = Math.abs((n % 160) - 80) / 10 + 1;
    thumb.dispatchEvent(new Event("input"));
    await new Promise((resolve) => setTimeout(resolve, 16));
  }
}"""
WATCH = """() => {
  const [read, first] = [() => PAINTED, PAINTED];
  window.watched = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const look = () => (read() && read() !== first ? resolve(performance.now() - timeStamp) : requestAnimationFrame(look));
    look();
  }, { once: true, capture: true }));
}"""  # noqa: E501


def seconds_to_import():
    started = time.perf_counter()
    command = [sys.executable, "-c", "import tensorflow, streamlit"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def grids_a_second(page, seconds=5):
    """Moves the thumb from inside the page at 60 Hz, so that the driver takes no CPU."""
    before = frame_number(page)
    page.evaluate(SWEEP, [slider(page, "Magnitude").element_handle(), 1000 * seconds])
    return (frame_number(page) - before) / seconds


def key_to_pixels(page, thumb, painted, rest, presses=15):
    """The median milliseconds. `painted` is the script of what changes when all are painted."""
    times = []
    for press in range(presses):
        rest()
        page.evaluate(WATCH.replace("PAINTED", painted))
        thumb.press("ArrowLeft" if press % 2 else "ArrowRight")
        times.append(page.evaluate("watched"))
    return statistics.median(times)


def on_the_plain_page(browser):
    port, script = free_port(), Path(__file__).with_name("plain_page.py")
    options = f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"
    command = ["streamlit", "run", script, *options, "--browser.gatherUsageStats=false"]
    # Its own folder has no configuration, so Streamlit is as it comes.
    with serving(command, port, cwd=script.parent, stdout=subprocess.DEVNULL) as server:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(server.url)
        page.wait_for_function("document.images.length >= 24", timeout=120_000)
        # The last tile is sent last, and every move changes it.
        last = (
            "[...document.images].every((each) => each.complete) && [...document.images].at(-1).src"
        )
        taken = key_to_pixels(page, page.get_by_role("slider"), last, lambda: time.sleep(0.7), 9)
        page.close()
    return taken


def megabytes(server):
    process = psutil.Process(server.pid)
    return sum(each.memory_info().rss for each in [process, *process.children(True)]) / 1e6


def memory_over_moves(page, server, moves=500):
    """Each move waits for its frame, and every tenth is left to commit and rerun the script."""
    readings = [megabytes(server)]
    for move in range(1, moves + 1):
        name = ("Magnitude", "Mixup alpha", "Crop")[move % 3]
        painted = frame_number(page)
        slider(page, name).first.press("ArrowLeft" if move // 60 % 2 == 0 else "ArrowRight")
        page.wait_for_selector(f'{GRID}:not([data-frame="{painted}"])')
        if move % 10 == 0:
            settle(page)
        if move % 100 == 0:
            readings.append(megabytes(server))
    return readings


def main():
    floor = min(seconds_to_import() for _ in range(2))
    with chromium() as browser:
        plain = on_the_plain_page(browser)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        started = time.perf_counter()
        with running_app() as server:
            page.goto(server.url)
            page.wait_for_selector(".av-stage")
            shown = time.perf_counter() - started
            page.wait_for_selector(f"{GRID}[data-frame]", timeout=120_000)
            first = time.perf_counter() - started
            print(f"Importing TensorFlow and Streamlit: {floor:.1f} s")
            print(f"Something on screen: {shown:.1f} s ({shown / floor:.2f}×)")
            print(f"First grid: {first:.1f} s ({first / floor:.2f}×)")

            rates = [grids_a_second(page) for _ in range(3)]
            print("Grids a second while dragging:", *(f"{rate:.1f}" for rate in rates))

            painted = f"document.querySelector('{GRID}').dataset.frame"
            ours = key_to_pixels(page, slider(page, "Magnitude"), painted, partial(settle, page))
            print(
                f"Key to pixels: {ours:.0f} ms, {ours / plain:.2f}× a plain page's {plain:.0f} ms"
            )

            timing = browser.new_page()
            timing.goto(f"{server.url}timings")
            timing.get_by_role("progressbar").wait_for()
            print(f"With Timings measuring in another tab: {grids_a_second(page):.1f}")
            timing.get_by_text("Download CSV").wait_for(timeout=120_000)
            timing.close()

            for name in ("Magnitude", "Mixup alpha"):  # with room to move either way
                slider(page, name).fill("5")
            readings = memory_over_moves(page, server)
            print("Server MB at every 100th move:", *(f"{reading:.0f}" for reading in readings))

            for kinds in (["Boxes", "Outlines", "Keypoints"], ["Masks"]):
                started = time.perf_counter()
                if kinds == ["Masks"]:
                    slider(page, "Mixup alpha").press("Home")
                for kind in kinds:
                    with repainting(page):
                        page.get_by_role("button", name=kind, exact=True).click()
                shown = f"first shown after {time.perf_counter() - started:.1f} s"
                print(
                    f"Adding {', '.join(kinds)}: {shown}, {grids_a_second(page):.1f} grids a second"
                )
            print(f"Server MB with all overlays: {megabytes(server):.0f}")


if __name__ == "__main__":
    main()
