import os
from pathlib import Path

import pytest
from harness import film, running_app, settle
from playwright.sync_api import expect


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="only Linux lists its libraries")
def test_without_a_gpu_the_pages_that_show_pictures_do_not_load_it(open_tab):
    with running_app(env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}) as server:
        page = open_tab(server)
        expect(page.get_by_title("Numba on CPU")).to_be_visible()
        page.locator(".av-tile").first.click()
        film(page)
        page.get_by_role("link", name="Present").click()
        page.wait_for_selector("[data-testid=augviz-present][aria-busy=false]")
        page.get_by_role("link", name="Compare").click()
        settle(page)
        page.get_by_role("button", name="Pin this policy as A").click()
        expect(page.locator(".av-versus table:not(.av-stale)")).to_contain_text("Any fault")
        page.get_by_role("link", name="Audit").click()
        page.wait_for_selector('.av-gallery[aria-busy="false"]', state="attached")
        expect(page.get_by_role("button", name="JSON")).to_be_visible()
        libraries = Path(f"/proc/{server.pid}/maps").read_text()
        assert "llvmlite" in libraries and "libtensorflow" not in libraries
