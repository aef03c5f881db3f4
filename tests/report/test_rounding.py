"""Rounding must not make a figure say something else."""

import numpy as np

import mlaudit
from mlaudit.report import samples, subgroups, text
from mlaudit.report.blocks import TextTable
from mlaudit.report.charts.shapes import Axis
from mlaudit.report.context import ReportContext


def first_table(section, audit):
    blocks = section(ReportContext(audit.record, "en"))
    table = next(block for block in blocks if isinstance(block, TextTable))
    columns = zip(table.headers, *table.rows, strict=True)
    return {header.text: [cell.text for cell in cells] for header, *cells in columns}


def test_a_rare_outcome_is_not_shown_as_none():
    row = np.arange(60_000)
    y = row % 10_000 < 2  # two in 10,000, in each half
    audit = mlaudit.audit_scores(y, low_score=row % 9_973, by={"half": row % 2})
    rates = [*first_table(subgroups.best_model, audit).values()][2]
    assert rates == ["0.02%", "0.02%"]
    bands = first_table(samples.score_bands, audit)
    counts, rates = [*bands.values()][3:5]
    assert [rate == "0.0%" for rate in rates] == [count == "0" for count in counts]


def test_bands_of_scores_that_differ_in_late_digits_look_different():
    rank = np.arange(1000)
    audit = mlaudit.audit_scores(rank < 300, low_score=20_240_000 + rank / 100)
    spans = [*first_table(samples.score_bands, audit).values()][1]
    assert [float(span.split()[0]) for span in spans] == [20_240_000 + band for band in range(10)]


def test_huge_numbers_take_an_exponent():
    assert text.number(2.1187e24) == "2.12e+24"
    assert Axis.around("", [0, 4e30], steps=2).labels == ["0", "2e+30", "4e+30"]
