"""What an edit waits for, in `apply` and in the app, and what many edits leave in memory."""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from workloads import STEPS, photos

from app import grids_a_second, seconds_to_import

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import GRID, chromium, repainting, running_app, settle, slider

import augviz
from augviz.environment import configure_tensorflow

SIZES = ([224, 224], [160, 160], [128, 192])
UNTIL_PAINTED = f"""(event) => {{
  const grid = document.querySelector('{GRID}');
  window.watched = new Promise((resolve) => addEventListener(event, ({{ timeStamp }}) => {{
    const first = grid.dataset.frame;
    const isNew = () => grid.dataset.frame !== first && grid.dataset.exact === "true";
    const look = () => (isNew() ? resolve(performance.now() - timeStamp) : setTimeout(look, 4));
    look();
  }}, {{ once: true, capture: true }}));
}}"""


def milliseconds(run):
    started = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - started)


def orders(_):
    """New lists of steps that have run before, on a grid's twelve images."""
    steps = [*STEPS["full"], *({"op": name} for name in ("blur", "hue", "cutout", "perspective"))]
    images, choices = photos(rows=12), random.Random(0)

    def wait_for(chosen):
        policy = augviz.Policy.preset("none", steps=chosen)
        return milliseconds(lambda: augviz.apply(policy, images))

    first = wait_for(steps)
    frame = statistics.median(wait_for(steps) for _ in range(20))
    print(f"First run: {first / 1000:.1f} s. An ordinary frame: {frame:.0f} ms")
    for kind, edit in {
        "order": lambda _: choices.sample(steps, len(steps)),
        "subset": lambda _: [step for step in steps if choices.random() < 0.6],
        "set of ids": lambda n: [step | {"id": f"{n}.{m}"} for m, step in enumerate(steps)],
    }.items():
        waits = [wait_for(edit(number)) for number in range(30)]
        usual, worst = statistics.median(waits), max(waits)
        print(f"  A new {kind}: {usual:.0f} ms, at most {worst:.0f} ms ({worst / first:.2%})")


@contextmanager
def opened(options):
    """The server, a tab on its first grid, and the seconds that that took."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(60_000)
        started = time.perf_counter()
        with running_app(*filter(None, [options.data]), cwd=options.checkout) as server:
            page.goto(server.url)
            page.wait_for_selector(f"{GRID}[data-frame]")
            yield psutil.Process(server.pid), page, time.perf_counter() - started


def until_idle(server):
    """The seconds until it has finished preparing."""
    started = time.perf_counter()
    while server.cpu_percent(2) > 5 or server.children():
        pass
    return time.perf_counter() - started


def until_painted(page, event, action):
    page.evaluate(UNTIL_PAINTED, event)
    action()
    taken = page.evaluate("watched")
    settle(page)
    return taken


def starts(options):
    """From an empty cache, and then from the one that that start left."""
    floor = min(seconds_to_import() for _ in range(2))
    print(f"Importing TensorFlow and Streamlit: {floor:.1f} s")
    with opened(options) as (server, page, first):
        print(f"First grid, empty cache: {first:.1f} s ({first / floor:.2f}×)")
        time.sleep(10)
        meanwhile = grids_a_second(page)
        print(f"Preparing ends {15 + until_idle(server):.0f} s later")
        afterwards = grids_a_second(page)
        print(f"Grids a second: {meanwhile:.1f} while it prepares, {afterwards:.1f} afterwards")
    for _ in range(3):
        with opened(options) as (_, _, first):
            print(f"First grid, on a restart: {first:.1f} s ({first / floor:.2f}×)")


def additions(options):
    """Each op added in the editor, against the release of a slider."""
    from augviz.ops import OPS

    with opened(options) as (server, page, _):
        until_idle(server)
        releases = []
        for turn in range(9):
            box = slider(page, "Magnitude").bounding_box()
            page.mouse.move(box["x"] + box["width"] * (0.3 + turn / 20), box["y"] + 8)
            page.mouse.down()
            page.mouse.move(box["x"] + box["width"] * 0.2 + turn, box["y"] + 8)
            releases.append(milliseconds(lambda: (page.mouse.up(), time.sleep(0.1), settle(page))))
        release, waits = statistics.median(releases), {}
        for op in OPS.values():
            page.get_by_role("combobox", name="Add a step").click()
            page.keyboard.type(label := f"{op.family} · {op.title}")
            option = page.get_by_role("option", name=label, exact=True)
            waits[op.name] = until_painted(page, "pointerup", option.click)
            with repainting(page):
                page.get_by_role("button", name="Undo").click()
        usual, worst = statistics.median(waits.values()), max(waits, key=waits.get)
        print(f"A slider's release, until the page is at rest: {release:.0f} ms")
        print(f"Adding an op, until it is painted: {usual:.0f} ms ({usual / release:.2f}×)")
        print(f"  at most {waits[worst]:.0f} ms ({waits[worst] / release:.2f}×), for {worst}")


def gallery(options):
    with opened(options) as (server, page, _):
        until_idle(server)
        page.get_by_role("link", name="Present").click()
        page.wait_for_selector("[data-testid=augviz-present][aria-busy=false]")
        page.wait_for_selector("[data-test-script-state=notRunning]")
        page.get_by_role("button", name="All the changes").click()
        started = time.perf_counter()
        page.wait_for_selector("article[data-op]")
        page.evaluate(
            """async () => {
              for (const card of document.querySelectorAll("article[data-op]")) {
                card.scrollIntoView();
                while (card.ariaBusy !== "false") await new Promise((go) => setTimeout(go, 10));
              }
            }"""
        )
        print(f"The whole gallery: {time.perf_counter() - started:.1f} s")


def soak(options):
    """300 random edits over all ops, with overlays and three sizes. Then 100 more sizes."""
    from augviz.ops import OPS
    from augviz.policy.exemplars import usual

    choices, steps, size = random.Random(0), [], SIZES[0]

    def edited():
        new, place = list(steps), choices.randrange(len(steps) + 1)
        if len(new) > choices.randrange(2, 8):
            moved = new.pop(place - 1)
            return new if choices.random() < 0.7 else [moved, *new]
        return [*new[:place], usual(choices.choice(list(OPS.values()))), *new[place:]]

    with opened(options) as (server, page, _):

        def apply(document):
            augviz.Policy.from_dict(document)
            page.get_by_role("textbox", name="Policy JSON").fill(json.dumps(document))
            return until_painted(
                page, "pointerdown", page.get_by_role("button", name="Apply").click
            )

        def report(title, waits):
            mappings = Path(f"/proc/{server.pid}/maps").read_text().count("\n")
            memory = f"{server.memory_info().rss / 1e6:,.0f} MB, {mappings:,} mappings"
            slow = sum(wait > 1000 for wait in waits)
            usual = f"{statistics.median(waits):.0f} ms an edit, {slow} over a second"
            print(f"{title}: {memory}; {usual}", flush=True)
            waits.clear()

        for kind in ("Boxes", "Masks"):
            if (button := page.get_by_role("button", name=kind, exact=True)).get_attribute(
                "aria-pressed"
            ) != "true":
                with repainting(page):
                    button.click()
        page.get_by_role("tab", name="JSON").click()
        waits, done = [], 0
        while done < options.edits:
            size, new = choices.choice(SIZES) if done % 10 == 9 else size, edited()
            with suppress(augviz.PolicyError):  # a step that does not fit the size before it
                waits.append(apply({"version": 1, "size": size, "fill": done % 256, "steps": new}))
                steps, done = new, done + 1
                if done % 50 == 0:
                    report(f"{done} edits", waits)
        for done in range(1, options.sizes + 1):
            plain = [{"op": "rotate"}, {"op": "brightness"}]
            waits.append(apply({"version": 1, "size": [100 + done, 120], "steps": plain}))
            if done % 20 == 0:
                report(f"{done} sizes", waits)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (orders, starts, additions, gallery, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}. Default: all")
    parser.add_argument("--data", type=Path, help="for the app, in place of the samples")
    parser.add_argument("--checkout", type=Path, help="another one, whose app is measured")
    parser.add_argument("--cache", help="a folder that is kept. Default: an empty one")
    parser.add_argument("--edits", type=int, default=300)
    parser.add_argument("--sizes", type=int, default=100)
    given = parser.parse_args()
    configure_tensorflow()
    with tempfile.TemporaryDirectory() as empty:
        for section in given.sections or sections:
            # The app's sections share a cache, in their order.
            os.environ["XDG_CACHE_HOME"] = f"{given.cache or empty}/{section == 'orders'}"
            sections[section](given)
