"""A fitted model's answers with one column at a time shuffled."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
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

    def output(features: Any) -> Output:
        with reproducibly(model.seed, model.setup.config):
            return fitted.output(features)

    return with_each_shuffled(
        output, model.data.take(split.test), range(len(model.data.columns)), random
    )


def with_each_shuffled(
    answer: Callable[[Any], Output],
    features: Any,
    places: Iterable[int],
    random: np.random.Generator,
) -> Iterator[Output]:
    """First on the rows as they are, and then with the column at each place shuffled."""
    for place in None, *places:
        order = random.permutation(features.shape[0])
        try:
            output = answer(features if place is None else _shuffle(features, place, order))
        except Exception as error:  # The model may reject a mix of values that no real row has.
            cause = describe(error.__cause__ or error)
            raise InputError("model.importance_failed", cause=cause) from error
        yield output


def join_rows(pieces: list[Any]) -> Any:
    """Features from several shards, one after the other."""
    form = form_of(pieces[0])
    if form == "polars":
        return pl.concat(pieces, how="vertical_relaxed")
    if form != "pandas":
        return np.concatenate(pieces)
    joined = sys.modules["pandas"].concat(pieces, ignore_index=True)
    # Categories that differ between the shards would be lost.
    return joined.astype(dict.fromkeys(pieces[0].select_dtypes("category"), "category"))


def _shuffle(features: Any, place: int, order: Ints) -> Any:
    form = form_of(features)
    if form == "polars":
        return features.with_columns(features.to_series(place).gather(order))
    if features.ndim == 1:
        return features[order]
    shuffled = features.copy()
    if form == "pandas":
        shuffled.isetitem(place, features.iloc[:, place].array.take(order))
    else:
        shuffled[:, place] = features[order, place]
    return shuffled
