"""Makes report pages with the real binary, and reads what they show."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests/data/sample.log"
EXPORTER = os.environ.get(
    "EXPORTER_BIN", str(ROOT / "target/debug/apiserver-log-exporter")
)

PATIENCE_SECONDS = 60

Visit = Callable[[str], Page]
OpenLogs = Callable[..., Page]


def write_report(folder: Path, *arguments: str | Path) -> str:
    """Returns the page's URL."""
    page = folder / "report.html"
    command = [EXPORTER, "report", "--html", page, *arguments]
    subprocess.run(command, check=True)
    return page.as_uri()


def rows(page: Page) -> Locator:
    """The listed requests or events."""
    return page.locator("#list tbody tr")


def finding(page: Page, title: str) -> Locator:
    return page.locator("#findings > li", has=page.locator("h3", has_text=title))


def table(page: Page, title: str) -> Locator:
    return page.locator("#tables section", has=page.locator("h2", has_text=title))


def settle(page: Page) -> None:
    """Waits for the report of the scope."""
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def tab_to(page: Page, target: Locator) -> None:
    for _ in range(300):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def axis_seconds(page: Page) -> float:
    found = re.search(r"\(([\d.]+) (\w+)\)", page.locator("#range").inner_text())
    assert found
    return float(found[1]) * {"ms": 0.001, "s": 1, "min": 60, "h": 3600}[found[2]]


def middle_of_colour(page: Page, colour: str) -> tuple[float, float] | None:
    """Where on the screen the timeline's lowest stretch of a style sheet colour is."""
    script = """(canvas, colour) => {
        const hex = getComputedStyle(canvas).getPropertyValue(`--${colour}`).slice(1);
        const {width, height} = canvas, wanted = parseInt(`${hex}ff`, 16);
        const image = canvas.getContext("2d").getImageData(0, 0, width, height);
        const pixels = new DataView(image.data.buffer);
        const box = canvas.getBoundingClientRect();
        for (let at = width * height - 1; at >= 0; at--)
            if (pixels.getUint32(4 * at) === wanted)
                return [box.x + (at % width) - 3, box.y + Math.floor(at / width) - 3];
    }"""
    found = page.locator("#timeline").evaluate(script, colour)
    return (found[0], found[1]) if found else None
