"""What the server gives, and to whom."""

import http.client
import json
import os
import re
import subprocess

import psutil
import pytest
from folders import made
from harness import free_port, repainting, running_app, serving, settle, slider, tiles
from helpers import ROOT, distance, photos
from PIL import Image
from playwright.sync_api import expect

from augviz.ui.state.launch import SAMPLES_SEED

APP = ROOT / "app.py"


def post(server, body=None, path="/augviz-api/frame", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    connection.request("POST", path, json.dumps(body or {}), headers)
    response = connection.getresponse()
    return response.status, response.read()


def listens_on(server):
    connections = psutil.Process(server.pid).net_connections()
    return {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN}


@pytest.fixture
def token(page):
    with page.expect_request("**/frame") as request:
        page.get_by_role("button", name="Reshuffle").click()
    return request.value.headers["x-augviz-token"]


def test_the_routes_answer_only_to_an_open_tabs_token(server, token):
    assert listens_on(server) == {"127.0.0.1"}
    assert post(server, x_augviz_token=token)[0] == 200
    for action in ("frame", "commit", "costs"):
        for headers in ({}, {"x_augviz_token": token[:-1]}):
            status, body = post(server, path=f"/augviz-api/{action}", **headers)
            assert status == 403 and list(json.loads(body)) == ["error"]
    assert post(server, x_augviz_token=token, Host="rebound.invalid")[0] == 403
    assert post(server, x_augviz_token=token, Origin="http://elsewhere.invalid")[0] == 403


def test_the_routes_check_their_input_like_any_policy(server, token):
    status, body = post(server, {"values": {":views": [99]}}, x_augviz_token=token)
    assert status == 422 and b"'views' must be" in body
    assert post(server, {"view": {"count": 10**6}}, x_augviz_token=token)[0] == 400
    assert post(server, {"path": "pictures"}, x_augviz_token=token)[0] == 400
    assert post(server, {"before": "x" * 200_000}, x_augviz_token=token)[0] == 413


def test_a_pages_script_is_served_and_its_python_is_not(server, page):
    fetched = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    script = next(url for url in fetched if url.endswith("/pages/explore/explore.js"))
    assert page.request.get(script).status == 200
    for other in (
        "page.py",
        "__pycache__/",
        "../compare/compare.css",
        "page.py%00.js",
        "page.py/.js",
    ):
        assert page.request.get(script.replace("explore.js", other)).status in (400, 404)


def test_streamlits_page_still_has_what_our_selectors_name(page):
    """If this fails, Streamlit has changed its markup: mend browser/streamlit.css and .js."""
    folder = ROOT / "augviz/ui"
    texts = {path: path.read_text() for path in folder.rglob("*") if path.suffix in (".css", ".js")}
    pattern = r'\[data-testid="st\w+"\]|\[data-stale'
    assert {path.stem for path, text in texts.items() if re.search(pattern, text)} == {"streamlit"}
    wanted = {each for text in texts.values() for each in re.findall(pattern, text)}
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_role("button", name="The grid (PNG)")).to_be_visible()
    for selector in wanted - {'[data-testid="stStatusWidget"]'}:  # there only during a long run
        expect(page.locator(selector.rstrip("]") + "]").first).to_be_attached()


def test_streamlit_run_is_the_same_app_also_under_a_base_path(open_tab, tmp_path):
    Image.fromarray(photos()[0]).save(tmp_path / "photo.png")
    port = free_port()
    flags = [f"--server.port={port}", "--server.baseUrlPath=team/aug"]
    command = ["streamlit", "run", APP, *flags, "--", tmp_path, "--policy", "flip_crop"]
    # Not headless, so that an email prompt would stop it. `true` stands in for a browser.
    environment = os.environ | {"HOME": str(tmp_path), "BROWSER": "true"}
    options = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL}
    with serving(command, port, "team/aug/", **options) as server:
        page = open_tab(server)
        assert listens_on(server) == {"127.0.0.1"}
        assert distance(tiles(page, "before"), photos()[:1]) == 0
        with repainting(page):
            slider(page, "Probability").fill("0")
        assert post(server, path="/team/aug/augviz-api/frame")[0] == 403


def test_off_loopback_everything_needs_the_token_and_no_link_holds_it(browser):
    port = free_port()
    command = ["augviz", "app", "--host", "0.0.0.0", "--port", port, "--headless"]
    environment = os.environ | {"AUGVIZ_TOKEN": "open sesame"}
    with serving(command, port, env=environment) as server, browser.new_context() as context:
        for path in ("", "?token=wrong", "audit", "_stcore/health", "favicon.png", "media/a.png"):
            assert context.request.get(server.url + path).status == 403
        assert b"needs its token" in post(server)[1]
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        connection = http.client.HTTPConnection("127.0.0.1", port)
        key = {"Sec-WebSocket-Key": "A" * 22 + "=="}
        connection.request("GET", "/_stcore/stream", headers=upgrade | key)
        assert connection.getresponse().status == 403

        (page := context.new_page()).goto(f"{server.url}?token=open+sesame")
        settle(page)
        with repainting(page):
            page.get_by_role("button", name="Reshuffle").click()
        page.get_by_role("button", name="Share").click()
        expect(page.get_by_text("needs the server's token")).to_be_visible()
        assert "sesame" not in page.url + page.locator("body").inner_text()

        with browser.new_context() as stranger:
            (other := stranger.new_page()).goto(page.url)
            other.get_by_label("Token").fill("open sesame")
            other.get_by_role("button", name="Open").click()
            settle(other)
            expect(other.locator(".av-seed")).to_have_value(str(SAMPLES_SEED + 1))


def test_on_loopback_a_forwarded_visitor_needs_the_token_everywhere(server, token):
    assert b"needs its token" in post(server, x_augviz_token=token, X_Forwarded_For="::1")[1]
    for path in ("/", "/_stcore/health", "/_stcore/stream", "/media/a.png"):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", path, headers={"Via": "1.1 proxy"})
        assert connection.getresponse().status == 403


def test_the_browser_is_signed_in_with_no_token_among_its_arguments(browser, tmp_path):
    os.mkfifo(told := tmp_path / "arguments")
    (stand_in := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$@" > "{told}"')
    stand_in.chmod(0o700)
    port = free_port()
    command = ["augviz", "app", "--host", "0.0.0.0", "--port", port]
    environment = os.environ | {"BROWSER": str(stand_in), "TMPDIR": str(tmp_path)}
    environment |= {"AUGVIZ_TOKEN": "sesame", "STREAMLIT_SERVER_HEADLESS": "false"}
    with serving(command, port, env=environment), browser.new_context() as context:
        address = told.read_text().strip()
        assert "sesame" not in address
        (page := context.new_page()).goto(address)
        settle(page)


def test_allowed_hosts_take_patterns_and_the_printed_address_still_works(open_tab):
    with running_app(
        env=os.environ | {"STREAMLIT_SERVER_ALLOWED_HOSTS": "*.example.org"}
    ) as server:
        assert len(tiles(open_tab(server))) == 12
        assert b"is reconnecting" in post(server, Host="augviz.example.org")[1]
        assert b"does not answer" in post(server, Host="example.org.invalid")[1]


def test_a_dropped_folder_is_counted_before_it_is_sent(page, tmp_path):
    def drop():
        zone = page.locator('[class*="st-key-upload-folder"] section')
        zone.scroll_into_view_if_needed()
        box, session = zone.bounding_box(), page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
        where = {"x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": kind, **where})

    made(tmp_path, {"cat/a.png": photos()[0], "dog/a.png": photos()[1], "dog/b.jpg": b""})
    os.truncate(tmp_path / "dog/b.jpg", 20 * 10**9)
    drop()
    expect(page.locator(".av-too-much")).to_be_visible()
    (tmp_path / "dog/b.jpg").unlink()
    drop()
    expect(page.locator(".av-summary")).to_contain_text("2 images from your upload")


def test_too_much_is_refused_before_it_is_sent_and_before_it_is_read(server, page, tmp_path):
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, 300 * 10**6)
    widget = page.locator('[class*="st-key-upload-folder"]')
    widget.locator("input").set_input_files(tmp_path)
    expect(widget.get_by_role("alert")).to_contain_text("limited to 500 MB in all")
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("PUT", "/_stcore/upload_file/tab/a", headers={"Content-Length": str(10**9)})
    assert b"limited to 500 MB" in connection.getresponse().read()
