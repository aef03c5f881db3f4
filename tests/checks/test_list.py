"""A finding is one function in the list of checks, and its words."""

import re
from pathlib import Path

import numpy as np
import pytest

from mlaudit import audit_models, audit_scores, checks
from mlaudit.checks import context, results
from mlaudit.core.records import Finding
from mlaudit.messages import catalog
from mlaudit.resampling import splits
from tests.helpers import codes


@pytest.fixture
def perfect_score(monkeypatch):
    def perfect_score(context):
        if context.reported.measurements[context.best]["roc_auc"].value == 1:
            yield Finding("perfect_score", "note", models=[context.best])

    perfect_score.__module__ = results.__name__
    for part, words in {
        "title": "No errors",
        "text": "{models:q} is perfect.",
        "remedy": "Look.",
    }.items():
        monkeypatch.setitem(catalog("en"), f"finding.perfect_score.{part}", words)
    yield context.check(perfect_score)
    del context.CHECKS[perfect_score]


@pytest.mark.usefixtures("perfect_score")
def test_a_new_check_reaches_both_audits_and_the_report(tmp_path):
    y = np.arange(60) % 2
    x = y + np.linspace(0, 0.5, 60)
    for audit in audit_scores(y, x), audit_models(x[:, None], y, models="logistic", cv=2):
        assert "perfect_score" in codes(audit)
        assert "is perfect." in audit.save(tmp_path, "en").read_text(encoding="utf-8")
    assert "perfect_score" not in codes(audit_scores(y, np.arange(60)))


def test_every_check_is_in_a_module_that_is_run():
    folder = Path(context.__file__).parent
    marked = {
        f.stem for f in folder.glob("*.py") if re.search(r"(?m)^@\w*check$", f.read_text("utf-8"))
    }
    assert marked == set(checks._MODULES)


def test_copies_are_grouped_before_the_rows_are_split_once(monkeypatch):
    made, make = [], splits.make_splits
    monkeypatch.setattr(splits, "make_splits", lambda *args: made.append(args) or make(*args))
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(80, 3)), (3, 1)), np.tile(np.arange(80) % 2, 3)
    assert "duplicate_rows" in codes(audit_models(X, y, models="bayes", cv=2))
    ((strata, *_),) = made
    assert len(set(strata.group)) == 80


def test_the_manual_lists_every_finding_and_no_other():
    manual = (Path(__file__).parents[2] / "docs/findings.md").read_text("utf-8")
    worded = {key.split(".")[1] for key in catalog("en") if key.startswith("finding.")}
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", manual)) == worded
