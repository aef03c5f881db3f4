"""Making estimators that were left unseeded give the same answer every time."""

from __future__ import annotations

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mlaudit.fitting.parts import BOOSTERS, library_of, settings_of

_GLOBAL_STATE = threading.RLock()


def parameters(estimator: Any) -> dict[str, Any]:
    """All parameters, those of nested estimators included; none for a plain object."""
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def fill_seeds(estimator: Any, seed: int) -> None:
    """Give ``seed`` to each part of the estimator that takes one and has none."""
    every = parameters(estimator)
    unshuffled = any(name == "shuffle" and value is False for name, value in settings_of(estimator))

    def unseeded(name: str) -> bool:
        owner, _, own_name = name.rpartition("__")
        # A splitter that does not shuffle refuses a seed. The global generator still serves it.
        if unshuffled and name.removesuffix(own_name) + "shuffle" in every:
            return False
        # To the boosters None means a seed of their own, and another would change known results.
        fixed = library_of(every.get(owner, estimator)) in BOOSTERS
        return own_name in ("random_state", "seed") and not fixed

    names = [name for name, value in every.items() if value is None and unseeded(name)]
    # Parts that all drew the same numbers would make an ensemble of copies.
    seeds = {name: (seed + place) % 2**31 for place, name in enumerate(names)}
    if seeds:
        estimator.set_params(**seeds)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, for code that draws from them, and restore them afterwards."""
    with _GLOBAL_STATE:
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
