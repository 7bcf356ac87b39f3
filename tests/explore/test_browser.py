"""The explorer in Chromium. Every test also fails on a console message or a network request."""

import itertools
import os
import re
import shutil

import numpy as np
import pytest
from pdfalearn import Sample, compare, learn, to_html
from playwright.sync_api import sync_playwright

from tests.support.automata import REBER, random_pdfa
from tests.support.marked_automata import TRANSDUCER
from tests.support.orders import orders
from tests.support.pictures import needs_dot

CHROMIUM = shutil.which("chromium")
pytestmark = [
    needs_dot,
    pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="Chromium is not installed"),
]

SAMPLE = Sample(orders(400, 0, "real"), ids=[f"case-{row}" for row in range(400)])
MODEL = learn(SAMPLE)
LARGE = random_pdfa(0, 230, 2)
CHECKED = MODEL.state_after(["order", "check"])


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1300, "height": 850}, offline=True)
        page.faults = []
        page.on("console", lambda message: page.faults.append(message.text))
        page.on("pageerror", lambda error: page.faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith("file:") or page.faults.append(r.url))
        yield page
        browser.close()


@pytest.fixture
def explore(tab, tmp_path):
    def explore(model, **options):
        to_html(model, tmp_path / "page.html", **options)
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    tab.faults.clear()
    yield explore
    assert tab.faults == []


def rows(page, heading):
    """The lines of each cell of the table under a heading, by the row's first line."""
    table = page.locator(f"h3:text-is('{heading}') ~ div").first
    cells = table.locator("tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.innerText))"
    )
    split = [[cell.strip().split("\n") for cell in row] for row in cells]
    return {row[0][0]: row[1:] for row in split}


def shares(*texts):
    """Percentages, which have two digits."""
    found = [float(number) / 100 for text in texts for number in re.findall(r"([\d.]+)%", text)]
    return pytest.approx(found, rel=0.05)


def test_it_opens_with_what_was_read_the_fit_and_the_graph(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    facts = page.inner_text("#facts")
    assert f"400 traces, {len(SAMPLE.codes):,} events" in facts
    assert re.search(r"Fit: guesses \d+% of next events", facts)
    assert page.locator(".box").count() >= MODEL.nb_states
    assert page.locator(".box.initial").is_visible()
    assert "100% of the events" in page.inner_text("#shown")


def test_a_click_on_a_state_gives_the_figures_of_to_frame(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    page.click(f'.box[data-state="{CHECKED}"]')
    chances, marks = rows(page, "What comes next"), rows(page, "Marks")
    edges = MODEL.to_frame(SAMPLE).filter(state=CHECKED).rows(named=True)
    assert chances.keys() == {"pay", "cancel"}
    for edge in edges:
        chance, count = chances[edge["symbol"]]
        assert [edge["probability"], edge["low"], edge["high"]] == shares(*chance)
        assert int(count[0]) == edge["count"]
        assert float(marks[edge["symbol"]][0][0]) == pytest.approx(edge["median"], rel=0.006)
    text = page.inner_text("#panel")
    assert re.search(r"Likeliest way in\s+order, check\s+Likeliest way on\s+pay, pick", text)
    assert "case-" in text


def test_a_click_on_an_arrow_leads_to_a_trace_that_takes_it(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    page.locator(".box", has_text="cancel").click()
    assert page.inner_text("#panel h2") == "cancel"
    page.get_by_role("button", name="case-").first.click()
    row = int(page.inner_text("#panel h2").split("-")[1])
    assert page.input_value("#trace") == ", ".join(SAMPLE[row]) == "order, check, cancel"
    assert page.locator(".arrow.lit").count() == 3


def test_a_typed_trace_shows_its_surprises_and_endings(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    page.fill("#trace", "order check")
    assert "No step is surprising" in page.inner_text("#panel")
    endings = rows(page, "How it will end")
    lasts = [word[-1] for word in MODEL.sample(20_000, prefix=["order", "check"], seed=0)]
    for symbol in "close", "cancel":
        assert [lasts.count(symbol) / len(lasts)] == shares(*endings[symbol][0])
    coming = rows(page, "What may still come")["email"][0]
    assert [MODEL.reach("email", after=["order", "check"])] == shares(*coming)

    # Only smoothing allows this, so the page must back off as the model does.
    word = ["order", "pay", "pick"]
    page.fill("#trace", ",".join(word))
    assert "pay (event 2)" in page.inner_text("p.odd")
    shown = page.locator("#events td:nth-child(3)").all_inner_texts()
    assert np.exp(-MODEL.surprisal(word))[:3].tolist() == shares(*shown)
    assert page.locator(".arrow.odd").count() >= 1

    page.fill("#trace", "order, che")
    assert "cannot take che (event 2)" in page.inner_text("p.odd")
    page.get_by_role("button", name="check", exact=True).click()
    assert page.input_value("#trace") == "order, check"


def test_a_picked_trace_can_be_stepped_through(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    page.select_option("#pick", index=1)
    assert page.inner_text("#panel h2").startswith("Trace case-")
    page.press("#moment", "Home")
    assert page.locator(".box.lit").count() == 1
    assert [MODEL.reach("cancel")] == shares(
        *rows(page, "How traces end, by the model")["cancel"][0]
    )


def test_the_slider_search_and_colours_on_a_large_model(explore):
    page = explore(LARGE)
    opening = page.locator(".box").count()
    page.press("#detail", "Home")
    assert 1 < page.locator(".box").count() < opening <= 40
    page.fill("#search", "#229")
    page.get_by_role("button", name="Add detail").click()
    assert page.locator('.box.lit[data-state="229"]').count() == 1
    page.press("#detail", "End")
    assert page.locator(".box").count() == 230
    page.fill("#search", "1")
    targets = {edge.next_state for edge in LARGE.edges() if edge.symbol == 1}
    assert page.locator(".box.lit").count() == len(targets)
    assert not page.inner_text("#legend")
    page.select_option("#colour", "count")
    assert "Times taken" in page.inner_text("#legend")
    colours = page.locator(".arrow[color]").evaluate_all(
        "all => all.map((a) => a.getAttribute('color'))"
    )
    assert len(set(colours)) > 2


def test_panning_and_zooming_with_the_mouse(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    start = page.locator(".box.initial")
    page.locator("#explorer").scroll_into_view_if_needed()
    before = start.bounding_box()
    x, y = before["x"] + 9, before["y"] + 9
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 50, y + 30)
    page.mouse.up()
    assert start.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    assert page.inner_text("#panel h2") == "Overview"
    page.dispatch_event("#graph", "wheel", {"deltaY": -300})
    assert start.bounding_box()["width"] > 1.5 * before["width"]
    page.click("#fit")
    assert start.bounding_box() == pytest.approx(before, abs=1)


def test_the_keyboard_alone_will_do(explore):
    page = explore(MODEL, sample=SAMPLE, ids=True)
    keys = page.keyboard
    keys.press("/")
    keys.type("canc")
    assert page.inner_text("#panel h2") == "Found: canc"
    keys.press("Escape")
    for key in ["Tab"] * 4 + ["Enter"]:
        keys.press(key)
    assert page.inner_text("#panel h2") == "start #0"
    for key in "ArrowDown", "Enter":
        keys.press(key)
    assert page.inner_text("#panel h2") == f"order #{MODEL.state_after(['order'])}"
    width = page.locator(".box.initial").bounding_box()["width"]
    keys.press("+")
    assert page.locator(".box.initial").bounding_box()["width"] > 1.2 * width
    for key in ["Tab"] * 5 + ["Enter"]:
        keys.press(key)
    assert page.inner_text("#panel h2") == "check"


def test_two_samples_show_the_findings_of_compare(explore):
    other = orders(400, 1, "real", picks=0.25)
    page = explore(MODEL, sample=SAMPLE, other=other)
    found = compare(SAMPLE, other, seed=0).differences
    texts = page.locator(".finding").all_inner_texts()
    assert [text.rpartition(", p = ")[0] for text in texts] == [*map(str, found)] != []
    assert "more in b" in page.inner_text("#legend")
    assert re.search(r"a \d+% · b \d+%", page.text_content("#graph"))
    page.locator(".finding").first.click()
    assert page.locator(".arrow.lit").count() > 0


def test_a_model_alone_with_a_final_state(explore):
    page = explore(REBER)
    page.click('.box[data-state="6"]')
    ((likeliest, _),) = REBER.most_probable(1)
    assert f"way in\n{', '.join(map(str, likeliest))}" in page.inner_text("#panel")
    page.fill("#trace", "".join(map(str, likeliest)))
    assert rows(page, "How it will end") == {str(likeliest[-1]): [["100%"]]}
    assert "Fit: not measured" in page.inner_text("#facts")


def test_categories_are_shown(explore):
    page = explore(TRANSDUCER, sample=TRANSDUCER.sample(50, seed=0))
    page.click(".box.initial")
    assert rows(page, "Marks")["a"][1] == ["x 80%, y 20%"]
    page.select_option("#pick", index=2)
    assert page.inner_text("#events td:nth-child(4)") in ("x", "y")


def test_what_users_wrote_stays_text(explore):
    names = ["</script><b>x", "<!--<script>", "a, b", '"q" & $data', "<img src=x onerror=f()>"]
    words, marks = [names] * 40, [names] * 40
    a = Sample(words, marks=marks, ids=[f"{names[0]}{row}" for row in range(40)])
    b = Sample([names[:2]] * 40, marks=[names[:2]] * 40)
    page = explore(learn(a + b), sample=a, other=b, ids=True, title="</title><b>x")
    assert page.title() == page.inner_text("h1") == "</title><b>x"

    def assert_text(name):
        assert name in page.inner_text("#panel")
        assert (page.locator("main b, h1 b, img").count(), page.locator("script").count()) == (0, 2)

    assert all(name in page.text_content("#graph") for name in names)
    page.locator(".finding").first.click()
    assert_text("A difference")
    page.click(".box.initial")
    assert_text(f"{names[0]}0")
    page.fill("#search", "</scr")
    assert_text(names[0])
    page.select_option("#pick", index=1)
    assert_text(names[4])
    page.fill("#trace", page.input_value("#trace") + " ")
    assert page.locator("#events tbody tr:not(.odd)").count() == len(names)


def test_it_works_in_a_notebooks_frame(explore, tmp_path):
    page = explore(MODEL)
    cell = to_html(MODEL, sample=SAMPLE)._repr_html_()
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cell}', encoding="utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    frame = page.frame_locator("iframe")
    frame.locator(".box.initial").click()
    assert frame.locator("#panel h2").inner_text() == "start #0"


def test_a_finding_of_the_summary_leads_to_its_place(explore):
    page = explore(MODEL, sample=SAMPLE)
    assert page.locator("#summary h2").first.bounding_box()["y"] < 200
    page.locator("#summary section", has_text="How cases end").locator("td button").first.click()
    assert page.locator(".arrow.lit").count() > 0
    assert page.locator("#graph").bounding_box()["y"] < 200
    assert page.pdf(format="A4").count(b"/Type /Page\n") <= 2


def test_the_overview_has_the_samples_own_counts(explore):
    found = rows(explore(MODEL, sample=SAMPLE), "What they have at least once")
    assert int(found["pay"][0][0]) == sum("pay" in trace for trace in SAMPLE)


def test_steps_in_any_order_open_on_a_click(explore):
    orders = itertools.permutations(["blood", "scan", "urine"])
    sample = Sample([["admit", *order, "release"] for order in orders] * 100)
    page = explore(learn(sample), sample=sample)
    folded = page.locator(".box").count()
    page.click(".box.opens")
    assert (page.locator(".box.opens").count(), page.locator(".box").count()) == (0, folded + 6)
