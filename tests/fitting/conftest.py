import numpy as np
import pandas as pd
import pytest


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
def studied(monkeypatch):
    """Runs ``audit_models`` and returns the audit with the study that it was concluded from."""
    from mlaudit import api as models

    evaluate, studies = models.evaluate, []
    monkeypatch.setattr(models, "evaluate", lambda s, rest: studies.append(s) or evaluate(s, rest))

    def run(*args, **options):
        return models.audit_models(*args, **options), studies[-1]

    return run
