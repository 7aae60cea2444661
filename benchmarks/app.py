"""The app in Chromium: a restart, grids a second while dragging, and a key press."""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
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
    command = [sys.executable, "-c", "import tensorflow"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def grids_a_second(page, seconds=3):
    """Moves the thumb from inside the page at 60 Hz, so that the driver takes no CPU."""
    before = frame_number(page)
    page.evaluate(SWEEP, [slider(page, "Magnitude").element_handle(), 1000 * seconds])
    return (frame_number(page) - before) / seconds


def key_to_pixels(page, thumb, painted, rest, presses=9):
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


def memory_over_moves(page, server, moves=200):
    """Each move waits for its frame, and every tenth is left to commit and rerun the script."""
    readings = [megabytes(server)]
    for move in range(1, moves + 1):
        name = ("Magnitude", "Mixup alpha", "Crop")[move % 3]
        painted = frame_number(page)
        slider(page, name).first.press("ArrowLeft" if move // 60 % 2 == 0 else "ArrowRight")
        page.wait_for_selector(f'{GRID}:not([data-frame="{painted}"])')
        if move % 10 == 0:
            settle(page)
        if move % 50 == 0:
            readings.append(megabytes(server))
    return readings


@contextmanager
def opened(browser, data=None):
    """The server, a tab on its first grid, and the seconds that that took."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    started = time.perf_counter()
    with running_app(*filter(None, [data])) as server:
        page.goto(server.url)
        page.wait_for_function(f"document.querySelector('{GRID}')?.dataset.frame", polling=20)
        yield server, page, time.perf_counter() - started
        page.close()


def until_idle(server):
    """Until it has loaded its kernels."""
    process = psutil.Process(server.pid)
    time.sleep(3)
    while process.cpu_percent(1) > 10 or process.children():
        pass


def show_layers(page, *wanted):
    for kind in ("Boxes", "Outlines", "Keypoints", "Masks"):
        button = page.get_by_role("button", name=kind, exact=True)
        if button.count() and (button.get_attribute("aria-pressed") == "true") != (kind in wanted):
            with repainting(page):
                button.click()


def drag(title, page, server):
    """Processor time says more than the rate does on a machine that has other work."""

    def busy_seconds():
        every = psutil.Process().children(recursive=True)
        own = {each.pid: sum(each.cpu_times()[:2]) for each in every}
        return own.pop(server.pid), sum(own.values())

    before, first = busy_seconds(), frame_number(page)
    rates = [grids_a_second(page) for _ in range(3)]
    frames = frame_number(page) - first
    ours, theirs = (1000 * (b - a) / frames for a, b in zip(before, busy_seconds(), strict=True))
    print(
        f"Grids a second, {title}: {statistics.median(rates):.1f}. A grid takes {ours:.0f} ms "
        f"of the server's processor time, and {theirs:.0f} ms of the browser's."
    )
    settle(page)


def starts(browser, data):
    floors, firsts = [], []
    for _ in range(3):
        floors.append(seconds_to_import())
        with opened(browser, data) as (_, _, first):
            firsts.append(first)
    floor, first = map(statistics.median, (floors, firsts))
    print(f"First grid: {first:.1f} s, {first / floor:.2f}× `import tensorflow`'s {floor:.1f} s")


def drags(browser, data):
    with opened(browser, data) as (server, page, _):
        until_idle(server)
        show_layers(page)
        drag("with no labels", page, server)
        slider(page, "Mixup alpha").press("Home")
        settle(page)
        show_layers(page, "Boxes", "Masks")
        drag("with boxes and masks", page, server)
        print(f"The server holds {megabytes(server):.0f} MB")


def keys(browser, data):
    plain = on_the_plain_page(browser)
    with opened(browser, data) as (server, page, _):
        until_idle(server)
        painted = f"document.querySelector('{GRID}').dataset.frame"
        ours = key_to_pixels(page, slider(page, "Magnitude"), painted, partial(settle, page))
        print(f"Key to pixels: {ours:.0f} ms, {ours / plain:.2f}× a plain page's {plain:.0f} ms")


def memory(browser, data):
    with opened(browser, data) as (server, page, _):
        until_idle(server)
        slider(page, "Mixup alpha").fill("5")  # with room to move either way
        readings = memory_over_moves(page, server)
        print("Server MB at every 50th move:", *(f"{reading:.0f}" for reading in readings))


def run_sections(description, usual, others):
    """Each takes the browser and the dataset."""
    sections, names = {f.__name__: f for f in (*usual, *others)}, [f.__name__ for f in usual]
    parser = argparse.ArgumentParser(description=description)
    about = f"of {', '.join(sections)}. Default: {' '.join(names)}"
    parser.add_argument("sections", nargs="*", default=names, help=about)
    parser.add_argument("--data", type=Path, help="for the app, in place of the samples")
    given = parser.parse_args()
    subprocess.run([sys.executable, "-m", "augviz", "compile"], check=True, capture_output=True)
    with chromium() as browser:
        for name in given.sections:
            sections[name](browser, given.data)


if __name__ == "__main__":
    run_sections(__doc__, [starts, drags, keys], [memory])
