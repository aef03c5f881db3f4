"""One entry makes a section in every output, and one field makes a named set of rows."""

import io
from dataclasses import dataclass, replace

import numpy as np
import pytest

import mlaudit
from mlaudit.audit.record import ModelResult, Part
from mlaudit.messages import catalog
from mlaudit.report import sections, subgroups
from mlaudit.report.blocks import (
    ChartGrid,
    Command,
    FindingText,
    Heading,
    LabelledList,
    Paragraph,
    TableCell,
    TextTable,
)
from mlaudit.report.charts import curves, intervals
from mlaudit.report.context import ReportContext
from mlaudit.report.html import render_html
from mlaudit.report.markdown import render_markdown
from mlaudit.report.terminal import print_summary


def outputs(record):
    print_summary(record, "en", file=(screen := io.StringIO()))
    return render_html(record, "en"), render_markdown(record, "en"), screen.getvalue()


@pytest.fixture
def add_section(monkeypatch):
    monkeypatch.setitem(catalog("en"), "report.section.sizes", "Class sizes")
    monkeypatch.setitem(catalog("en"), "report.question.sizes", "How common is each class?")

    def add(blocks, **options):
        entries = list(sections.SECTIONS)
        entries.insert(2, sections.Section("sizes", blocks, **options))
        monkeypatch.setattr(sections, "SECTIONS", entries)

    return add


def every_text_block(report):
    yield Heading("word1")
    yield Paragraph("word2")
    yield TextTable(["word3", "n"], [["a", TableCell("0.5", "word4")]])
    yield replace(intervals.leaderboard(report), title="word5")
    yield FindingText("note", "Note", "word6", "word7", "word8")
    yield Command("word9")
    yield LabelledList([("wordA", "wordB")])


def test_one_entry_appears_in_all_three_outputs(records, add_section):
    add_section(every_text_block)
    page, markdown, screen = outputs(records("winner"))
    for output in page, markdown, screen:
        places = [output.index(f"word{mark}") for mark in "123456789AB"]
        assert places == sorted(places)
    assert '<a href="#sizes">Class sizes</a>' in page and '<section id="sizes">' in page
    assert markdown.index("Leaderboard") < markdown.index("word1") < markdown.index("Confusion")


def test_a_section_with_nothing_to_say_leaves_no_trace(records, add_section):
    before = outputs(records("winner"))
    add_section(lambda report: [Paragraph("")], folded=True)
    assert outputs(records("winner")) == before


def test_a_section_of_curves_is_only_on_the_page(records, add_section):
    before = outputs(records("winner"))
    add_section(lambda report: [ChartGrid([curves.roc(report)])])
    page, *texts = outputs(records("winner"))
    assert "Class sizes" in page and tuple(texts) == before[1:]


def test_markdown_puts_a_folded_section_after_the_open_ones(records, add_section):
    add_section(every_text_block, folded=True)
    markdown = outputs(records("winner"))[1]
    assert markdown.index("No check can prove") < markdown.index("<summary>Class sizes</summary>")


def test_a_third_set_of_rows_needs_only_its_field_and_its_words(records, monkeypatch):
    @dataclass(frozen=True)
    class WithLater(ModelResult):
        later: Part | None = None

    words = {
        "part.later.rows": "{rows:,} later rows",
        "part.later.intervals": "Later figures have {level} intervals ({methods}).",
        "part.later.column": "Next year",
        "part.later.only_reports": "Neither does next year.",
        "gate.part_later": "the later rows",
    }
    for key, template in words.items():
        monkeypatch.setitem(catalog("en"), key, template)
    record = records("models")
    models = {
        name: WithLater(**vars(model), later=replace(model.test, rows=77))
        for name, model in record.models.items()
    }
    record = replace(record, models=models)
    page, *texts = outputs(record)
    for output in page, *texts:
        assert "77 later rows" in output and "Hold-out" in output and "Next year" in output
    assert "Later figures have" in page
    assert "the later rows" in repr(mlaudit.Audit(record).gate(require="recall>=0.1"))


def test_a_low_impact_ratio_is_highlighted_only_beyond_the_noise():
    random, group = np.random.default_rng(0), np.arange(4000) % 20
    y = random.random(4000) < 0.3
    flagged = random.random(4000) < np.where(group == 7, 0.02, 0.2)
    record = mlaudit.audit_scores(y, pred=flagged, by={"group": group}).record
    table = next(b for b in subgroups.best_model(ReportContext(record, "en")) if hasattr(b, "rows"))
    low = {row[0].text: cell for row in table.rows for cell in row if "under 0.8" in cell.text}
    assert len(low) > 5
    assert [name for name, cell in low.items() if cell.strong] == ["7"]
