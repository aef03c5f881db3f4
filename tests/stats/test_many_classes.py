"""Tasks of many classes are counted by their filled cells, and give what a whole matrix gives."""

import json
import tracemalloc

import numpy as np
import pytest
from sklearn import metrics as reference

import mlaudit
from mlaudit import audit_scores, stats
from mlaudit.audit import evaluate
from mlaudit.audit.storage import to_plain
from mlaudit.core import shards, sparse
from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.messages import InputError
from mlaudit.stats import derivatives

OF_COUNTS = [key for key, m in METRICS.items() if m.needs is Confusion and not m.binary_only]


def answers(classes, rows, blanks=False):
    """Two models' answers. With ``blanks``, the second gives some that are no class."""
    rng = np.random.default_rng(classes)
    truth = rng.permutation(np.arange(rows) % classes)
    a, b = np.where(rng.random((2, rows)) < 0.7, truth, rng.integers(classes, size=(2, rows)))
    return truth, {"a": a, "b": np.where(rng.random(rows) < 0.1 * blanks, -5, b)}


def leaves(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value] if isinstance(value, int | float) else []


@pytest.mark.parametrize("key", OF_COUNTS)
def test_tracing_gives_the_slopes_that_nudging_does(key):
    matrix = np.random.default_rng(0).gamma(1, 5, (7, 8))
    matrix[3], matrix[:, 3] = 0, 0
    counts, present = Confusion.from_matrix(matrix), np.array([0, 1, 2, 4, 5, 6])
    metric = METRICS[METRICS[key].macro_of or key]

    def formula(counts):
        values = metric.formula(counts)
        return values[..., present].mean(axis=-1) if metric.per_class else values

    with np.errstate(invalid="ignore"):
        expected = derivatives.differentiator(counts)(formula)
        found = derivatives.by_tracing(formula, counts)
    assert np.isfinite(found).all()
    assert found[:, present] == pytest.approx(expected[:, present], abs=1e-15)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("groups", [0, 3, 90])
def test_filled_cells_in_shards_give_the_audit_of_whole_tables(monkeypatch, weighted, groups):
    truth, pred = answers(40, 500, blanks=True)
    rng = np.random.default_rng(1)
    options = {"weight": rng.gamma(2, size=500)} if weighted else {}
    options |= {"groups": rng.integers(groups, size=500)} if groups else {}

    def figures():
        record = mlaudit.audit_scores(truth, pred=pred, **options).record
        return leaves(to_plain([record.models, record.comparisons]))

    with monkeypatch.context() as patch:
        patch.setattr(shards, "SHARD_ROWS", 200)
        patch.setattr(sparse, "_FEW_CELLS", 0)
        found = figures()
    monkeypatch.setattr(derivatives, "_MOST_NUDGED", 1000)
    assert found == pytest.approx(figures(), rel=1e-7, abs=1e-12)


def test_memory_does_not_grow_with_classes_times_classes_or_groups():
    truth, pred = answers(2000, 6000)
    mlaudit.audit_scores(truth % 3, pred=truth % 3, groups=truth)  # for the imports
    tracemalloc.start()
    try:
        audit = mlaudit.audit_scores(truth, pred=pred["a"], groups=np.arange(6000) // 2)
        stats.interval("kappa", truth, pred["a"], method="bootstrap", replicates=20)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2000**2
    assert audit.metrics()["mcc"] == pytest.approx(reference.matthews_corrcoef(truth, pred["a"]))


@pytest.fixture
def stored_both_ways(monkeypatch, tmp_path):
    truth, pred = answers(40, 500, blanks=True)
    for name, limit in ("dense", 40), ("cells", 39):
        monkeypatch.setattr(evaluate, "MOST_DENSE_CLASSES", limit)
        mlaudit.audit_scores(truth, pred=pred["b"]).save(tmp_path / name)
    return tmp_path / "dense", tmp_path / "cells"


def only_part(plain):
    (model,) = plain["models"].values()
    return model["test"]


def test_stored_cells_give_the_same_matrix_and_report(stored_both_ways):
    dense, cells = stored_both_ways
    whole, part = (only_part(json.loads((f / "audit.json").read_bytes())) for f in (dense, cells))
    assert "confusion_cells" not in whole and part["confusion"] == []
    assert part["confusion_cells"] == [
        [i, j, n] for i, row in enumerate(whole["confusion"]) for j, n in enumerate(row) if n
    ]
    assert (dense / "report.md").read_bytes() == (cells / "report.md").read_bytes()
    rows = [[*row, n] for row, n in zip(whole["confusion"], whole["unanswered"], strict=True)]
    assert [list(row[1:]) for row in mlaudit.load(cells).confusion_matrix().rows()] == rows


@pytest.mark.parametrize("cell", [[40, 0, 1], [0, -1, 1], [0, 1, -1], [0, 0, 1], [0, 1]])
def test_an_impossible_cell_is_refused(stored_both_ways, cell):
    path = stored_both_ways[1] / "audit.json"
    plain = json.loads(path.read_bytes())
    only_part(plain)["confusion_cells"].append(cell)
    path.write_text(json.dumps(plain))
    with pytest.raises(InputError, match=r"\.test"):
        mlaudit.load(path)


def small_classes(seed, classes=500, rows=10):
    """The true F1 of every class is 0.8, give or take 1 / ``classes``."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(classes * rows) % classes)
    wrong = random.integers(classes, size=len(truth))
    return truth, np.where(random.random(len(truth)) < 0.8, truth, wrong)


@pytest.mark.parametrize("layout", ["plain", "weights", "folds", "labels"])
def test_macro_f1_of_small_classes_allows_for_running_low(layout):
    random, covered = np.random.default_rng(0), 0
    for seed in range(10):
        truth, said = small_classes(seed, *{"labels": (60, 8), "folds": (200, 20)}.get(layout, ()))
        if layout == "labels":
            truth, said = (np.eye(60, dtype=int)[each] for each in (truth, said))
        flags = {
            "weights": {"weight": random.exponential(size=len(truth))},
            "folds": {"fold": truth.argsort(axis=0, kind="stable").argsort(axis=0) % 10},
        }.get(layout, {})
        (model,) = audit_scores(truth, pred=said, **flags).models.values()
        found = (model.cv or model.test).metrics["f1"]
        covered += found.low <= 0.8 <= found.high
        assert found.high - found.value > found.value - found.low or layout == "labels"
    assert covered >= 9


def test_the_weakest_class_is_not_called_the_worst_of_all_if_a_tiny_one_is_worse():
    truth = np.repeat([0, 1, 2], [200, 20, 3])
    said = np.where(np.arange(223) < 202, truth, 0)
    words = " ".join(str(audit_scores(truth, pred=said)).split())
    assert 'Of the classes with 10 rows or more, it does worst on "1"' in words
    assert "a macro average" in words


def test_many_rare_classes_are_named_without_their_counts():
    truth, said = small_classes(0, 30, 4)
    (rare,) = (f for f in audit_scores(truth, pred=said).findings if f.code == "rare_class")
    assert "and 18 more each have fewer than 10 of the judged rows" in str(rare)
