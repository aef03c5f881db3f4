import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import settings

from mlaudit import audit_models
from tests.helpers import draw

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values, which is kept outside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the shared data folder is absent")
    return folder


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MLAUDIT_CACHE_DIR", str(tmp_path / "fold-cache"))


@pytest.fixture(scope="session")
def cluster_client():
    """A real scheduler and two worker processes on the loopback address."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the files that the docs speak of."""
    rng = np.random.default_rng(0)
    y, new, old = draw(600, shifts=(1.8, 0.8))
    pl.DataFrame({"fraud": y, "old": old, "new": new, "customer": np.arange(600) // 2}).write_csv(
        tmp_path / "predictions.csv"
    )
    contracts = rng.choice(["monthly", "yearly"], 600)
    pl.DataFrame(
        {"tenure": (old * 70).round(), "Contract": contracts, "Churn": np.where(y, "Yes", "No")}
    ).write_csv(tmp_path / "customers.csv")
    names, shares = np.array(["cat", "dog", "emu"]), rng.dirichlet([1, 1, 1], 90)
    animals = {"animal": rng.choice(names, 90), "guess": names[shares.argmax(axis=1)]}
    animals |= {f"p_{name}": column for name, column in zip(names, shares.T, strict=True)}
    pl.DataFrame(animals).write_csv(tmp_path / "animals.csv")
    (tmp_path / "my_models.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier as pipeline"
    )
    sys.modules.pop("my_models", None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_models", None)


@pytest.fixture
def numbers():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 4))
    return X, (X[:, 0] + random.normal(size=150) > 0).astype(int)


@pytest.fixture
def customers():
    """Every kind of column, with gaps, and a target in words whose positive class sorts first."""
    random = np.random.default_rng(0)
    rows = 240
    spend, plan = random.normal(size=rows), random.choice(["basic", "plus", "pro"], rows)
    risk = 2 * spend + (plan == "basic") + random.normal(size=rows)
    return pd.DataFrame(
        {
            "id": [f"C{number:05d}" for number in random.permutation(rows)],
            "spend": np.where(random.random(rows) < 0.1, np.nan, spend),
            "plan": np.where(random.random(rows) < 0.1, None, plan),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows), "D"),
            "note": [f"called about order {number} and said hello" for number in range(rows)],
            "paperless": random.random(rows) < 0.5,
            "outcome": np.where(risk > 0.8, "left", "stayed"),
        }
    )


@pytest.fixture
def studied():
    """Runs ``audit_models`` and returns the audit with the study that it evaluated."""

    def run(*args, **options):
        audit = audit_models(*args, **options)
        return audit, audit._study

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)
