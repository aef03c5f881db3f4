"""The table that ``mlaudit predict`` writes: IDs, classes, and probabilities or scores."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import numpy as np
import polars as pl

from mlaudit.core.labels import choose_positive
from mlaudit.core.records import Finding
from mlaudit.core.types import Floats, Ints
from mlaudit.fitting.errors import describe
from mlaudit.fitting.fitted import Fitted, most_probable
from mlaudit.fitting.predictor import Predictor
from mlaudit.fitting.trained import Trained
from mlaudit.fitting.trained_stream import stream_features
from mlaudit.messages import InputError
from mlaudit.tables import Table


class FilePredictions:
    """``figure``, ``rows`` and ``findings`` are known once the blocks have been taken."""

    def __init__(self, model: Trained) -> None:
        if model.classes is None:
            raise InputError("predict.no_classes", name=model.name)
        self.model, self.classes = model, model.classes
        self.positive, self.saved = model.positive, None
        if model.layout is not None:
            fitted = Fitted(model.estimator, model.shown, len(self.classes))
            self.saved = Predictor(fitted, model.layout, model.threshold)
        elif len(self.classes) == 2:
            self.positive = choose_positive(self.classes, None, typed=True)
        self.figure: str | None = None
        self.rows = 0
        self.findings: list[Finding] = []

    def blocks(self, path: str, **reading: Any) -> Generator[pl.DataFrame]:
        if self.saved:
            blocks = self.saved.stream(path, self.findings.extend, **reading)
        else:
            blocks = stream_features(self.model, path, self.findings.extend, **reading)
        labels = pl.Series("prediction", self.classes)
        for features, (table, ids) in blocks:
            codes, figures = self._answers(features, table)
            own = [labels.gather(codes), *([] if figures is None else self._columns(figures))]
            if taken := {cells.name for cells in ids} & {cells.name for cells in own}:
                raise InputError("predict.id_name_taken", column=min(taken))
            self.rows += len(table)
            yield pl.DataFrame([*ids, *own])

    def _answers(self, features: Any, table: Table) -> tuple[Ints, Floats | None]:
        try:
            if self.saved:
                return self.saved.answers(features)
            output = self.model.output(features)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # A model may raise anything.
            rows = {"first": table.row_number(0), "last": table.row_number(len(table) - 1)}
            cause = describe(error)
            raise InputError("predict.failed", source=table.name, cause=cause, **rows) from error
        if output.predicted is not None:
            return output.predicted, output.decision_score
        assert output.probabilities is not None
        return most_probable(output.probabilities), output.probabilities

    def _columns(self, figures: Floats) -> list[pl.Series]:
        """Where neither of two classes is evidently the positive one, each has its column."""
        probable = self.model.has_probabilities
        self.figure = "probability" if probable else "score"
        if figures.ndim == 1:
            figures = np.column_stack([1 - figures if probable else -figures, figures])
        if self.positive is not None:
            return [pl.Series(self.figure, figures[:, self.classes.index(self.positive)])]
        named = zip(self.classes, figures.T, strict=True)
        return [pl.Series(f"{self.figure}_{label}", column) for label, column in named]
