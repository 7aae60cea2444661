from folders import coco, zipped
from harness import GRID, repainting
from one_dog import PHOTO
from playwright.sync_api import expect


def test_a_crowd_is_drawn_dashed_and_without_a_box(page):
    labels = coco({"bbox": [0, 0, 14, 20], "iscrowd": 1}, {"bbox": [9, 6, 18, 12]})
    content = zipped({"a.png": PHOTO, "c.json": labels})
    with repainting(page):
        page.locator('[class*="upload-photos"] input').set_input_files(
            {"name": "set.zip", "mimeType": "application/zip", "buffer": content}
        )
        expect(page.locator(".av-summary")).to_contain_text("your upload")
    before = page.locator(f"{GRID} .av-side:has(.av-before)").first
    expect(before.locator(".av-crowd")).to_have_css("stroke-dasharray", "5px, 4px")
    expect(before.locator("rect")).to_have_count(1)
    expect(page.get_by_role("list", name="Legend")).to_contain_text("crowd")
