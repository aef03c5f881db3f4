"""Every function of ``mlaudit.metrics`` on every kind of input, against scikit-learn.

Each kind of input differs from NumPy arrays of two integer classes in one or two respects.
"""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import rapidstats.metrics as rapidstats
import scors

from benchmarks.harness import ODD_SIZES, scaled_up
from benchmarks.metrics import AREAS, AVERAGED, CURVES, LOSSES, NEEDED, against_sklearn, race_warm
from mlaudit import metrics

TARGET = 2
SIZES = (100, ODD_SIZES[0], 10_000, 1_000_000)
# scikit-learn needs minutes for these, so only the plainest kind has them.
PLAIN_SIZES = (ODD_SIZES[1], 10_000_000)
# scikit-learn takes 3 s a call on a million Python strings, and a tenth of that on a tenth of them.
MOST_STRINGS = 100_000
MOST_SCORES = 10_000_000
RAPIDSTATS = AREAS | {"confusion_matrix": "confusion_matrix"}
TIMING = {"budget": 0.02, "least": 1}

CONTAINERS = {
    "NumPy": np.asarray,
    "list": np.ndarray.tolist,
    "pandas": lambda values: pd.Series(values) if values.ndim == 1 else pd.DataFrame(values),
    "polars": lambda values: pl.Series(values) if values.ndim == 1 else pl.DataFrame(values),
}
LABELS = {
    "integer": lambda codes: codes,
    "boolean": lambda codes: codes.astype(bool),
    "float": lambda codes: codes.astype(float),
    "signed": lambda codes: 2 * codes - 1,
    "text": lambda codes: np.array([f"class {code:03}" for code in range(codes.max() + 1)])[codes],
    "object": lambda codes: LABELS["text"](codes).astype(object),
    "categorical": lambda codes: LABELS["text"](codes),
}
SCORES = {
    "distinct": lambda scores: scores,
    "sorted": np.sort,
    "constant": lambda scores: np.full_like(scores, 0.3),
    "tied": lambda scores: scores.round(1),
}


@dataclass(frozen=True)
class Kind:
    container: str = "NumPy"
    labels: str = "integer"
    classes: int = 2
    scores: str = "distinct"
    weighted: bool = False

    def __str__(self):
        text = f"{self.container}, {self.classes:,} {self.labels} classes, {self.scores} scores"
        return text + ", weights" * self.weighted

    @property
    def worded(self):
        return self.labels in ("text", "object", "categorical")

    def hold(self, values):
        return CONTAINERS[self.container](values)

    def spell(self, codes):
        column = self.hold(LABELS[self.labels](codes))
        if self.labels != "categorical":
            return column
        return (
            column.astype("category") if self.container == "pandas" else column.cast(pl.Categorical)
        )


KINDS = (
    *(Kind(container, labels) for container in CONTAINERS for labels in ("integer", "text")),
    *(Kind(labels=labels) for labels in ("boolean", "float", "signed", "object")),
    *(Kind(container, "categorical") for container in ("pandas", "polars")),
    *(Kind(scores=scores) for scores in ("sorted", "constant", "tied")),
    *(Kind(scores=scores, weighted=True) for scores in ("distinct", "tied")),
    *(Kind(classes=classes) for classes in (3, 10, 1000)),
    Kind("list", "boolean", weighted=True),
    Kind("pandas", "text", classes=10),
    Kind(classes=3, weighted=True),
)


def label_calls(kind, codes, truth, options, rng):
    guesses = np.where(rng.random(len(codes)) < 0.7, codes, rng.permutation(codes))
    args = truth, kind.spell(guesses)
    averaged = {"average": "macro"} if kind.classes > 2 else positive_of(kind)
    for name in metrics.__all__:
        if name in AVERAGED:
            yield name, args, options | averaged | NEEDED.get(name, {})
        elif name not in (*AREAS, *CURVES, *LOSSES, "auc", "top_k_accuracy_score"):
            yield name, args, options


def positive_of(kind):
    return {"pos_label": "class 001"} if kind.worded else {}


def binary_score_calls(kind, codes, truth, options, rng):
    chances = SCORES[kind.scores](1 / (1 + np.exp(0.5 - codes - rng.normal(size=len(codes)))))
    args = truth, kind.hold(chances)
    for name in (*AREAS, *CURVES, *LOSSES):
        yield name, args, options | positive_of(kind)
    yield "top_k_accuracy_score", args, options | positive_of(kind) | {"k": 1}
    if kind.labels == "integer" and not kind.weighted:
        yield "auc", (kind.hold(np.sort(chances)), args[1]), {}


def multiclass_score_calls(kind, codes, truth, options, rng):
    if len(codes) * kind.classes > MOST_SCORES:
        return
    chances = rng.dirichlet(np.ones(kind.classes), len(codes))
    args = truth, kind.hold(chances)
    for name in ("average_precision_score", "top_k_accuracy_score", *LOSSES):
        yield name, args, options
    yield "roc_auc_score", args, options | {"multi_class": "ovr"}
    if kind.classes <= 10 and not kind.weighted:  # scikit-learn needs minutes, or refuses
        yield "roc_auc_score", args, {"multi_class": "ovo"}


def measure(kind, rows):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(rows) % kind.classes)
    options = {"sample_weight": kind.hold(rng.uniform(0.5, 2, rows))} if kind.weighted else {}
    given = kind, codes, kind.spell(codes), options, rng
    calls = [*(binary_score_calls if kind.classes == 2 else multiclass_score_calls)(*given)]
    if kind.scores == "distinct":
        calls += label_calls(*given)
    results = []
    with warnings.catch_warnings(action="ignore"):
        for name, args, options in calls:
            title = ", ".join(filter(None, [f"{rows:,} rows, {kind}", options.get("multi_class")]))
            compare = partial(against_sklearn, title, name, args, TARGET, options, **TIMING)
            if kind.worded and kind != Kind(labels="text") and rows > MOST_STRINGS:
                row = compare([column[:MOST_STRINGS] for column in args])
                results.append(scaled_up(row, rows / MOST_STRINGS, f"{MOST_STRINGS:,} rows"))
            else:
                results.append(compare())
            if peers := compiled_peers(kind, name, args, options):
                ours = partial(getattr(metrics, name), *args, **options)
                results.append(race_warm(f"{name}, {title}", ours, peers, None, **TIMING))
    return results


def compiled_peers(kind, name, args, options):
    """The Rust libraries, on the inputs that they take. They check less, and set no target."""
    if kind.classes > 2 or kind.labels != "integer" or name not in RAPIDSTATS:
        return {}
    weights = list(options.values())
    peers = {"rapidstats": partial(getattr(rapidstats, RAPIDSTATS[name]), *args, **options)}
    if name in AREAS and kind.container == "NumPy":
        flags = args[0].astype(np.uint8)
        peers["scors"] = partial(getattr(scors, AREAS[name]), flags, args[1], *weights)
    return peers


def sizes(kind):
    return [rows for rows in SIZES + PLAIN_SIZES * (kind == Kind()) if rows > kind.classes]


def cases():
    for kind in KINDS:
        for rows in sizes(kind):
            yield f"{rows:,} rows, {kind}", partial(measure, kind, rows)
