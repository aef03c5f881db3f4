"""An estimator with the data that it reads, and what can be told about it before any fit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.fold import Setup, is_plain_pipeline
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.parts import parameters
from mlaudit.fitting.payloads import Payload, digest_of, pack
from mlaudit.fitting.reproducibility import environment
from mlaudit.resampling.folds import Split

# Libraries whose results follow from their version, their parameters and a seed.
KNOWN_LIBRARIES = frozenset({"mlaudit", "sklearn", "imblearn", "lightgbm", "xgboost"})
_DATA_LIBRARIES = frozenset({"pandas", "polars", "pyarrow", "datetime", "zoneinfo", "decimal"})

# A fit in the audit's own process must not crash, and must soon return to Python, where Ctrl-C is
# heard. On small data that holds for nearly all of scikit-learn; on more, for a few parts.
_SMALL_ROWS, _SMALL_CELLS = 2_000, 200_000
_MEDIUM_ROWS, _MEDIUM_CELLS = 50_000, 5_000_000
_UNBOUNDED = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "PolynomialFeatures")
_QUICK_PARTS = frozenset(
    {"pipeline", "compose", "impute", "preprocessing", "dummy", "naive_bayes", "tree", "ensemble"}
    | {"linear_model"}
)
_LONG_SOLVERS = ("sag", "saga", "liblinear")


@dataclass(frozen=True, eq=False)
class Model:
    estimator: Any
    """Unfitted and seeded."""
    data: Dataset
    seed: int
    built_in: bool = False
    as_given: bool = False
    """It reads the user's own data, identifiers included, and not the typed table."""
    preprocessing: Literal["usual", "in_place"] | None = None
    """What was added to a user's model that could not read the table."""

    @cached_property
    def payload(self) -> Payload | None:
        return pack(self.estimator)

    @property
    def libraries(self) -> set[str]:
        return set() if self.payload is None else self.payload.libraries

    @property
    def free_of_user_code(self) -> bool:
        """Whether it holds none of the user's own code."""
        return self.payload is not None and self.libraries <= KNOWN_LIBRARIES

    @cached_property
    def setup(self) -> Setup:
        labels = np.arange(len(self.data.labels)) if self.built_in else self.data.labels
        from_zero = "xgboost" in self.libraries
        steps = pack(self.estimator.steps[:-1]) if is_plain_pipeline(self.estimator) else None
        frame = type(self.data.features).__module__.partition(".")[0]
        libraries = {"numpy", "scipy", "sklearn"} | (self.libraries & KNOWN_LIBRARIES)
        return Setup(
            self.seed,
            labels,
            from_zero,
            unit_weights=self.built_in,
            head=digest_of(steps.digest, labels.tolist(), from_zero, self.seed) if steps else None,
            libraries=tuple(sorted(libraries | ({frame} & _DATA_LIBRARIES))),
        )

    def cache_key(self, split: Split) -> str | None:
        """None when something could change the result without changing the key."""
        return self._identity and digest_of(self._identity, split.digest)

    @cached_property
    def _identity(self) -> str | None:
        if self.payload is None or not self.free_of_user_code or self.data.payload is None:
            return None
        if self.data.payload.libraries - _DATA_LIBRARIES - KNOWN_LIBRARIES:
            return None  # The cells hold objects, whose code may change.
        versions = environment(self.setup.libraries)
        return digest_of(self.payload.digest, self.data.digest, self.setup, versions)

    @property
    def picklable(self) -> bool:
        return self.payload is not None and self.data.payload is not None

    @cached_property
    def safe_in_process(self) -> bool:
        if self.payload is None or not self.libraries <= {"mlaudit", "sklearn"}:
            return False
        if any(name.partition(":")[2] in _UNBOUNDED for name in self.payload.code):
            return False
        features, rows = self.data.features, self.data.own_rows
        cells = features.nnz if form_of(features) == "sparse" else math.prod(features.shape)
        if rows <= _SMALL_ROWS and cells <= _SMALL_CELLS:
            return True
        parts = {name.split(".")[1] for name in self.payload.modules if name.startswith("sklearn.")}
        solvers = [v for name, v in parameters(self.estimator).items() if name.endswith("solver")]
        quick = parts <= _QUICK_PARTS and not any(solver in _LONG_SOLVERS for solver in solvers)
        # One-hot encoding and a forest's class counts could otherwise exhaust the memory.
        like = self.data.layout.like
        words = [c for c in like.columns.values() if c.kind in ("category", "text")] if like else []
        levels = sum(rows if each.kind == "text" else len(each.levels) for each in words)
        cells += rows * (levels + len(self.data.classes))
        return quick and rows <= _MEDIUM_ROWS and cells <= _MEDIUM_CELLS
