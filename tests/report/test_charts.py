"""What charts and tables hold, whichever medium draws them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import mlaudit
from mlaudit.core.records import Estimate
from mlaudit.report import text
from mlaudit.report.charts import curves, matrix, samples
from mlaudit.report.charts.distribution import distribution
from mlaudit.report.charts.plot import plot
from mlaudit.report.context import ReportContext
from mlaudit.report.html import render_html
from mlaudit.report.markdown import render_markdown

SHAPES = {
    "grades": lambda z: np.clip(z.round(), -1, 3),
    "gaps": lambda z: np.select([z < 0, z < 1], [0.0, 1.0], 10.0),
    "tenths": lambda z: z.round(1),
    "points": lambda z: (600 + 20 * z).round(),
    "probabilities": lambda z: 1 / (1 + np.exp(-z)),
    "tiny": lambda z: z * 1e-9,
    "tinier": lambda z: z * 1e-15,
    "outliers": lambda z: np.where(z > 3, 1e6 * z, z),
    "mostly zero": lambda z: np.maximum(z - 1, 0),
    "constant": lambda z: 0 * z,
}


@pytest.mark.parametrize("low", [False, True])
@pytest.mark.parametrize("rows", [200, 3000])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_column_of_the_distribution_holds_its_own_rows(shape, rows, low):
    y = np.arange(rows) % 4 == 0
    rising = SHAPES[shape](np.random.default_rng(0).normal(size=rows) + y)
    scores = {"low_score": {"m": -rising}} if low else {"score": {"m": rising}}
    chart = distribution(ReportContext(mlaudit.audit_scores(y, **scores).record, "en"))
    for series, own in zip(chart.series, (rising[y], rising[~y]), strict=True):
        centres, widths = np.multiply(series.x, -1 if low else 1), np.array(series.widths)
        ends = centres - widths * (0.5 + 1e-12), centres + widths * (0.5 - 1e-12)
        if ends[1][-1] + 1e-8 * widths[-1] >= rising.max():
            ends[1][-1] = np.inf
        shares = np.array([((a <= own) & (own < b)).mean() for a, b in zip(*ends, strict=True)])
        areas = np.multiply(series.y, widths)
        assert areas / areas.sum() == pytest.approx(shares / shares.sum())
        assert shares.sum() == pytest.approx(1) or "beyond the axis" in chart.caption
        assert shares.sum() > 0.9


def test_a_skewed_marker_gets_a_logarithmic_axis():
    y = np.arange(200) % 4 == 0
    marker = np.exp(2 * np.random.default_rng(0).normal(size=200) + y)
    record = mlaudit.audit_scores(y, {"crp": marker}, threshold=10).record
    chart = distribution(ReportContext(record, "en"))
    assert [float(label.replace(",", "")) for label in chart.x.labels] == [
        pytest.approx(10**tick) for tick in chart.x.ticks
    ]
    positives = chart.series[0]
    edges = np.r_[np.array(positives.x) - positives.widths[0] / 2, np.inf]
    assert positives.y == pytest.approx(np.histogram(np.log10(marker[y]), edges)[0] / 50)
    assert 10 ** chart.region.ends(chart.x)[0] == pytest.approx(10)


@given(st.lists(st.lists(st.sampled_from(["a" * 15, "b", "c" * 40]), max_size=8).map("".join)))
def test_different_names_never_look_alike(names):
    assert len({*text.short_names(names, 28).values()}) == len({*names})


@pytest.mark.parametrize("pattern", ["{0}_{1}_{0}", "{0}{0}_{1}", "{1}_{0}{0}"])
def test_long_names_keep_the_place_where_they_differ(binary_data, pattern):
    y, scores = binary_data
    names = [pattern.format("gradient_boosting_" * 5, year) for year in (2024, 2025)]
    record = mlaudit.audit_scores(y, dict(zip(names, scores, strict=True))).record
    drawn = plot(record, "roc", ax=Figure().subplots()).get_legend().get_texts()
    picker = render_html(record, "en").split("<option>")[1:]
    for year, label, option in zip(("2024", "2025"), drawn, picker, strict=False):
        assert year in label.get_text()[:32] and year in option[:32]


@pytest.mark.parametrize("name", ["ten", "many"])
def test_curves_drawn_together_have_colours_of_their_own(records, name):
    series = curves.roc(ReportContext(records(name), "en")).series
    assert len({each.style.colour for each in series}) == len(series) == 11


def test_a_bound_keeps_its_side_of_zero(records):
    report = ReportContext(records("winner"), "en")
    for low, shown in (-0.0002, "-0.0002"), (0.00004, "+0.00004"), (-1e-17, "+0.000"):
        cell = report.cell(Estimate(0.011, low, 0.023, "wald"), signed=True)
        assert (cell.text, cell.detail) == ("+0.011", f"{shown} to +0.023")


def test_a_legend_gives_each_area_with_its_interval(records):
    record = records("winner")
    auc = record.models["new"].reported.metrics["roc_auc"]
    interval = f"({auc.low:.3f} to {auc.high:.3f})"
    legend = plot(record, "roc", ax=Figure().subplots()).get_legend()
    assert legend.get_title().get_text() == "ROC AUC (95% confidence interval)"
    assert legend.get_texts()[0].get_text() == f"new  {auc.value:.3f} {interval}"
    assert f"<b>{auc.value:.3f}</b> <small>{interval}</small>" in render_html(record, "en")


@pytest.mark.parametrize(("name", "model"), [("hard_labels", "rule"), ("rivals", "net")])
def test_rows_without_an_answer_have_a_column_and_count_toward_the_totals(records, name, model):
    record = records(name)
    result = record.models[model]
    blank = [7.0 * (index + 1) for index in range(len(record.task.classes))]
    result = replace(result, test=replace(result.test, unanswered=blank))
    record = replace(record, models=record.models | {model: result})
    chart = matrix.confusion(ReportContext(record, "en"))
    assert chart.columns[-1] == "No answer"
    assert [float(row[-1]) for row in chart.counts] == blank
    assert [*map(float, chart.totals)] == np.add(record.task.class_counts, blank).tolist()
    assert np.sum(chart.shares, axis=1) == pytest.approx(1)
    drawn = plot(record, "confusion", ax=Figure().subplots())
    assert drawn.get_xticklabels()[-1].get_text() == "No answer"
    assert ">No answer<" in render_html(record, "en")
    assert name == "rivals" or "| No answer |" in render_markdown(record, "en")


def test_drift_lists_the_largest_psi_first(records):
    record = records("monthly")
    last = record.samples[-1]
    like = replace(next(iter(last.columns.values())), moved=False)
    columns = {
        "sure": replace(like, psi=Estimate(0.06, 0.03, 0.09, "wald")),
        "unsure": replace(like, psi=Estimate(0.082, 0.01, 0.2, "wald")),
    }
    record = replace(record, samples=[*record.samples[:-1], replace(last, columns=columns)])
    names = [row.name for row in samples.drift(ReportContext(record, "en")).rows]
    assert names[1:] == ["unsure", "sure"]


def test_only_an_audit_with_periods_speaks_of_them(records, binary_data):
    y, (score, _) = binary_data
    named = mlaudit.audit_scores(y, {"m": score}, sample=np.repeat(["dev", "test"], 300)).record
    assert "A period is also tested" not in render_html(named, "en")
    assert "A period is also tested" in render_html(records("monthly"), "en")


@pytest.mark.parametrize(("centre", "unit"), [(0, 1e-12), (1e-40, 1e-42), (0.5, 1e-11)])
def test_the_distribution_fills_its_axis_however_close_the_scores_are(centre, unit):
    y = np.arange(400) % 2
    scores = centre + unit * (np.random.default_rng(0).normal(size=400) + y)
    axis = distribution(ReportContext(mlaudit.audit_scores(y, score=scores).record, "en")).x
    assert axis.place(scores.max()) - axis.place(scores.min()) > 0.4
    assert len({*axis.labels}) == len(axis.labels) and max(map(len, axis.labels)) < 15
