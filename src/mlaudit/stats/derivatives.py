"""The derivatives of a confusion formula, taken from the formula itself."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from mlaudit.core.counts import Confusion
from mlaudit.core.types import Floats, Values

STEP = 1e-30
"""Of a complex step, which is exact however small (Squire and Trapp 1998)."""
_MOST_NUDGED = 96

Formula = Callable[[Confusion], Values]
_Pull = Callable[[Values], Values]
"""From the slope in a step's result, the slope in one of its inputs."""

_PARTIALS: dict[Any, Callable[..., tuple[Values, ...]]] = {
    np.add: lambda a, b: (1, 1),
    np.subtract: lambda a, b: (1, -1),
    np.multiply: lambda a, b: (b, a),
    np.divide: lambda a, b: (1 / b, -a / b / b),
    np.sqrt: lambda a: (0.5 / np.sqrt(a),),
    np.where: lambda chosen, a, b: (0, chosen, ~chosen),
}


def differentiator(counts: Confusion) -> Callable[[Formula], Floats]:
    """What gives a formula's slopes in each class's tp, fp and fn, as three lines.

    Nudging each count is the quickest way for a few classes, but grows with their square.
    """
    if 3 * len(counts.tp) > _MOST_NUDGED:
        return partial(by_tracing, counts=counts)
    flat = np.concatenate(counts)
    step = STEP * flat.max()
    lines = (flat + 1j * step * np.eye(len(flat))).reshape(len(flat), 3, -1)
    return partial(_by_nudging, nudged=Confusion(*lines.swapaxes(0, 1)), step=step)


@np.errstate(invalid="ignore", divide="ignore")  # of classes that an average leaves out
def _by_nudging(formula: Formula, nudged: Confusion, step: float) -> Floats:
    slopes: Floats = formula(nudged).imag / step
    return slopes.reshape(3, -1)


@np.errstate(invalid="ignore", divide="ignore")
def by_tracing(formula: Formula, counts: Confusion) -> Floats:
    """Run the formula once, and apply the chain rule backward (reverse-mode differentiation)."""
    steps: list[_Traced] = []
    inputs = [_Traced(each, steps) for each in counts]
    formula(Confusion(*inputs)).slope += 1
    while steps:
        step = steps.pop()
        for source, pull in step.sources:
            if isinstance(source, _Traced):
                found = pull(step.slope)
                # What was broadcast over the classes gets the slopes of them all.
                source.slope += found if found.shape == source.shape else found.sum()
    return np.array([each.slope for each in inputs])


class _Traced(NDArrayOperatorsMixin):
    """A number, or one for each class, that remembers what it was computed from."""

    def __init__(self, value: Values, steps: list[_Traced], *sources: tuple[Any, _Pull]) -> None:
        self.real = value = np.asarray(value)
        self.shape, self.ndim, self.size = value.shape, value.ndim, value.size
        self.dtype, self.slope = value.dtype, np.zeros(value.shape)
        self.sources, self._steps = sources, steps
        steps.append(self)

    def __array_ufunc__(self, function: Any, _: str, *inputs: Any) -> Any:
        values = [each.real if isinstance(each, _Traced) else each for each in inputs]
        result = function(*values)
        if np.asarray(result).dtype.kind != "f":  # a comparison or a count
            return result
        pulls = map(_times, _PARTIALS[function](*values))
        return _Traced(result, self._steps, *zip(inputs, pulls, strict=True))

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> Any:
        if function is np.result_type:
            return self.dtype
        if function is np.einsum:  # of weighted_sum
            return (inputs[1] * inputs[2]).sum()
        return self.__array_ufunc__(function, "__call__", *inputs)

    def __bool__(self) -> bool:
        return bool(self.real)

    def __getitem__(self, index: Any) -> _Traced:
        def pull(slope: Values) -> Values:
            spread = np.zeros(self.shape)
            np.add.at(spread, index, slope)
            return spread

        return _Traced(self.real[index], self._steps, (self, pull))

    def sum(self, axis: int = -1, keepdims: bool = False) -> _Traced:
        total = self.real.sum(axis, keepdims=keepdims)
        return _Traced(total, self._steps, (self, _times(np.ones(self.shape))))

    def mean(self, axis: int = -1) -> Any:
        return self.sum(axis) / self.size


def _times(factor: Values) -> _Pull:
    """What has no bearing on the result has no slope, even if it is undefined."""
    return lambda slope: np.where(slope == 0, 0, slope * factor)
