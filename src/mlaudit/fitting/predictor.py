"""A trained model's answers for new rows, whether they are in memory or in a long file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from mlaudit.core.records import Finding
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.fitting.blend import Blend
from mlaudit.fitting.fitted import Fitted, most_probable
from mlaudit.fitting.fold import is_plain_pipeline
from mlaudit.fitting.layout import Layout
from mlaudit.fitting.parts import transformers_of
from mlaudit.tables.changes import warn_of
from mlaudit.tables.stream import Block

_PREDICT_MOST_PROBABLE = (Blend, LogisticRegression)


@dataclass(frozen=True)
class Predictor:
    fitted: Fitted
    layout: Layout
    threshold: float | None = None

    def apply(self, method: Callable[[Any], Values], rows: Any) -> Values:
        """The method's answers for a frame, an array or a file."""
        if not isinstance(rows, str | os.PathLike):
            return method(self.layout.arrange(rows, check=True))
        return np.concatenate([method(features) for features, _ in self.stream(rows, warn_of)])

    def stream(
        self, path: str | os.PathLike[str], report: Callable[[list[Finding]], None], **reading: Any
    ) -> Iterator[tuple[Any, Block]]:
        if self.layout.like is not None:
            return self.layout.stream(path, report, **reading)
        # No table was read in training, so the estimator has to show what it takes.
        from mlaudit.fitting.trained import load
        from mlaudit.fitting.trained_stream import stream_features

        model = replace(load(self.fitted.estimator), layout=self.layout)
        blocks = stream_features(model, path, report, **reading)
        if self.layout.columns is not None:
            return blocks
        return ((self.layout.arrange(features), block) for features, block in blocks)

    def classes(self, features: Any) -> Ints:
        if self.threshold is None:
            return self.fitted.predicted(features)
        return self.answers(features)[0]

    def answers(self, features: Any) -> tuple[Ints, Floats | None]:
        """The class codes, and the probabilities or else the scores.

        The preprocessing runs once for both, and so does the model where that is the same.
        """
        fitted, probable = self.fitted, hasattr(self.fitted.estimator, "predict_proba")
        if is_plain_pipeline(fitted.estimator):
            for step in transformers_of(fitted.estimator):
                features = step.transform(features)
            fitted = replace(fitted, estimator=fitted.estimator[-1])
        if self.threshold is not None:
            figures = fitted.probabilities(features) if probable else fitted.decision(features)
            return (figures >= self.threshold).astype(int), figures
        if type(fitted.estimator) in _PREDICT_MOST_PROBABLE:
            shares = fitted.probabilities(features)
            if (shares == 0.5).any():  # The model has its own way with a tie.
                return fitted.predicted(features), shares
            return most_probable(shares), shares
        output = fitted.output(features)
        assert output.predicted is not None
        return output.predicted, output.decision_score
