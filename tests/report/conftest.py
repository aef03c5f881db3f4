"""Real audits of small synthetic data, one of each kind that the report has to handle."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import mlaudit
from mlaudit.audit.record import ModelResult
from mlaudit.core.records import Failure

MARKUP = ["<b>x</b>", "</script>", "$a_b$", "[red]", "a|b", "=1+1", "_x_ \x1b[2J{0}"]
LONG = "HistGradientBoostingClassifier_tuned_on_all_features_2026_final_v2"


def scored(strengths, rows=600, share=0.3, seed=0):
    random = np.random.default_rng(seed)
    y = (random.random(rows) < share).astype(int)
    logits = [s * (y - 0.5) + random.normal(size=rows) for s in strengths]
    return y, [1 / (1 + np.exp(0.8 - 1.5 * logit)) for logit in logits]


def named(names, strengths, rows=600, **options):
    y, scores = scored(strengths, rows)
    return mlaudit.audit_scores(y, dict(zip(names, scores, strict=True)), **options).record


def multiclass(classes, rows):
    random = np.random.default_rng(0)
    names = np.array([f"类别 {i:03} product" + " line" * (i % 3) for i in range(classes)])
    y = np.arange(rows) % classes
    logits = random.normal(size=(rows, classes)) + 3 * np.eye(classes)[y]
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return mlaudit.audit_scores(names[y], {"net": probabilities}).record


def rival_classifiers():
    """Three classes, two models."""
    random, y = np.random.default_rng(0), np.arange(300) % 3
    odds = {
        name: np.exp(random.normal(size=(300, 3)) + strength * np.eye(3)[y])
        for name, strength in [("net", 2), ("old", 1)]
    }
    return y, {name: each / each.sum(axis=1, keepdims=True) for name, each in odds.items()}


def graded():
    """A marker of five grades, on which cross-fitting moves the threshold."""
    y = np.repeat([0, 1], [72, 41])
    grades = np.repeat([1, 2, 3, 4, 5] * 2, [37, 20, 3, 8, 4, 2, 12, 1, 8, 18])
    return y, grades


def fitted(leak=False, **options):
    import polars as pl

    y, (a, b) = scored([1.5, 0.8], rows=400)
    columns = {"a": a, "b": b, "城市": np.array(["北京", "上海", "广州"])[np.arange(400) % 3]}
    if leak:
        columns["refund"] = y + b / 100
    table = pl.DataFrame({**columns, "状态": np.where(y, "患病", "健康")})
    settings = {"positive": "患病", "models": ["logistic", "bayes"], "cv": 5, "jobs": 1}
    return mlaudit.audit_models(table, "状态", **settings, **options).record


def with_failure():
    record = build("winner")
    broken = ModelResult("failed", failure=Failure("raised", 3, "ValueError: <no> memory"))
    return replace(record, models={**record.models, "broken": broken})


def hard_labels():
    y, scores = scored([2, 1])
    labels = [np.where(column > 0.5, "sick", "well") for column in (y, *scores)]
    predictions = {"rule": labels[1], "old": labels[2]}
    return mlaudit.audit_scores(labels[0], pred=predictions, positive="sick").record


def signed():
    y, (score,) = scored([2])
    return mlaudit.audit_scores(y, {"margin": np.round(8 * score - 4)}).record


def monthly():
    """A scorecard and a model over a year, in which both fall and a column moves."""
    import polars as pl

    random, month = np.random.default_rng(0), np.repeat(np.arange(1, 13), 500)
    x = random.normal(size=len(month)) * np.where(month > 9, 0.4, 1)
    y = np.where(month < 12, random.random(len(x)) < 1 / (1 + np.exp(1 - 2 * x)), np.nan)
    risk = 1 / (1 + np.exp(1 - 2 * x + random.normal(size=len(x))))
    table = pl.DataFrame({"y": y, "月份": 202400 + month, "points": (600 - 50 * x).round()})
    table = table.with_columns(risk=risk, **{MARKUP[0]: x})
    options = {"low_score": "points", "score": "risk", "time": "月份", "diagnose": True}
    return mlaudit.audit_scores(table, "y", **options).record


BUILDERS = {
    "monthly": monthly,
    "winner": lambda: named(["new", "old"], [2, 1]),
    "tie": lambda: named(["new", "old"], [1.5, 1.5], threshold="recall>=0.9"),
    "no_skill": lambda: named(["noise"], [0]),
    "signed": signed,
    "graded": lambda: mlaudit.audit_scores(graded()[0], {"grade": graded()[1]}).record,
    "rivals": lambda: mlaudit.audit_scores(*rival_classifiers()).record,
    "weighted": lambda: named(["new"], [2], weight=np.linspace(0.001, 0.002, 600)),
    "hard_labels": hard_labels,
    "markup": lambda: named(MARKUP, np.linspace(2, 1, len(MARKUP))),
    "ten": lambda: named(
        [LONG, "梯度提升树（全部特征，第二版，已调参）", *(f"model {i}" for i in range(8))],
        np.linspace(2, 0.5, 10),
        rows=20_000,
    ),
    "many": lambda: named([f"model {i}" for i in range(24)], np.linspace(2, 0.5, 24)),
    "multiclass": lambda: multiclass(30, 1500),
    "crowded": lambda: multiclass(120, 1200),
    "models": lambda: fitted(by="城市", importance=True, learning_curve=True, threshold="f1"),
    "folds": lambda: fitted(test_size=0),
    "untrusted": lambda: fitted(leak=True),
    "failure": with_failure,
}


@cache
def build(name):
    return BUILDERS[name]()


@pytest.fixture(scope="session")
def records():
    return build


@pytest.fixture(params=BUILDERS)
def record(request):
    return build(request.param)


@pytest.fixture(params=["en", "zh"])
def lang(request):
    return request.param


@pytest.fixture
def rivals_data():
    """The labels and probabilities behind the ``rivals`` record."""
    return rival_classifiers()


@pytest.fixture
def binary_data():
    """The labels and scores behind the ``winner`` record."""
    return scored([2, 1])
