"""The open app shows a dataset's files as they are now."""

import json

import numpy as np
from folders import made
from harness import GRID, running_app, settle, tiles
from helpers import policy, step
from own_pipelines import written
from playwright.sync_api import expect


def grey(level):
    return np.full((32, 32, 3), level, np.uint8)


def shown(page):
    settle(page)
    return sorted(int(tile.max()) for tile in tiles(page, "before"))


def test_replaced_added_and_deleted_files_show_and_are_audited(open_tab, tmp_path):
    files = {f"{n}.bmp": grey(n) for n in (10, 20, 30)}
    root = made(tmp_path / "set", files | {"10.txt": "0 .5 .5 .5 .5"})
    policy(step("invert")).save(tmp_path / "policy.json")
    with running_app(root, "--policy", tmp_path / "policy.json") as server:
        page = open_tab(server)
        assert shown(page) == [10, 20, 30]

        made(root, {"20.bmp": grey(200)})
        (root / "30.bmp").unlink()
        page.reload()
        assert shown(page) == [10, 200]
        expect(page.locator(".av-summary")).to_contain_text("2 images")
        expect(page.get_by_text("This link was made")).to_be_hidden()

        made(root, {"40.bmp": grey(40), "10.txt": "0 .5 .5 .5 .5\n0 .2 .2 .2 .2"})
        expect(page.locator(f"{GRID} .av-side:has(.av-before) rect")).to_have_count(2)
        expect(page.locator(f"{GRID} .av-before")).to_have_count(3)
        assert shown(page) == [10, 40, 200]

        root.rename(tmp_path / "away")
        expect(page.get_by_text("The files have changed, and no longer open")).to_be_visible()
        (tmp_path / "away").rename(root)
        expect(page.get_by_text("no longer open")).to_be_hidden()

        page.get_by_role("link", name="Audit").click()
        run = page.get_by_role("button", name="Run audit")
        run.wait_for()
        (root / "40.bmp").unlink()
        run.click()
        expect(page.get_by_role("button", name="JSON")).to_be_enabled()
        run.wait_for(timeout=120_000)
        with page.expect_download() as download:
            page.get_by_role("button", name="JSON").click()
        assert json.loads(download.value.path().read_text())["images"] == 2


def test_watching_unchanged_files_and_code_never_reruns_the_page(open_tab, tmp_path):
    """A rerun that nobody asked for can swallow a click or an upload."""

    def checks(count):
        for _ in range(count):
            with page.expect_response("**/is_outdated") as response:
                pass
            yield response.value.json()

    root = made(tmp_path / "set", {"10.bmp": grey(10)})
    code = written(tmp_path, "transform = [lambda image: 255 - image]")
    with running_app(root, "--pipeline", code) as server:
        page, sent = open_tab(server), []
        page.on("websocket", lambda socket: socket.on("framesent", lambda _: sent.append(1)))
        page.reload()
        settle(page)
        list(checks(2))
        sent.clear()
        assert list(checks(4)) == [False] * 4 and not sent

        made(root, {"20.bmp": grey(20)})
        expect(page.locator(f"{GRID} .av-before")).to_have_count(2)
        assert sent
