"""The page in real Chromium."""

import re
import shutil

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score

import mlaudit
from mlaudit.report.html import render_html, render_notebook

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("main *")]
    .filter((part) => part.checkVisibility() && part.textContent.trim())
    .map((part) => parseFloat(getComputedStyle(part).fontSize)))"""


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
    return numbers(page, ".panel:not([hidden]) [data-count]")


def numbers(page, selector):
    return [int(cell.replace(",", "") or 0) for cell in page.locator(selector).all_inner_texts()]


def counts_at(y, flagged):
    return confusion_matrix(y, flagged).ravel().tolist()


def threshold(page):
    return float(page.inner_text("output"))


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"The Tab key never reaches {selector}")


@pytest.mark.parametrize(
    "name", ["models", "untrusted", "ten", "multiclass", "markup", "hard_labels", "monthly"]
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
            page.press("#cut", key)
            flagged = score >= float(page.inner_text("output"))
            assert counts(page) == confusion_matrix(y, flagged).ravel().tolist()
            shown = float(page.inner_text("[data-rate=f1]:visible"))
            assert shown == pytest.approx(f1_score(y, flagged), abs=5.1e-4)
        page.press(".controls button", "Enter")
        assert counts(page) == confusion_matrix(y, score >= 0.5).ravel().tolist()


def test_the_slider_opens_on_what_the_printed_threshold_gives(show, records):
    record = records("graded")
    page = show(render_html(record, "en"))
    assert (threshold(page), counts(page)) == (4, [60, 12, 15, 26])
    assert page.inner_text("#flagged") == "Flags 38 of 113 (33.6%)"
    assert page.inner_text("#opening") == "Audited: 4"
    assert page.locator(".scale span").all_inner_texts() == ["5", "4", "3", "2", "1"]
    (_, fp), (fn, tp) = record.models["grade"].reported.confusion
    assert (tp, fp) != (26, 12)
    assert f"about {tp:g} caught, {fn:g} missed and {fp:g} false" in page.inner_text("#errors")
    dot = page.locator("[data-kind=roc] .mark").evaluate(
        "dot => [dot.style.left, dot.style.bottom]"
    )
    assert dot == [f"{12 / 72:.2%}", f"{26 / 41:.2%}"]


@pytest.mark.parametrize("media", ["screen", "print"])
def test_the_rule_under_the_matrix_follows_the_slider(show, records, media):
    page = show(render_html(records("graded"), "en"))
    page.press("#cut", "ArrowLeft")
    page.emulate_media(media=media)
    said = page.inner_text(".panel")
    assert "at least 3." in said and "at least 4" not in said and "To expect" not in said
    page.emulate_media(media="screen")
    page.press("#cut", "ArrowRight")
    assert "at least 4" in page.inner_text(".panel") and "at least 3" not in page.inner_text(
        ".panel"
    )


def test_a_low_score_rises_from_left_to_right(show, binary_data):
    y, (score, _) = binary_data
    points = np.round(700 - 200 * score)
    page = show(render_html(mlaudit.audit_scores(y, low_score={"points": points}).record, "en"))
    opening = threshold(page)
    page.press("#cut", "ArrowRight")
    assert threshold(page) > opening and "at most" in page.inner_text("[data-rule]")
    assert counts(page) == counts_at(y, points <= threshold(page))


def test_a_typed_goal_finds_the_threshold_that_brute_force_does(show, binary_data):
    y, scores = binary_data
    new, old = (score.round(2) for score in scores)
    page = show(render_html(mlaudit.audit_scores(y, {"new": new, "old": old}).record, "en"))

    def tables(score):
        return [counts_at(y, score >= cut) for cut in np.unique(score)[::-1]]

    for typed in "90", "90%", "0.9", "0,9", "９０％":
        page.fill("[name=recall]", typed)
        assert counts(page) == next(t for t in tables(new) if t[3] >= 0.9 * y.sum())
    page.fill("[name=rows]", "100")
    assert counts(page) == [t for t in tables(new) if t[1] + t[3] <= 100][-1]
    assert page.input_value("[name=recall]") == ""
    page.fill("[name=fp]", "1")
    page.fill("[name=fn]", "5")
    for index, score in enumerate([new, old]):
        page.select_option("select", index=index)
        best = min(tables(score), key=lambda t: t[1] + 5 * t[2])
        assert counts(page) == best == counts_at(y, score >= threshold(page))
        assert f"is {best[1] + 5 * best[2]}." in page.inner_text("#goal")
    for name, typed in ("recall", "101"), ("rows", "-3"), ("fp", "a lot"):
        page.fill(f"[name={name}]", typed)
        assert page.get_attribute(f"[name={name}]", "aria-invalid") == "true"
        assert "Type a" in page.inner_text("#goal") and threshold(page) == 0.5


def test_round_goals_are_met_exactly_on_many_rows(show, records):
    page = show(render_html(records("ten"), "en"))
    page.fill("[name=rows]", "1,000")
    _, fp, fn, tp = counts(page)
    assert fp + tp == 1000
    page.fill("[name=recall]", "95")
    assert counts(page)[3] == np.ceil(0.95 * (tp + fn))


def test_after_back_the_counts_are_those_of_the_model_named(show, records, binary_data):
    y, scores = binary_data
    page = show(render_html(records("winner"), "en"))
    page.select_option("select", "old")
    page.press("#cut", "PageDown")
    page.goto("about:blank")
    page.go_back()
    name = page.input_value("select")
    assert f'"{name}"' in page.inner_text(".outcomes:visible caption")
    assert counts(page) == counts_at(y, scores[["new", "old"].index(name)] >= threshold(page))


def test_the_keyboard_reaches_the_curves_and_the_legend(show, records):
    page = show(render_html(records("winner"), "en"))
    tab_to(page, "[data-kind=roc] .plot")
    assert page.inner_text(".tip strong") == "new"
    page.keyboard.press("End")
    assert page.locator(".tip b").all_inner_texts()[1:] == ["100.0%", "100.0%"]
    page.keyboard.press("ArrowDown")
    assert page.inner_text(".tip strong") == "old"
    tab_to(page, "[data-name=old]")
    page.keyboard.press("Enter")
    tab_to(page, "[data-kind=pr] .plot")
    assert page.get_attribute("[data-kind=roc] [data-name=old]", "aria-pressed") == "true"
    assert page.get_attribute("[data-kind=roc] g.dim", "data-series") == "0"


def test_a_multiclass_page_has_a_model_picker_and_hover(show, records, rivals_data):
    y, probabilities = rivals_data
    page = show(render_html(records("rivals"), "en"))
    for name, shares in probabilities.items():
        page.select_option("select", name)
        matrix = confusion_matrix(y, shares.argmax(axis=1))
        with_totals = np.column_stack([matrix, matrix.sum(axis=1)])
        assert numbers(page, ".heatmap:visible tbody td") == with_totals.ravel().tolist()
        assert f'"{name}"' in page.inner_text("#errors h3:visible")
    page.locator(".heatmap:visible tbody td").nth(1).hover()
    assert page.locator(".tip b").all_inner_texts() == ["0", "1", f"{matrix[0, 1] / 100:.1%}"]
    page.locator("#curves .plot").first.hover(position={"x": 30, "y": 30})
    recall, fpr = (float(b.rstrip("%")) / 100 for b in page.locator(".tip b").all_inner_texts())
    curve = records("rivals").models["net"].reported.roc
    assert recall == pytest.approx(np.interp(fpr, curve.x, curve.y), abs=1e-3)


def test_the_page_is_dark_on_a_dark_screen_and_light_on_paper(show, records):
    page = show(render_html(records("winner"), "en"), color_scheme="dark")

    def brightness(selector, what):
        colour = page.locator(selector).first.evaluate(f"part => getComputedStyle(part).{what}")
        return np.mean([int(part) for part in re.findall(r"\d+", colour)[:3]])

    assert brightness("header", "backgroundColor") < 60 < 200 < brightness("h1", "color")
    page.emulate_media(media="print")
    assert brightness("h1", "color") < 60 < 200 < brightness("header", "backgroundColor")


@pytest.mark.parametrize("name", ["ten", "monthly", "multiclass"])
def test_on_a4_no_text_is_under_8_points_and_nothing_is_cut_off(show, records, name):
    page = show(render_html(records(name), "en"), width=703)
    page.emulate_media(media="print")
    assert page.evaluate(SMALLEST_TEXT) * 0.75 >= 8
    assert page.evaluate(SIDEWAYS) == 0


@pytest.mark.parametrize(
    ("name", "scheme"),
    [("untrusted", "light"), ("models", "dark"), ("rivals", "light"), ("rivals", "dark")],
)
def test_axe_finds_no_serious_fault(show, records, name, scheme):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = show(render_html(records(name), "en"), color_scheme=scheme)
    faults = axe.run(page).response["violations"]
    assert [fault["id"] for fault in faults if fault["impact"] in ("serious", "critical")] == []


def test_hovering_reads_off_the_threshold(show, records, binary_data):
    y, (score, _) = binary_data
    page = show(render_html(records("winner"), "en"))
    page.locator("[data-kind=roc] .plot").hover(position={"x": 30, "y": 30})
    cut, recall, fpr = (float(b.rstrip("%")) for b in page.locator(".tip b").all_inner_texts())
    assert page.inner_text(".tip strong") == "new"
    assert recall == pytest.approx(100 * (score[y == 1] >= cut).mean(), abs=0.051)
    assert fpr == pytest.approx(100 * (score[y == 0] >= cut).mean(), abs=0.051)


def test_intervals_line_up_with_their_axis(show, records):
    board = show(render_html(records("winner"), "en")).locator("#leaderboard table").first
    track = board.locator("tbody .track > div").first.bounding_box()
    ticks = board.locator(".ticks").bounding_box()
    assert (ticks["x"], ticks["width"]) == pytest.approx((track["x"], track["width"]), abs=1)


def test_without_javascript_the_counts_stay_and_the_controls_go(show, records, binary_data):
    y, (score, _) = binary_data
    page = show(render_html(records("winner"), "en"), java_script_enabled=False)
    assert counts(page) == confusion_matrix(y, score >= 0.5).ravel().tolist()
    assert not page.is_visible(".controls")


def test_two_audits_in_a_notebook_keep_apart(show, records):
    page = show(render_notebook(records("winner"), "en") * 2)
    first, second = page.frames[1:]
    before = counts(second)
    first.press("#cut", "Home")
    assert counts(first) != before == counts(second)
