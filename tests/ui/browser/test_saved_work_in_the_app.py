"""Work outlasts the tab and the server."""

import os
import signal
import textwrap

from harness import (
    choose,
    downloaded,
    free_port,
    repainting,
    running_app,
    serving,
    settle,
    slider,
    tiles,
    upload_pictures,
)
from helpers import distance, photos
from playwright.sync_api import expect

# It dies where a save has written its draft, and has not yet put that in the old file's place.
DYING = """
    import os, signal
    from pathlib import Path
    from augviz import cli
    from augviz.output import atomic

    def replace(draft, target, usual=atomic._replace_file):
        if Path("die").exists():
            os.truncate(draft, 100)
            os.kill(os.getpid(), signal.SIGKILL)
        return usual(draft, target)

    atomic._replace_file = replace
    cli.main()
"""


def test_a_tab_outlasts_a_kill_in_the_middle_of_a_save(browser, tmp_path):
    (tmp_path / "dying.py").write_text(textwrap.dedent(DYING))
    port = free_port()
    command = ["dying", "app", "--headless", "--port", port]
    options = {"cwd": tmp_path, "data": tmp_path / "data"}
    with browser.new_context() as context:
        page = context.new_page()
        with serving(command, port, **options) as server:
            page.goto(server.url)
            settle(page)
            upload_pictures(page, {"a.png": photos()[0], "b.png": photos()[1]})
            with repainting(page):
                slider(page, "Layers").fill("4")
            (tmp_path / "die").touch()
            slider(page, "Magnitude").fill("21")
            assert os.waitpid(server.pid, 0)[1] == signal.SIGKILL
        page.get_by_role("button", name="Remove: Mixup").click()
        (tmp_path / "die").unlink()
        with serving(command, port, **options):
            settle(page)
            expect(page.locator(".av-error")).to_be_hidden()
            *_, table = downloaded(page)["steps"]
            assert (table["num_layers"], table["magnitude"]) == (4, 21)
            shown = tiles(page)
            page.get_by_role("link", name="Export").click()
            expect(page.locator("code.language-python")).to_contain_text("'magnitude': 21")
        page.close()
        with serving(command, port, **options) as server, browser.new_context() as next_day:
            (page := next_day.new_page()).goto(server.url)
            settle(page)
            assert len(shown) == 2 and distance(tiles(page), shown) == 0


def test_the_history_leads_back_and_everything_can_be_deleted(page, server):
    first = tiles(page)
    with repainting(page):
        slider(page, "Layers").fill("4")
    tuned = tiles(page)
    with repainting(page):
        choose(page, "Presets", "flip_crop")
    page.get_by_role("button", name="Recent work").click()
    expect(page.get_by_text("layers 2 → 4")).to_be_visible()
    with repainting(page):
        page.get_by_role("button", name="Go back").first.click()
    assert distance(tiles(page), tuned) == 0
    page.get_by_role("button", name="Recent work").click()
    page.get_by_role("tab", name="Datasets and uploads").click()
    page.get_by_role("button", name="Delete all saved work").click()
    with repainting(page):
        page.get_by_role("button", name="Delete for good").click()
    assert distance(tiles(page), first) == 0
    assert not list((server.data / "augviz/work").rglob("*.*"))


def test_on_a_shared_server_each_browser_has_its_own_work(browser):
    port = free_port()
    command = ["augviz", "app", "--host", "0.0.0.0", "--port", port, "--headless"]
    with serving(command, port, env=os.environ | {"AUGVIZ_TOKEN": "sesame"}) as server:

        def visit(context):
            (page := context.new_page()).goto(f"{server.url}?token=sesame")
            settle(page)
            return page

        claim = {"X-Augviz-Person": "own"}
        with browser.new_context() as one, browser.new_context(extra_http_headers=claim) as other:
            upload_pictures(visit(one), {"private.png": photos()[0]})
            stranger = visit(other)
            assert len(tiles(stranger)) == 12 and len(tiles(visit(one))) == 1
            with repainting(stranger):
                slider(stranger, "Layers").fill("4")
        people = [each.name for each in (server.data / "augviz/work").iterdir()]
        assert len(people) == 2 and "own" not in people


def test_a_tab_that_slept_until_its_session_ended_goes_on(browser, wait_until_session_ends):
    environment = os.environ | {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "1"}
    with running_app(env=environment) as server, browser.new_context() as context:
        noting = "constructor(...given) { window.socket = super(...given) }"
        context.add_init_script(f"WebSocket = class extends WebSocket {{ {noting} }}")
        (page := context.new_page()).goto(server.url)
        settle(page)
        upload_pictures(page, {"a.png": photos()[0]})
        token = page.evaluate("sessionStorage.getItem('/augviz-api/')")
        context.set_offline(True)
        page.evaluate("socket.close()")
        slider(page, "Layers").fill("4")
        wait_until_session_ends(server, token)
        context.set_offline(False)
        page.wait_for_function(f"sessionStorage.getItem('/augviz-api/') !== '{token}'")
        settle(page)
        assert len(tiles(page)) == 1 and downloaded(page)["steps"][3]["num_layers"] == 4
