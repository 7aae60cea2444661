"""How long an edit in the app takes to show, and what many edits leave in memory."""

import json
import random
import statistics
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from app import megabytes, opened, run_sections, show_layers, until_idle

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from harness import GRID, repainting, settle

import augviz
from augviz.ops import OPS
from augviz.policy.examples import usual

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


def until_painted(page, event, action):
    page.evaluate(UNTIL_PAINTED, event)
    action()
    taken = page.evaluate("watched")
    settle(page)
    return taken


def report(title, waits):
    worst = max(waits, key=waits.get)
    print(
        f"{title}: {statistics.median(waits.values()):.0f} ms until it is painted, "
        f"and at most {waits[worst]:.0f} ms, for {worst}",
        flush=True,
    )


def additions(browser, data):
    """Each op, added in the editor."""
    with opened(browser, data) as (server, page, _):
        until_idle(server)
        waits = {}
        for op in OPS.values():
            page.get_by_role("button", name="Add a step").click()
            page.get_by_role("searchbox", name="Search", exact=True).fill(op.name)
            option = page.locator(f'[data-name="{op.name}"][aria-busy="false"] button')
            waits[op.name] = until_painted(page, "pointerup", option.click)
            with repainting(page):
                page.get_by_role("button", name="Undo").click()
        report("Adding an op", waits)


def sizes(browser, data):
    """Sizes that nothing has seen, typed in the editor."""
    with opened(browser, data) as (server, page, _):
        until_idle(server)
        page.locator(".av-output summary").click()
        waits, choices = {}, random.Random(0)
        for turn in range(12):
            axis, side = ("height", "width")[turn % 2], choices.randrange(17, 700)
            box = page.get_by_role("spinbutton", name=f"Output: size: {axis}")
            box.fill(str(side))
            press = partial(box.press, "Enter")
            waits[f"a {axis} of {side}"] = until_painted(page, "keydown", press)
        report("Typing a size", waits)


def gallery(browser, data):
    with opened(browser, data) as (server, page, _):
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


def soak(browser, data):
    """300 random edits over all ops, with overlays and three sizes."""
    choices, steps, size = random.Random(0), [], SIZES[0]

    def edited():
        new, place = list(steps), choices.randrange(len(steps) + 1)
        if len(new) > choices.randrange(2, 8):
            moved = new.pop(place - 1)
            return new if choices.random() < 0.7 else [moved, *new]
        return [*new[:place], usual(choices.choice(list(OPS.values()))), *new[place:]]

    with opened(browser, data) as (server, page, _):
        show_layers(page, "Boxes", "Masks")
        page.get_by_role("button", name="JSON").click()
        waits, done, click = {}, 0, page.get_by_role("button", name="Apply").click
        while done < 300:
            size, new = choices.choice(SIZES) if done % 10 == 9 else size, edited()
            document = {"version": 1, "size": size, "fill": done % 256, "steps": new}
            with suppress(augviz.PolicyError):  # a step that does not fit the size before it
                augviz.Policy.from_dict(document)
                page.get_by_role("textbox", name="Policy JSON").fill(json.dumps(document))
                waits[f"edit {done + 1}"] = until_painted(page, "pointerdown", click)
                steps, done = new, done + 1
                if done % 50 == 0:
                    report(f"{done} edits, {megabytes(server):,.0f} MB", waits)
                    waits = {}


if __name__ == "__main__":
    run_sections(__doc__, [additions, sizes], [gallery, soak])
