"""Start the real server and the real Chromium. The app's benchmark uses this too."""

import base64
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

GRID = '[data-testid="augviz-grid"]'
INSPECT = '[data-testid="augviz-inspect"]'
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


class Server(NamedTuple):
    url: str
    port: int
    pid: int
    data: Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, base="", data=None, env=os.environ, **options):
    """It saves work in `data`, or else in a folder of its own, and never among the user's."""
    command = [sys.executable, "-m", *map(str, command)]
    with (
        tempfile.TemporaryDirectory() as spare,
        subprocess.Popen(
            command, env=env | {"XDG_DATA_HOME": str(data or spare)}, **options
        ) as process,
    ):
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.05)
            assert process.poll() is None, "the server did not start"
            yield Server(f"http://127.0.0.1:{port}/{base}", port, process.pid, Path(data or spare))
        finally:
            process.kill()


def running_app(*arguments, **options):
    port = free_port()
    command = ["augviz", "app", *arguments, "--headless", "--port", port]
    return serving(command, port, stdout=subprocess.DEVNULL, **options)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        yield browser
        browser.close()


def slider(page, name):
    return page.get_by_role("slider", name=re.compile(f"^{name}"))


def choose(page, gallery, name):
    """From the gallery that the button "Add a step" or "Presets" opens."""
    page.get_by_role("button", name=gallery).click()
    page.get_by_role("searchbox", name="Search", exact=True).fill(name)
    page.keyboard.press("Enter")


def frame_number(page):
    return int(page.locator(GRID).get_attribute("data-frame") or 0)


def settle(page):
    """Wait until the grid is exact and nothing is being fetched or committed."""
    page.wait_for_selector(f'{GRID}[data-exact="true"][aria-busy="false"]', timeout=120_000)
    page.wait_for_selector('[data-test-script-state="notRunning"]')


@contextmanager
def repainting(page):
    """Wait for the frame that the enclosed action leads to."""
    painted = frame_number(page)
    yield
    page.wait_for_selector(f'{GRID}:not([data-frame="{painted}"])', timeout=120_000)
    settle(page)


def pixels(canvases):
    """The pixels of some canvases, as a batch."""
    urls = canvases.evaluate_all("all => all.map(c => c.toDataURL())")
    files = (io.BytesIO(base64.b64decode(url.partition(",")[2])) for url in urls)
    return np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files])


def tiles(page, side="after"):
    return pixels(page.locator(f"{GRID} .av-{side}"))


def film(page):
    """The frames on Inspect, once it has no request under way."""
    page.wait_for_selector(f'{INSPECT}[aria-busy="false"]', timeout=120_000)
    return pixels(page.locator(".av-still"))


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download policy").click()
    return json.loads(download.value.path().read_text())


def upload_pictures(page, pictures):
    """`pictures` are arrays by file name."""
    files = []
    for name, array in pictures.items():
        Image.fromarray(array).save(content := io.BytesIO(), "PNG")
        files.append({"name": name, "mimeType": "image/png", "buffer": content.getvalue()})
    page.locator('[class*="st-key-upload-photos"] input[type=file]').set_input_files(files)
    page.get_by_text(re.compile(f"{len(files)} images? from your upload")).wait_for()
    page.wait_for_function(f"document.querySelectorAll('.av-after').length == {len(files)}")
    settle(page)


def shared(page, name):
    """The file that an entry of the Share menu gives."""
    page.get_by_role("button", name="Share").click()
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name=re.compile(name)).click()
    page.keyboard.press("Escape")
    return download.value.path()
