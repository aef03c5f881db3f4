"""The page in real Chromium."""

import shutil

import pytest
from sklearn.metrics import confusion_matrix, f1_score

from mlaudit.report.html import render_html, render_notebook

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page, and fail the test if it logs anything or asks for anything."""
    file, complaints, pages = tmp_path / "report.html", [], []

    def open_page(html, width=1200, **options):
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: complaints.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert set(complaints) == {file.as_uri()}


def counts(page):
    return [int(cell.replace(",", "")) for cell in page.locator("[data-count]").all_inner_texts()]


@pytest.mark.parametrize(
    "name", ["models", "untrusted", "ten", "multiclass", "markup", "hard_labels"]
)
def test_nothing_scrolls_sideways_on_a_phone(show, records, name, lang):
    page = show(render_html(records(name), lang), width=390)
    assert page.evaluate(SIDEWAYS) == 0
    assert page.locator(".verdict :is(.finding, .lede)").first.bounding_box()["y"] < 400


def test_the_slider_gives_exact_counts_by_keyboard(show, records, binary_data, lang):
    y, scores = binary_data
    page = show(render_html(records("winner"), lang))
    for index, score in enumerate(scores):
        page.select_option("select", index=index)
        for key in ("ArrowLeft", "PageDown", "Home", "PageUp", "ArrowRight"):
            page.press("input", key)
            flagged = score >= float(page.inner_text("output"))
            assert counts(page) == confusion_matrix(y, flagged).ravel().tolist()
            shown = float(page.inner_text("[data-rate=f1]"))
            assert shown == pytest.approx(f1_score(y, flagged), abs=5.1e-4)
        page.press("button", "Enter")
        assert counts(page) == confusion_matrix(y, score >= 0.5).ravel().tolist()


def test_hovering_reads_off_the_threshold(show, records, binary_data):
    y, (score, _) = binary_data
    page = show(render_html(records("winner"), "en"))
    page.locator("[data-kind=roc] .plot").hover(position={"x": 30, "y": 30})
    threshold, recall, fpr = map(float, page.locator(".tip b").all_inner_texts())
    assert page.inner_text(".tip strong") == "new"
    assert recall == pytest.approx((score[y == 1] >= threshold).mean(), abs=0.01)
    assert fpr == pytest.approx((score[y == 0] >= threshold).mean(), abs=0.01)


def test_intervals_line_up_with_their_axis(show, records):
    board = show(render_html(records("winner"), "en")).locator("#leaderboard table").first
    track = board.locator("tbody .track > div").first.bounding_box()
    ticks = board.locator(".ticks").bounding_box()
    assert (ticks["x"], ticks["width"]) == pytest.approx((track["x"], track["width"]), abs=1)


def test_without_javascript_the_counts_stay_and_the_controls_go(show, records, binary_data):
    y, (score, _) = binary_data
    page = show(render_html(records("winner"), "en"), java_script_enabled=False)
    assert counts(page) == confusion_matrix(y, score >= 0.5).ravel().tolist()
    assert not page.is_visible("#controls")


def test_two_audits_in_a_notebook_keep_apart(show, records):
    page = show(render_notebook(records("winner"), "en") * 2)
    first, second = page.frames[1:]
    before = counts(second)
    first.press("input", "Home")
    assert counts(first) != before == counts(second)
