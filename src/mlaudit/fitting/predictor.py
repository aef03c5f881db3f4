"""A trained model's answers for new rows, whether they are in memory or in a long file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from mlaudit.core.records import Finding
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.fitting.blend import Blend
from mlaudit.fitting.errors import describe
from mlaudit.fitting.fitted import Fitted
from mlaudit.fitting.fold import is_plain_pipeline
from mlaudit.fitting.layout import Layout
from mlaudit.messages import InputError
from mlaudit.tables.changes import warn_of

_PREDICT_MOST_PROBABLE = (Blend, LogisticRegression)


@dataclass(frozen=True)
class Predictor:
    fitted: Fitted
    labels: Values
    """By class code. Of two, the second is the positive class."""
    layout: Layout
    threshold: float | None = None

    @property
    def figure(self) -> str | None:
        """What the model gives beside the class: a probability, a score or nothing."""
        if hasattr(self.fitted.estimator, "predict_proba"):
            return "probability"
        return "score" if self.fitted._has_decision() else None

    def apply(self, method: Callable[[Any], Values], rows: Any) -> Values:
        """The method's answers for a frame, an array or a file."""
        if not isinstance(rows, str | os.PathLike):
            return method(self.layout.arrange(rows, check=True))
        blocks = self.layout.stream(rows, self._width, warn_of)
        return np.concatenate([method(features) for features, _ in blocks])

    def classes(self, features: Any) -> Ints:
        if self.threshold is None:
            return self.fitted.predicted(features)
        return self._classes_and_figures(features)[0]

    def tabulate(
        self, path: str, report: Callable[[list[Finding]], None], **reading: Any
    ) -> Iterator[pl.DataFrame]:
        """For each block of a file: its IDs, ``prediction``, and the probabilities or scores."""
        labels = pl.Series("prediction", self.labels.tolist())
        for features, (table, ids) in self.layout.stream(path, self._width, report, **reading):
            try:
                classes, figures = self._classes_and_figures(features)
            except MemoryError:
                raise
            except Exception as error:  # A model may raise anything.
                rows = {"first": table.row_number(0), "last": table.row_number(len(table) - 1)}
                cause = describe(error)
                raise InputError(
                    "predict.failed", source=table.name, cause=cause, **rows
                ) from error
            own = [labels.gather(classes), *self._columns(figures)]
            if taken := {cells.name for cells in ids} & {cells.name for cells in own}:
                raise InputError("predict.id_name_taken", column=min(taken))
            yield pl.DataFrame([*ids, *own])

    @property
    def _width(self) -> int | None:
        return getattr(self.fitted.estimator, "n_features_in_", None)

    def _columns(self, figures: Floats | None) -> list[pl.Series]:
        if figures is None or figures.ndim == 1:
            return [] if figures is None else [pl.Series(self.figure, figures)]
        order = self.labels.argsort()
        return [pl.Series(f"{self.figure}_{self.labels[code]}", figures[:, code]) for code in order]

    def _classes_and_figures(self, features: Any) -> tuple[Ints, Floats | None]:
        """The preprocessing runs once for both, and so does the model where that is the same."""
        fitted, probable = self.fitted, self.figure == "probability"
        if is_plain_pipeline(fitted.estimator):
            for _, step in fitted.estimator.steps[:-1]:
                features = features if step in (None, "passthrough") else step.transform(features)
            fitted = replace(fitted, estimator=fitted.estimator[-1])
        if self.threshold is not None:
            figures = fitted.probabilities(features) if probable else fitted.decision(features)
            return (figures >= self.threshold).astype(int), figures
        if type(fitted.estimator) in _PREDICT_MOST_PROBABLE:
            shares = fitted.probabilities(features)
            if (shares == 0.5).any():  # The model has its own way with a tie.
                return fitted.predicted(features), shares
            return (shares > 0.5).astype(int) if shares.ndim == 1 else shares.argmax(axis=1), shares
        output = fitted.output(features)
        assert output.predicted is not None
        return output.predicted, output.decision_score
