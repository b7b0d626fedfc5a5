"""Makes docs/images/report.png, the README's picture of the demo's report. It needs Chromium."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from astray.workflows.demo import demo

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "report.png"
WIDTH = 1120


def main():
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        demo(folder)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, offline=True)
        page.goto((Path(folder) / "report.html").as_uri())
        page.wait_for_selector("#timeline .point")
        timeline = page.locator("#timeline").bounding_box()
        down_to_timeline = {"x": 0, "y": 0, "width": WIDTH, "height": timeline["y"] + timeline["height"] + 8}
        shot = page.screenshot(full_page=True, clip=down_to_timeline)
    PICTURE.parent.mkdir(exist_ok=True)
    colours = Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    colours.save(PICTURE, optimize=True)
    print(f"{PICTURE}: {PICTURE.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    main()
