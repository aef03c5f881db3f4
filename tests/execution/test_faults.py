"""Models that go wrong, and audits that must not depend on where the fits ran."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlaudit import InputError, audit_models, audit_scores
from mlaudit.fitting.errors import describe


class Faulty(ClassifierMixin, BaseEstimator):
    """Goes wrong whenever the row numbered ``row``, in the last column, is not trained on."""

    def __init__(self, fault=None, row=0, marker=None, random_state=None):
        self.fault = fault
        self.row = row
        self.marker = marker
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.noise_ = np.random.default_rng(self.random_state).normal() + np.random.normal()  # noqa: NPY002
        self.fault_ = None if self.row in X[:, -1] else self.fault
        print("chatter")
        if self.fault_ == "raise":
            raise RuntimeError("no good")
        if self.fault_ == "hang":
            time.sleep(600)
        if self.fault_ == "exit":
            os._exit(3)
        if self.fault_ == "warn":
            warnings.warn(f"shaky after {len(X)} rows", stacklevel=1)
        if self.fault_ in ("killed once", "dask killed once") and Path(self.marker).exists():
            Path(self.marker).unlink()
            if self.fault_ == "dask killed once":
                psutil.Process().parent().kill()
            psutil.Process().kill()
        return self

    def predict_proba(self, X):
        shares = 1 / (1 + np.exp(-X[:, 0] - self.noise_ * X[:, 1]))
        return np.column_stack([1 - shares, shares]) * (np.nan if self.fault_ == "nan" else 1)

    def predict(self, X):
        return np.full(len(X), 7) if self.fault_ == "stranger" else self.classes_[(X[:, 0] > 0) * 1]


@pytest.fixture
def numbered(numbers):
    X, y = numbers
    return np.column_stack([X, np.arange(len(X))]), y


def troubled_models(marker, killing):
    marker.touch()
    return {
        "raises": Faulty("raise", row=60),
        "nan": Faulty("nan", row=120),
        "stranger": Faulty("stranger"),
        "exits": Faulty("exit", row=60),
        "hangs": Faulty("hang", row=120),
        "warns": Faulty("warn"),
        "unlucky": Faulty(killing, row=60, marker=str(marker)),
        "unseeded": make_pipeline(StandardScaler(), RandomForestClassifier(5)),
        "logistic": "logistic",
    }


def workers():
    return [p for p in psutil.Process().children(recursive=True) if is_worker(p)]


def is_worker(process):
    try:
        return "mlaudit.execution.workers" in " ".join(process.cmdline())
    except psutil.Error:
        return False


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_each_fault_fails_only_its_model_alike_here_and_on_a_cluster(
    numbered, tmp_path, cluster_client, capfd
):
    options = {"cv": KFold(3), "test_size": 0, "fit_timeout": 1.5}
    marker = tmp_path / "marker"
    models = troubled_models(marker, "killed once")
    audit = audit_models(*numbered, models=models, jobs=2, **options)
    found = audit.to_dict()
    assert not marker.exists()
    assert {name: m["failure"] for name, m in found["models"].items() if m["status"] != "ok"} == {
        "raises": {"kind": "raised", "fold": 2, "cause": "RuntimeError: no good"},
        "nan": {"kind": "not_finite", "fold": 3, "cause": "predict_proba"},
        "stranger": {
            "kind": "raised",
            "fold": 1,
            "cause": "ValueError: it predicted 7, which is not one of the classes",
        },
        "exits": {"kind": "crashed", "fold": 2, "cause": "exit 3"},
        "hangs": {"kind": "timed_out", "fold": 3, "cause": "1.5 s"},
    }
    assert set(found["verdict"]["ranking"]) == {
        "baseline",
        "warns",
        "unlucky",
        "unseeded",
        "logistic",
    }
    (note,) = (finding for finding in audit.findings if finding.code == "model_warning")
    assert (note.models, note.evidence["warning"]) == (
        ["warns"],
        "UserWarning: shaky after 100 rows",
    )
    audit.best_model("warns")
    assert "chatter" not in capfd.readouterr().out
    assert workers() == []

    models = troubled_models(marker, "dask killed once")
    assert (
        audit_models(*numbered, models=models, client=cluster_client, **options).to_dict() == found
    )
    assert not marker.exists()
    cluster_client.wait_for_workers(2)
    wait_until(lambda: not workers())


def test_a_crash_is_survived_under_default_settings_and_one_job_equals_two(numbered):
    models = {"exits": Faulty("exit", row=-1), "own": Faulty(), "forest": RandomForestClassifier(5)}
    one, two = (audit_models(*numbered, models=models, cv=3, jobs=n).to_dict() for n in (1, None))
    assert one == two
    assert [model["status"] for model in one["models"].values()] == ["failed", "ok", "ok"]


def test_a_fit_in_process_equals_one_in_a_worker(customers):
    options = {"positive": "left", "models": ["logistic", "tree"], "cv": 3, "jobs": 1}
    here = audit_models(customers, "outcome", **options).to_dict()
    there = audit_models(customers, "outcome", fit_timeout=600, **options).to_dict()
    assert here["models"] == there["models"]


def test_when_all_fail_the_error_gives_each_cause(numbers):
    models = {"a": LogisticRegression(C=-1), "b": LogisticRegression(solver="x"), "c": "baseline"}
    with pytest.raises(InputError, match=r"\"a\".*fold 1.*'C' parameter.*\"b\".*'solver'"):
        audit_models(*numbers, models=models)


def test_a_model_that_cannot_be_pickled_runs_in_process(numbers):
    lock = threading.Lock()

    class Locked(LogisticRegression):
        def fit(self, X, y):
            with lock:
                return super().fit(X, y)

    found = audit_models(
        *numbers, models={"own": Locked(), "plain": LogisticRegression()}
    ).to_dict()
    assert found["models"]["own"]["cv"] == found["models"]["plain"]["cv"]


def test_progress_counts_every_fit_and_the_callers_random_state_is_untouched(numbers):
    calls, before = [], np.random.get_state()[1].tolist()  # noqa: NPY002
    audit_models(*numbers, models="tree", cv=3, progress=lambda *state: calls.append(state))
    assert calls == [(done, 8) for done in range(9)]
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002


def test_causes_hold_no_clock_path_address_or_data():
    error = ValueError("[10:01:02] /home/me/src/a.cc:7: <X at 0x7f1c> got 1/2\narray=[1.5 2.5]")
    assert describe(error) == "ValueError: a.cc:7: <X> got 1/2"


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_script_without_a_main_guard_can_be_stopped_and_leaves_no_worker(tmp_path, stop):
    script = """
        import pathlib, signal, numpy as np, mlaudit
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Spins:
            def fit(self, X, y):
                pathlib.Path("fitting").touch()
                while True: pass
            def predict(self, X): ...
        mlaudit.audit_models(np.eye(40), np.arange(40) % 2, models=Spins(), jobs=1)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    with subprocess.Popen(
        [sys.executable, "script.py"], cwd=tmp_path, stderr=subprocess.PIPE
    ) as run:
        try:
            wait_until((tmp_path / "fitting").exists)
            children = psutil.Process(run.pid).children()
            run.send_signal(getattr(signal, stop))
            assert run.wait(10) == -getattr(signal, stop)
        finally:
            run.kill()
    assert len(children) == 1
    wait_until(lambda: not is_worker(children[0]), seconds=10)


def start_up_with(code, folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def test_a_worker_may_print_while_it_starts(numbers, tmp_path, monkeypatch, capfd):
    start_up_with("print('Bienvenue', flush=True)", tmp_path, monkeypatch)
    audit = audit_models(*numbers, models="tree", cv=2, jobs=1, fit_timeout=30)
    assert audit.models["tree"].status == "ok" and "Bienvenue" not in capfd.readouterr().out


def test_a_worker_that_never_starts_is_an_error(numbers, tmp_path, monkeypatch):
    start_up_with("import time; time.sleep(600)", tmp_path, monkeypatch)
    for module in ("workers", "runner"):
        monkeypatch.setattr(f"mlaudit.execution.{module}.START_SECONDS", 0.3)
    with pytest.raises(InputError, match="did not start"):
        audit_models(*numbers, models="tree", cv=2, jobs=1, fit_timeout=0.3)
    assert workers() == []


def test_both_audits_read_jobs_alike(numbers):
    X, y = numbers
    for audit in (partial(audit_scores, y, X[:, 0]), partial(audit_models, X, y, models="tree")):
        assert audit(jobs=-2).to_dict() == audit(jobs=1).to_dict()
        with pytest.raises(InputError, match="number of jobs"):
            audit(jobs=1.5)


def test_an_adaptive_cluster_may_start_empty(numbers):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        cluster.adapt(minimum=0, maximum=2, interval="100ms")
        with distributed.Client(cluster, set_as_default=False) as client:
            there = audit_models(*numbers, models="tree", cv=2, client=client)
    assert there.to_dict() == audit_models(*numbers, models="tree", cv=2).to_dict()
