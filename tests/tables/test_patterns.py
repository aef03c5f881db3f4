"""A star in a list of columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from mlaudit import InputError, audit_models, audit_scores


@pytest.fixture
def frame(rng):
    y = rng.integers(2, size=80)
    scores = {name: rng.normal(size=80) + y for name in ("m_z", "m_a", "m[1]")}
    groups = {name: rng.choice(["u", "v"], 80) for name in ("g_1", "g_2")}
    return pd.DataFrame({"m_true": y, **scores, **groups, "m_fold": np.arange(80) % 2})


def test_each_score_is_a_model(frame, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet")
    for data in frame, tmp_path / "t.parquet":
        audit = audit_scores(data, "m_true", score="m_*", fold="m_fold", by="g_*")
        assert sorted(audit.models) == ["m_a", "m_z"]
        assert set(audit.subgroups()["column"]) == {"g_1", "g_2"}


def test_only_the_star_is_special_and_a_real_column_wins(frame):
    assert list(audit_scores(frame, "m_true", score="m[*").models) == ["m[1]"]
    frame["m_*"] = frame.m_a
    assert list(audit_scores(frame, "m_true", score="m_*").models) == ["m_*"]


def test_probabilities_in_file_order(rng):
    shares, y = rng.dirichlet([1, 1, 1], 90), rng.integers(3, size=90)
    frame = pd.DataFrame(shares, columns=["p_red", "p_green", "p_blue"]).assign(p_true=y)
    audit = audit_scores(frame, "p_true", proba="net=p_*", labels=[0, 1, 2])
    found = audit.models["net"].reported.metrics["log_loss"].value
    assert found == pytest.approx(sk.log_loss(y, shares))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"score": "x_*"}, 'no column for the pattern "x_'),
        ({"score": "m_t*"}, 'no column for the pattern "m_t'),
        ({"pred": "one=g_*"}, "takes one such column"),
        ({"score": "m_a", "groups": "g_*"}, r'no column "g_\*"'),
    ],
)
def test_errors(frame, options, words):
    with pytest.raises(InputError, match=words):
        audit_scores(frame, "m_true", **options)


def test_drop(frame):
    audit = audit_models(frame, "m_true", drop="m_*", models="logistic", cv=3, jobs=1)
    roles = {column.name: column.role for column in audit.record.sources[0].columns}
    assert [name for name in roles if roles[name] == "feature"] == ["m[1]", "g_1", "g_2"]
    assert roles["m_true"] == "target"


def test_on_a_cluster(frame, tmp_path, cluster_client):
    frame.to_parquet(path := tmp_path / "t.parquet")
    audit = audit_scores(path, "m_true", score="m_*", fold="m_fold", client=cluster_client)
    assert sorted(audit.models) == ["m_a", "m_z"]


def test_subgroups_of_trained_models(frame):
    audit = audit_models(frame, "m_true", by="g_*", models="logistic", cv=3, jobs=1)
    assert set(audit.subgroups()["column"]) == {"g_1", "g_2"}
