import numpy as np
import pandas as pd
import pytest

from mlaudit import audit_models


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
