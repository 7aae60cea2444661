import http.client
import os
import shutil
import time
from contextlib import closing

import pytest
from harness import CHROMIUM, chromium, running_app, settle
from playwright.sync_api import expect

expect.set_options(timeout=25_000)


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with chromium() as instance:
        yield instance


@pytest.fixture(scope="session")
def server():
    with running_app() as running:
        yield running


@pytest.fixture
def open_tab(browser):
    """Opens tabs of one browser. A script error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    def open_one(server, url=None, wait=settle):
        """With a `url`, in a browser that has never been there."""
        if not contexts:
            shutil.rmtree(server.data / "augviz/work", ignore_errors=True)
        if url or not contexts:
            contexts.append(browser.new_context(viewport={"width": 1440, "height": 900}))
            contexts[-1].set_default_timeout(25_000)
        page = contexts[-1 if url else 0].new_page()
        page.on("pageerror", faults.append)
        page.on("request", on_request)
        page.goto(url or server.url)
        wait(page)
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_tab, server):
    return open_tab(server)


@pytest.fixture
def wait_until_session_ends():
    """Gives a function that waits until the server refuses the token of a tab that has gone."""

    def status(server, token):
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request("POST", "/augviz-api/address", "{}", {"X-Augviz-Token": token})
            return connection.getresponse().status

    def wait(server, token):
        deadline = time.monotonic() + 60
        while status(server, token) == 200 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert status(server, token) == 403

    return wait
