"""The runner on its own, as checks use it for their quick models."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mlaudit import audit_models
from mlaudit.execution.options import RunOptions
from mlaudit.execution.runner import Runner
from mlaudit.fitting.model import Model
from mlaudit.inputs.features import read_features
from mlaudit.resampling.folds import Split

ROWS = np.arange(150)
SPLITS = [Split(ROWS[:100], ROWS[100:], train_sample=ROWS[:20]), Split(ROWS[50:], ROWS[:50])]


def dataset(data, target):
    return read_features({"data": data, "target": target, "test": None}, {}, False)[1].typed


def run(models, cache=False):
    with Runner(RunOptions(jobs=1, cache=cache)) as runner:
        return runner.run(models, SPLITS)


def test_equal_preprocessing_is_fitted_once_a_split(numbers, monkeypatch):
    calls, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda *args: calls.append(1) or fit(*args))
    data = dataset(*numbers)
    pipelines = {
        "a": make_pipeline(StandardScaler(), LogisticRegression()),
        "b": make_pipeline(StandardScaler(with_mean=False), LogisticRegression()),
        "c": make_pipeline(StandardScaler(), DecisionTreeClassifier()),
    }
    run({name: Model(pipeline, data, 0) for name, pipeline in pipelines.items()})
    assert len(calls) == 2 * len(SPLITS)


def test_training_rows_can_be_rechecked_also_by_runs_that_share_a_cache(numbers):
    models = {"tree": Model(DecisionTreeClassifier(), dataset(*numbers), 0)}
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(run, [models] * 6, [True] * 6))
    for first, second in (result["tree"] for result in results):
        assert first.train_sample.predicted.tolist() == numbers[1][:20].tolist()
        assert second.train_sample is None


def test_a_cluster_is_sent_the_data_once(customers, cluster_client, monkeypatch):
    sent, submit = [], cluster_client.submit

    def noting(function, *args, **options):
        sent.extend(arg for arg in args if isinstance(arg, bytes))
        return submit(function, *args, **options)

    monkeypatch.setattr(cluster_client, "submit", noting)
    options = {"positive": "left", "models": "logistic", "cv": 3}
    there = audit_models(customers, "outcome", client=cluster_client, **options)
    assert len(sent) == 3  # The table, and two models.
    assert there.to_dict() == audit_models(customers, "outcome", **options).to_dict()


def test_preprocessing_that_cannot_be_pickled_is_applied_once(numbers):
    X, y = numbers
    lock = threading.Lock()
    shift = FunctionTransformer(lambda rows: lock and rows + 5)
    pipeline = make_pipeline(shift, LogisticRegression())
    fit = run({"shifted": Model(pipeline, dataset(X, y), 0)})["shifted"][0]
    expected = pipeline.fit(X[:100], y[:100]).predict_proba(X[100:])[:, 1]
    np.testing.assert_allclose(fit.test.probabilities, expected)


@pytest.mark.parametrize("target", ["y", "absent"])
def test_a_worker_with_a_head_start_changes_nothing_and_ends_with_the_audit(target):
    script = f"""
import numpy as np
import pytest, polars as pl, psutil, mlaudit
x = np.random.default_rng(0).normal(size=(200, 2))
table = pl.DataFrame({{"x": x[:, 0], "y": x.sum(axis=1) > 0}})
try:
    first, second = (mlaudit.audit_models(table, {target!r}, cv=3, jobs=n) for n in (2, 1))
    print(first.to_dict() == second.to_dict())
except mlaudit.InputError:
    print("refused")
print(psutil.Process().children())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (
        ["True" if target == "y" else "refused", "[]"],
        "",
    )
