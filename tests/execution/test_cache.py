import errno
import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from mlaudit import audit_models
from mlaudit.execution import cache, runner
from mlaudit.fitting import reproducibility


@pytest.fixture
def entries():
    return lambda: sorted(Path(os.environ["MLAUDIT_CACHE_DIR"]).glob("folds/*"))


@pytest.fixture
def fitted(monkeypatch):
    """Runs a cached audit in this process; returns how many fits it took, and the audit."""
    fits, fit_fold = [], runner.fit_fold
    monkeypatch.setattr(runner, "fit_fold", lambda *args: fits.append(1) or fit_fold(*args))

    def run(*args, **options):
        fits.clear()
        audit = audit_models(*args, **{"cv": 3, "jobs": 1, "cache": True, **options})
        return len(fits), audit.to_dict()

    return run


def test_a_repeat_fits_nothing_and_a_new_model_fits_only_itself(fitted, customers, entries):
    plans = make_column_transformer((OneHotEncoder(), ["plan"]))
    own = make_pipeline(plans, LogisticRegression(max_iter=1))
    options = {"positive": "left", "models": ["logistic", own]}
    count, first = fitted(customers, "outcome", **options)
    assert count == 12
    assert "model_warning" in [finding["code"] for finding in first["findings"]]
    assert fitted(customers.copy(), "outcome", **options) == (0, first)
    options["models"].append("tree")
    assert fitted(customers, "outcome", **options)[0] == 4
    for entry in entries():
        with np.load(entry, allow_pickle=False) as arrays:
            assert all(array.dtype != object for array in arrays.values())
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in (*entries(), entries()[0].parent))


def test_python_does_not_cache_unless_asked(numbers, entries):
    audit_models(*numbers, models="logistic", cv=2)
    assert entries() == []


def test_every_change_misses(fitted, numbers, monkeypatch):
    X, y = numbers
    model = {"models": LogisticRegression(), "test_size": 0}
    assert [fitted(X, y, **model)[0] for _ in range(2)] == [3, 0]
    nudged = X.copy()
    nudged[5, 1] = np.nextafter(nudged[5, 1], 9)
    assert fitted(nudged, y, **model)[0] == 3
    assert fitted(X, 1 - y, **model)[0] == 3
    for change in ({"seed": 1}, {"positive": 0}, {"weight": 1.0 + y}):
        assert fitted(X, y, **model, **change)[0] == 3
    assert fitted(X, y, **model, cv=4)[0] == 4
    assert fitted(X, y, models=LogisticRegression(C=2), test_size=0)[0] == 3
    with sklearn.config_context(assume_finite=True):
        assert fitted(X, y, **model)[0] == 3
    monkeypatch.setattr(sklearn, "__version__", "99")
    reproducibility.environment.cache_clear()
    assert fitted(X, y, **model)[0] == 3
    reproducibility.environment.cache_clear()


def test_the_users_own_code_is_never_cached(numbers, entries, tmp_path, monkeypatch):
    source = """
        from sklearn.linear_model import LogisticRegression
        class Mine(LogisticRegression):
            def decision_function(self, X):
                return SIGN * super().decision_function(X)
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    areas = []
    for sign in ("1", "-1.0"):
        Path("edited.py").write_text(textwrap.dedent(source).replace("SIGN", sign))
        importlib.invalidate_caches()
        models = [
            "edited:Mine",
            make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression()),
        ]
        found = audit_models(*numbers, models=models, cv=2, cache=True, jobs=1).to_dict()
        areas.append(found["models"]["Mine"]["test"]["metrics"]["roc_auc"]["value"])
        del sys.modules["edited"]
    assert areas[0] == pytest.approx(1 - areas[1]) != 0.5
    assert entries() == []


def test_damaged_entries_are_refitted(fitted, numbers, entries):
    _, first = fitted(*numbers, models="logistic")
    cut, flipped, empty, swapped, other, *_ = entries()
    cut.write_bytes(cut.read_bytes()[:-40])
    content = bytearray(flipped.read_bytes())
    # In the data, since some bytes of an archive's headers are never read.
    with np.load(flipped) as stored:
        content[content.index(stored["test.probabilities"].tobytes())] ^= 1
    flipped.write_bytes(content)
    empty.write_bytes(b"")
    swapped.write_bytes(other.read_bytes())
    assert fitted(*numbers, models="logistic") == (4, first)
    assert fitted(*numbers, models="logistic") == (0, first)


def test_the_cache_is_bounded_and_an_unusable_folder_is_no_error(
    fitted, numbers, entries, monkeypatch, tmp_path
):
    monkeypatch.setattr(cache, "MOST_BYTES", 3 << 16)
    _, first = fitted(*numbers, models="logistic")
    assert len(entries()) == 3
    (tmp_path / "file").touch()
    monkeypatch.setenv("MLAUDIT_CACHE_DIR", str(tmp_path / "file"))
    assert fitted(*numbers, models="logistic") == (8, first)


def test_a_killed_run_resumes_with_only_the_unfinished_fits(fitted, customers, tmp_path):
    customers.to_csv(table := tmp_path / "customers.csv", index=False)
    script = """
        import sys, mlaudit, psutil
        def progress(done, total):
            if done >= 0.6 * total:
                psutil.Process().kill()
        mlaudit.audit_models(sys.argv[1], "outcome", positive="left", models="tree", cv=4,
                             jobs=1, cache=True, progress=progress)
    """
    assert subprocess.run([sys.executable, "-c", textwrap.dedent(script), table]).returncode
    options = {"positive": "left", "models": "tree", "cv": 4}
    count, resumed = fitted(table, "outcome", **options)
    assert count == 4
    assert fitted(table, "outcome", cache=False, **options) == (10, resumed)


def test_a_full_disk_leaves_no_trace(numbers, entries, monkeypatch):
    def fill(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    audit = audit_models(*numbers, models="tree", cv=2, jobs=1, cache=True)
    assert audit.models["tree"].status == "ok" and not entries()
