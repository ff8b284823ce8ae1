"""A picture of a report, taken with the Chromium on PATH.

python scripts/screenshot.py REPORT.html PICTURE.png [--width 1200] [--height 900 | --height 0] [--section samples]
"""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's own browser, or else the one that `playwright install chromium` fetched."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        try:
            yield browser
        finally:
            browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description="Take a picture of a report.")
    parser.add_argument("report", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--width", type=int, default=1200)
    parser.add_argument("--height", type=int, default=900, help="0 takes the whole page")
    parser.add_argument("--scale", type=float, default=1.5, help="pixels of the picture for each of the page")
    parser.add_argument("--section", help="the id of the section to start at, such as edits, prompt or samples")
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": options.width, "height": options.height or 900},
            device_scale_factor=options.scale,
            color_scheme="dark" if options.dark else "light",
        )
        page.goto(options.report.resolve().as_uri() + (f"#{options.section}" if options.section else ""))
        page.screenshot(path=options.picture, full_page=not options.height)


if __name__ == "__main__":
    main()
