"""The Export page."""

import zipfile

import numpy as np
import tensorflow as tf
from harness import choose, downloaded, repainting, tiles
from helpers import distance, first_page
from playwright.sync_api import expect

from augviz.ui.state.launch import SAMPLES_SEED


def saved(page, name):
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name=name).click()
    return download.value.path()


def test_the_downloaded_model_gives_the_grids_pixels(page, tmp_path):
    shown = tiles(page)
    page.get_by_role("link", name="Export").click()
    page.get_by_role("tab", name="SavedModel").click()
    zipfile.ZipFile(saved(page, "augment.zip")).extractall(tmp_path)
    augment = tf.saved_model.load(str(tmp_path / "augment")).signatures["serving_default"]
    # A batch has one size. The last of these is mixed with the one before it, as in the grid.
    images, ids = first_page().values()
    row = next(n for n in range(1, 12) if images[n].shape == images[n - 1].shape)
    pair = slice(row - 1, row + 1)
    batch = augment(
        images=np.stack(images[pair]), seed=SAMPLES_SEED, epoch=0, ids=ids[pair], labels=tf.eye(2)
    )
    assert distance(batch["images"][1], shown[row]) <= 1  # of another back end


def test_every_tab_shows_the_code_that_it_downloads_and_a_path_stays_text(page):
    page.get_by_role("link", name="Export").click()
    page.get_by_label("Your data").fill(path := 'C:\\it\'s "my" $data')
    page.keyboard.press("Enter")
    expect(page.locator("code.language-python")).to_contain_text(repr(path))
    tabs = page.get_by_role("tab")
    expect(tabs).to_have_count(11)
    for tab in tabs.all()[:9]:
        tab.click()
        panel = page.get_by_role("tabpanel", name=tab.inner_text())
        shown = panel.locator("code.language-python").inner_text()
        assert saved(panel.page, ".py").read_text().strip() == shown.strip()
        compile(shown, "shown", "exec")
    page.reload()
    expect(tabs.nth(8)).to_have_attribute("aria-selected", "true")
    tabs.first.click()
    expect(page.get_by_role("button", name="pipeline.py")).to_be_visible()
    page.get_by_label("Your data").fill("just/typed")
    assert "just/typed" in saved(page, "pipeline.py").read_text()


def test_settings_for_ultralytics_and_augmented_files_download(page):
    page.get_by_role("link", name="Export").click()
    page.get_by_role("tab", name="Ultralytics").click()
    assert "fliplr: 0.5" in saved(page, "augment.yaml").read_text()
    page.get_by_role("tab", name="Image files").click()
    names = zipfile.ZipFile(saved(page, "augmented.zip")).namelist()
    assert sum(name.endswith((".jpg", ".png")) for name in names) == 3 * 12


def test_a_timm_string_is_typed_as_a_preset(page):
    with repainting(page):
        choose(page, "Presets", "rand-m7-mstd0.5-inc1")
    (step,) = downloaded(page)["steps"]
    assert (step["table"], step["magnitude"]) == ("timm", 7)
