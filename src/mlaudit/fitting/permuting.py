"""A fitted model's answers with one column at a time shuffled."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mlaudit.core.predictions import Output
from mlaudit.core.types import Ints
from mlaudit.fitting.errors import describe
from mlaudit.fitting.fold import fit_whole
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.fitting.reproducibility import reproducibly
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split


def shuffled_outputs(model: Model, split: Split, random: np.random.Generator) -> Iterator[Output]:
    """First on the split's test rows as they are, and then for each column in turn."""
    with threadpool_limits(1):
        fitted = fit_whole(model.estimator, model.data, split.train, model.setup)
    features = model.data.take(split.test)
    for place in None, *range(len(model.data.columns)):
        order = random.permutation(len(split.test))
        try:
            with reproducibly(model.seed, model.setup.config):
                output = fitted.output(
                    features if place is None else _shuffle(features, place, order)
                )
        except Exception as error:  # The model may reject a mix of values that no real row has.
            raise InputError("model.importance_failed", cause=describe(error)) from error
        yield output


def _shuffle(features: Any, place: int, order: Ints) -> Any:
    form = form_of(features)
    if form == "polars":
        return features.with_columns(features.to_series(place).gather(order))
    shuffled = features.copy()
    if form == "pandas":
        shuffled.isetitem(place, features.iloc[:, place].array.take(order))
    else:
        shuffled[:, place] = features[order, place]
    return shuffled
