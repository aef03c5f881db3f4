"""An audit is the same however its rows are cut up, and wherever the pieces are."""

import os
import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from mlaudit import InputError, audit_scores
from mlaudit.core import shards
from mlaudit.core.predictions import Output, Predictions
from mlaudit.execution.cluster import partitions
from tests.helpers import assert_same, draw, run_json

ROWS = 3000
SCORES = {"score": ["smooth", "tied"]}
CASES = {
    "plain": SCORES,
    "rare": SCORES | {"metric": "average_precision", "threshold": "recall>=0.8"},
    "everything": SCORES | {"weight": "weight", "groups": "group", "by": "site", "threshold": "f1"},
    "folds": SCORES | {"fold": "fold", "metric": "log_loss"},
    "labels": {"pred": ["guess", "y2"]},
    "classes": {"label": "animal", "proba": "m=cat,dog,emu", "pred": "n=animal2"},
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    y, smooth, other = draw(ROWS)
    animals = np.array(["cat", "dog", "emu"])
    animal = np.sort(rng.integers(3, size=ROWS))
    odds = np.exp(rng.normal(size=(ROWS, 3)) + np.eye(3)[animal])
    return pd.DataFrame(
        {
            "y": y,
            "smooth": smooth,
            "tied": np.where(rng.random(ROWS) < 0.9, 0.25, other.round(3)),
            "guess": (smooth > 0.5) * 1,
            "y2": (other > 0.4) * 1,
            "weight": rng.integers(0, 4, ROWS) / 3,
            "group": rng.integers(200, size=ROWS),
            "site": rng.normal(size=ROWS),
            "fold": np.arange(ROWS) * 3 // ROWS,
            "animal": animals[animal],
            "animal2": animals[odds.argmax(1)],
            **dict(zip(animals, (odds / odds.sum(1, keepdims=True)).T, strict=True)),
        }
    )


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(partitions, "FEWEST_ROWS_A_PIECE", 800)
    monkeypatch.setattr(partitions, "_MOST_BYTES_A_PIECE", 20_000)


def audited(data, case, **keywords):
    return audit_scores(data, **{"label": "y"} | CASES[case] | keywords).to_dict()


def with_empty_partitions(table):
    frames = pytest.importorskip("dask.dataframe")
    edges = [0, 0, 700, 900, 900, 2000, ROWS, ROWS]
    pieces = [table[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    return frames.from_map(pd.DataFrame.copy, pieces, meta=table[:0])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("jobs", [1, 2])
def test_shards_on_one_machine(table, monkeypatch, case, jobs):
    whole = audited(table, case)
    monkeypatch.setattr(shards, "SHARD_ROWS", 450)
    assert_same(audited(table, case, jobs=jobs), whole)


@pytest.mark.parametrize("case", CASES)
def test_a_dask_frame(table, cluster_client, monkeypatch, case):
    whole = audited(table, case)
    monkeypatch.setattr(shards, "SHARD_ROWS", 450)
    assert_same(audited(with_empty_partitions(table), case, client=cluster_client), whole)


def test_dask_series_without_a_cluster(table):
    frame = with_empty_partitions(table)
    spread = audit_scores(frame["y"], {"m": frame["smooth"] * 2}, weight=frame["weight"])
    whole = audit_scores(table["y"], {"m": table["smooth"] * 2}, weight=table["weight"])
    assert_same(spread.to_dict()["models"], whole.to_dict()["models"])


@pytest.mark.parametrize("case", ["everything", "labels", "classes"])
@pytest.mark.parametrize("rows", [slice(0, 900), slice(2000, None)])
def test_a_partition_without_any_class(table, case, rows):
    label = CASES[case].get("label", "y")
    pending = table.assign(**{label: table[label].mask(table.index.isin(table.index[rows]))})
    pending.loc[1000, label] = table[label].iloc[-1]
    pending.loc[1001, label] = table[label].iloc[0]
    assert_same(audited(with_empty_partitions(pending), case), audited(pending, case))


def test_partitioned_parquet_from_the_command(table, cluster_client, tmp_path, capsys):
    with_empty_partitions(table).to_parquet(tmp_path / "parts")
    command = "scores", tmp_path / "parts", "--label", "y", "--score", "smooth", "--score", "tied"
    spread = run_json(capsys, *command, "--scheduler", cluster_client.scheduler.address)
    assert_same(spread, run_json(capsys, *command))


def test_a_non_finite_score_in_one_partition_is_named(table, cluster_client):
    broken = table.assign(tied=table["tied"].mask(table.index == 2500, -np.inf))
    with pytest.raises(InputError, match=r'row 2,?500.*"tied"'):
        audited(with_empty_partitions(broken), "plain", client=cluster_client)


def test_a_worker_killed_mid_run(table, cluster_client, monkeypatch):
    from mlaudit.execution.cluster.shards import ClusterShards

    exchange, victims = ClusterShards.exchange, []

    def exchange_and_kill(self, *arguments):
        if not victims:
            self.collect(len)
            victims.extend(cluster_client.who_has(self.batches)[self.batches[0].key])
            with suppress(OSError):
                cluster_client.run(os._exit, 1, workers=victims[:1])
        return exchange(self, *arguments)

    monkeypatch.setattr(ClusterShards, "exchange", exchange_and_kill)
    spread = audited(with_empty_partitions(table), "plain", client=cluster_client)
    cluster_client.wait_for_workers(2, timeout=60)
    assert victims[0] not in cluster_client.nthreads()
    assert_same(spread, audited(table, "plain"))


def test_dask_is_told_the_size_of_a_batch():
    sizeof = pytest.importorskip("dask.sizeof").sizeof
    from mlaudit.execution.cluster.memory import Batch

    scores = np.zeros(100_000)
    rows = Predictions(np.zeros(100_000, np.int8), {"m": Output(None, scores, scores)})
    assert sizeof(Batch([rows] * 3)) == pytest.approx(3 * 900_000, rel=0.01)


def test_rows_on_a_worker_take_no_more_room_when_moved(cluster_client, tmp_path, monkeypatch):
    from mlaudit.inputs import predictions

    make_study, sizes, rows = predictions.make_study, [], 50_000

    def weigh(pieces, *arguments):
        sizes.extend(pieces.map(pickle.dumps).collect(len))
        return make_study(pieces, *arguments)

    y, score, _ = draw(rows)
    pd.DataFrame({"y": y, "score": score}).to_parquet(path := tmp_path / "scores.parquet")
    monkeypatch.setattr(partitions, "_MOST_BYTES_A_PIECE", 16 * rows)
    monkeypatch.setattr(predictions, "make_study", weigh)
    audit_scores(path, "y", score="score", client=cluster_client)
    assert 8 * rows < sum(sizes) < 10 * rows


def test_an_unlisted_class_in_one_partition_is_located(table, cluster_client):
    broken = table.assign(y=table["y"].mask(table.index == 2500, 7))
    errors = []
    for data, client in (broken, None), (with_empty_partitions(broken), cluster_client):
        with pytest.raises(InputError, match=r"row 2,?500") as error:
            audited(data, "plain", labels=[0, 1], client=client)
        errors.append(str(error.value))
    assert errors[0] == errors[1]


def test_a_wide_table_comes_in_pieces_of_fewer_rows():
    narrow, wide = (partitions._rows_a_piece(10**8, width, None) for width in (24, 2400))
    assert 24 * narrow == pytest.approx(2400 * wide, rel=0.2)
