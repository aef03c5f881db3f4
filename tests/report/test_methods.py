"""What a report says about a run is true of that run."""

import io

import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

from mlaudit import audit_models
from mlaudit.report.context import ReportContext
from mlaudit.report.html import render_html
from mlaudit.report.markdown import render_markdown
from mlaudit.report.methods import methods_paragraph
from mlaudit.report.terminal import print_summary
from simulations.findings import PLANTED, clean_table

QUICK = {"models": "logistic", "cv": 3, "jobs": 1}


@pytest.fixture
def table():
    return clean_table(np.random.default_rng(0), 400)


def paragraph(table, **options):
    return methods_paragraph(
        ReportContext(audit_models(table, "y", **QUICK | options).record, "en")
    )


def test_the_paragraph_says_what_the_checks_changed(table):
    copied = PLANTED["duplicate_rows: oversampled"](None, table).with_row_index("n")
    said = paragraph(copied)
    assert "Copies of a row" in said and '"n" was left out' in said
    assert "Copies of a row" not in paragraph(table)


def test_a_failed_model_was_not_evaluated(table):
    assert "broken" not in paragraph(table, models={"fine": "logistic", "broken": MultinomialNB()})


def test_counts_come_from_the_first_repeat_only_without_a_hold_out(table):
    assert "first repeat" not in paragraph(table, repeats=2)
    assert "first repeat" in paragraph(table, repeats=2, test_size=0)


@pytest.mark.parametrize(("model", "scale"), [("logistic", "probability"), ("svm", "score")])
def test_the_threshold_is_given_with_its_scale(table, model, scale):
    assert f"at a {scale} of" in paragraph(table, models=model, threshold="f1")


def test_text_outputs_mark_weights_and_answer_what_was_asked_for(table):
    asked = {"weight": "age", "importance": True, "learning_curve": True}
    record = audit_models(table, "y", **asked, **QUICK).record
    print_summary(record, "en", file=(screen := io.StringIO()))
    for output in screen.getvalue(), render_markdown(record, "en"):
        assert 'relies most on "size"' in output and "the last doubling" in output
        assert "sums of weights" in output
    assert render_html(record, "en").count("by weight</") == 3
