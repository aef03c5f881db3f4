import io
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from mlaudit.report.html import render_html, render_notebook
from mlaudit.report.markdown import escape, render_markdown
from mlaudit.report.progress import progress_bar
from mlaudit.report.terminal import print_summary
from mlaudit.report.text import printable

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def summary(record, lang="en", encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_summary(record, lang, file=file)
    file.seek(0)
    return file.read()


def test_every_audit_renders_small_and_without_stray_values(record, lang):
    page = render_html(record, lang)
    assert len(page.encode()) < 300_000
    shown = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    for output in (shown, render_markdown(record, lang), summary(record, lang)):
        assert not re.search(r"\b(nan|inf|None)\b|\x1b", output)


def test_names_stay_text_everywhere(records):
    record = records("markup")
    page = Page(render_html(record, "en"))
    markdown = Page(GITHUB.render(render_markdown(record, "en")))
    for name in map(printable, record.models):
        assert name in page.texts
        assert name in markdown.texts
        assert name in summary(record)
    assert [tag for tag, _ in page.tags].count("script") == 3


@pytest.mark.parametrize(
    "words",
    ["1. a", "- a", "# a", "*a*", "__a__", "`a`", "![a](b)", "~~a~~", "&amp;", "a\\", "---"],
)
def test_markdown_shows_text_as_it_is(words):
    page = Page(GITHUB.render(escape(words)))
    assert ([tag for tag, _ in page.tags], "".join(page.texts)) == (["p"], words)


def test_the_notebook_keeps_styles_and_scripts_in_a_frame(records):
    outer = Page(render_notebook(records("markup"), "en"))
    assert {tag for tag, _ in outer.tags} == {"div", "p", "strong", "iframe"}
    inner = Page(dict(outer.tags)["iframe"]["srcdoc"])
    assert "</script>" in inner.texts


def test_a_model_without_probabilities_says_so(records):
    assert "unavailable" in render_html(records("signed"), "en")


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_the_summary_survives_any_console(records, lang, encoding, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    positive = "患病".encode(encoding, "backslashreplace").decode(encoding)
    assert positive in summary(records("models"), lang, encoding)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_drawn_only_on_a_terminal(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("en") as update:
        update(3, 7)
    assert ("3/7" in stream.getvalue()) == terminal
