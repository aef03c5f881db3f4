import io
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score, roc_auc_score

import mlaudit
from mlaudit.messages import InputError, MlauditWarning
from mlaudit.report.charts.plot import CHARTS, plot
from mlaudit.report.charts.shapes import Axis

matplotlib.use("agg")


@pytest.fixture
def ax():
    return Figure().subplots()


def save_silently(ax, format):
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ax.figure.savefig(file, format=format)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::mlaudit.messages.MlauditWarning")
@pytest.mark.parametrize("kind", CHARTS)
def test_every_chart_saves_without_boxes_or_changed_settings(records, kind):
    before = dict(matplotlib.rcParams)
    ax = plot(
        records("monthly" if kind in ("samples", "psi", "drift") else "models"), kind, lang="zh"
    )
    assert save_silently(ax, "png").startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("kind", "oracle"), [("roc", roc_auc_score), ("pr", average_precision_score)]
)
def test_the_area_under_a_curve_with_ties_is_its_metric(binary_data, ax, kind, oracle):
    y, (score, _) = binary_data
    tied = score.round(1)
    x, height = (
        plot(mlaudit.audit_scores(y, {"tied": tied}).record, kind, ax=ax).lines[0].get_data()
    )
    assert np.trapezoid(height, x) == pytest.approx(oracle(y, tied), abs=1e-4)


@pytest.mark.parametrize("kind", ["roc", "leaderboard"])
def test_names_are_not_mathtext(records, ax, kind):
    plot(records("markup"), kind, ax=ax)
    assert save_silently(ax, "pdf").startswith(b"%PDF")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        image = save_silently(ax, "svg").decode()
    assert ">$a_b$" in image
    assert ">_x_" in image


def test_without_a_chinese_font_there_is_one_message(records, ax, monkeypatch):
    monkeypatch.setattr(font_manager, "get_font_names", lambda: ["DejaVu Sans"])
    with pytest.warns(MlauditWarning, match="Noto Sans CJK") as caught:
        plot(records("models"), "confusion", ax=ax)
    assert len(caught) == 1
    assert save_silently(ax, "png")


@pytest.mark.parametrize(
    ("name", "kind", "model", "why"),
    [
        ("winner", "pie", None, "The charts are: leaderboard"),
        ("winner", "roc", "newer", '"new" and "old"'),
        ("winner", "folds", None, "no folds"),
        ("winner", "importance", None, "importance=True"),
        ("signed", "calibration", None, "no probabilities"),
        ("hard_labels", "roc", None, "only class labels"),
        ("multiclass", "lift", None, "two classes"),
    ],
)
def test_an_unavailable_chart_says_why(records, name, kind, model, why):
    with pytest.raises(InputError, match=why):
        plot(records(name), kind, model=model)


@pytest.mark.parametrize("values", [(0.459, 1.0), (-3e-5, 2e-4), (0.5, 0.5), (0, 12_345), (7, 7)])
def test_ticks_are_distinct_and_take_in_the_values(values):
    axis = Axis.around("", values)
    assert all(-1e-9 <= axis.place(value) <= 1 + 1e-9 for value in values)
    assert len(set(axis.labels)) == len(axis.ticks) <= 6
