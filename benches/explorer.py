"""The explorer on public logs: the page's size, and how soon it answers in Chromium.

With `--pictures`, it also saves each log's still picture and a screenshot of its page.
"""

import shutil
import time
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pdfalearn import Sample, learn, read, to_graphviz, to_html
from playwright.sync_api import Page, sync_playwright

from benches.support.common import (
    print_table,
    seconds,
)
from benches.support.logs import LOGS as SCORED

LOGS = SCORED | {"road_fines": "road_fines.xes.gz"}
# An action's time runs from its event to the start of the frame after the one that shows it.
TIMED = """async ([selector, type, value]) => {
    const element = document.querySelector(selector), start = performance.now();
    if (value !== null) element.value = value;
    element.dispatchEvent(type === "Enter"
        ? new KeyboardEvent("keydown", { key: type }) : new Event(type));
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


def log(data: Path, name: str) -> Sample:
    path = data / "logs" / LOGS[name]
    if ".xes" in path.name:
        return read(path, durations=True)
    return read(path, format="chars" if name == "finch" else "lines")


def answers(page: Page, symbol: str) -> dict[str, float]:
    """The slowest stop of the slider, and each other action with every state shown."""

    def timed(selector: str, event: str, value: object = None) -> float:
        return page.evaluate(TIMED, [selector, event, value])

    stops = range(int(page.get_attribute("#detail", "max")) + 1)
    slider = max(timed("#detail", "input", stop) for stop in stops)
    traces = page.locator("#pick optgroup option").evaluate_all("all => all.map((o) => o.value)")
    return {
        "slider": slider,
        "zoom": max(timed(button, "click") for button in ("#fit", "#zoom-in")),
        "colour": timed("#colour", "change", "count"),
        "state": timed("#graph", "Enter"),
        "search": timed("#search", "input", symbol),
        "trace": max(timed("#pick", "change", number) for number in traces[::5]),
    }


def row(data: Path, name: str, page: Page, folder: Path, pictures: bool) -> list[object]:
    sample, path = log(data, name), folder / f"{name}.html"
    model = learn(sample)
    writing = seconds(partial(to_html, model, path, sample=sample))
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate(TIMED, ["#fit", "focus", None])
    opening = time.perf_counter() - start
    if pictures:
        page.screenshot(path=folder / f"{name}-page.png")
        to_graphviz(model).render(folder / name, format="png", cleanup=True)
    times = [writing, opening, *answers(page, str(sample[0][0])).values()]
    size = f"{path.stat().st_size / 1e6:.2f}"
    return [name, f"{model.nb_states:,}", size, *(f"{taken:.2f}" for taken in times)]


def pages(data: Path, logs: list[str], pictures: Path | None) -> None:
    with sync_playwright() as playwright, TemporaryDirectory() as temporary:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
        folder = Path(pictures or temporary).resolve()
        actions = ["write", "open", "slider", "zoom", "colour", "state", "search", "trace"]
        print_table(
            ["log", "states", "MB", *(f"{action}, s" for action in actions)],
            (row(data, name, page, folder, bool(pictures)) for name in logs),
        )


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=["bpic2012", "msnbc"])
    parser.add_argument("--pictures", type=Path, help="a folder for pictures and pages")


PARTS = [pages]
