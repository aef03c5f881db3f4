"""What must hold for every function, whatever it measures."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from mlaudit import InputError, metrics

pytestmark = pytest.mark.filterwarnings("error")


def parameters(name):
    return list(inspect.signature(getattr(metrics, name)).parameters)


def takes_scores(name):
    return parameters(name)[1] in ("y_score", "y_proba")


class Problem:
    """Random rows for one function, and a way to call it with some of them changed."""

    def __init__(self, name, classes, rows):
        rng = np.random.default_rng(0)
        self.name, self.classes = name, classes
        self.truth = rng.permutation(np.arange(rows) % classes)
        self.weight = rng.integers(1, 4, rows)
        counts = rng.integers(1, 9, (rows, classes))
        chances = counts / counts.sum(axis=1, keepdims=True)
        scores = chances[:, 1] if classes == 2 else chances
        self.answers = scores if takes_scores(name) else chances.argmax(axis=1)

    def __call__(self, truth, answers, **options):
        wanted = {"beta": 2, "output_dict": True, "multi_class": "ovr", "k": self.classes - 1}
        if self.classes > 2:
            wanted["average"] = "weighted"
        wanted |= options
        accepted = {key: wanted[key] for key in wanted if key in parameters(self.name)}
        return np.array(flatten(getattr(metrics, self.name)(truth, answers, **accepted)))

    def on(self, rows, **options):
        return self(self.truth[rows], self.answers[rows], **options)


def flatten(result):
    if isinstance(result, dict | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return [number for part in parts for number in flatten(part)]
    return [] if result is None else np.ravel(result).tolist()


@pytest.fixture(
    params=[
        (name, classes, rows)
        for name in metrics.__all__
        for classes, rows in ((2, 30), (2, 2400), (3, 30))
        if name != "auc" and (classes == 2 or not name.endswith("curve"))
    ],
    ids=str,
)
def problem(request):
    return Problem(*request.param)


def test_row_order_does_not_matter(problem):
    order = np.random.default_rng(1).permutation(len(problem.truth))
    assert_allclose(problem.on(order), problem.on(...))
    assert_allclose(
        problem.on(order, sample_weight=problem.weight[order]),
        problem.on(..., sample_weight=problem.weight),
    )


def test_the_type_of_the_labels_does_not_matter(problem):
    spellings = [[-1, 1, 5], [0.0, 1.0, 2.0], ["no", "sí", "是"], np.int8([-128, 0, 127])]
    for names in map(np.array, spellings + [[False, True]] * (problem.classes == 2)):
        answers = problem.answers if takes_scores(problem.name) else names[problem.answers]
        binary = problem.classes == 2 and problem.name != "precision_recall_fscore_support"
        options = {"pos_label": names[1]} if binary else {}
        assert_allclose(problem(names[problem.truth], answers, **options), problem.on(...))


@pytest.mark.parametrize(
    "hold",
    [
        np.ndarray.tolist,
        lambda values: tuple(values.tolist()),
        lambda values: values.astype(object),
        lambda values: values.astype(values.dtype.newbyteorder()),
        lambda values: values.reshape(len(values), -1).tolist(),
        lambda values: np.broadcast_to(values.repeat(2, axis=0)[::2], values.shape),
        pd.DataFrame,
        lambda values: pd.DataFrame(values).convert_dtypes().squeeze(),
        lambda values: pd.DataFrame(values).convert_dtypes(dtype_backend="pyarrow").squeeze(),
        pl.DataFrame,
        pl.Series,
    ],
)
def test_the_container_does_not_matter(problem, hold):
    held = problem(hold(problem.truth), hold(problem.answers), sample_weight=hold(problem.weight))
    assert_allclose(held, problem.on(..., sample_weight=problem.weight))


def test_weights_equal_repeated_rows(problem):
    repeated = np.arange(len(problem.truth)).repeat(problem.weight)
    assert_allclose(problem.on(..., sample_weight=problem.weight), problem.on(repeated))


def test_a_zero_weight_equals_a_deleted_row(problem):
    kept = np.arange(len(problem.truth)) % 4 > 0
    truth = np.where(kept, problem.truth, 9)  # a class that only deleted rows hold
    assert_allclose(
        problem(truth, problem.answers, sample_weight=problem.weight * kept),
        problem.on(kept, sample_weight=problem.weight[kept]),
    )


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**-300, 2.0**300, 2.0**1000])
def test_the_scale_of_the_weights_changes_only_counts(problem, scale):
    plain = problem.on(..., sample_weight=problem.weight)
    scaled = problem.on(..., sample_weight=problem.weight * scale)
    assert np.all(np.isclose(scaled, plain, atol=0) | (scaled == plain * scale))


def test_the_arguments_are_left_as_they_were(problem):
    columns = problem.truth.astype(np.uint8), problem.answers, problem.weight.astype(float)
    for column in columns:
        column.flags.writeable = False
    assert len(problem(*columns[:2], sample_weight=columns[2])) and len(problem(*columns[:2]))


def test_dirty_input_is_refused(problem):
    truth, answers, weight = problem.truth, problem.answers, problem.weight
    holed = answers.astype(float)
    holed[3] = np.nan
    for cause, args, weights in [
        ("missing label, the first at position 0", ([None, *truth[1:]], answers), None),
        ("missing .* position 3", (truth, holed), None),
        ("mix text", (["a", *truth[1:]], answers), None),
        ("continuous", (truth + 0.5, answers), None),
        ("Multilabel", (np.eye(4)[truth], answers), None),
        ("same length", (truth[1:], answers), None),
        ("same length", (truth, answers), weight[1:]),
        ("is empty", ([], []), None),
        ("single int", (1, answers), None),
        ("indexes", (pd.Series(truth), pd.DataFrame(answers)[::-1]), None),
        ("indexes", (pd.Series(truth), answers), pd.Series(weight)[::-1]),
        ("negative weight", (truth, answers), -weight),
        ("missing value", (truth, answers), weight * np.nan),
        ("Every sample_weight is zero", (truth, answers), weight * 0),
    ]:
        with pytest.raises(InputError, match=cause):
            problem(*args, sample_weight=weights)


def test_only_numpy_is_imported():
    script = (
        "import sys, mlaudit.metrics as m; m.roc_auc_score([0, 1], [0.2, 0.3]);"
        "print(*{'pandas', 'polars', 'scipy', 'sklearn', 'numpy.ma'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
