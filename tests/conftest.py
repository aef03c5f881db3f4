import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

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
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_models", None)
