"""Making a fit give the same answer every time: its seeds, settings and library versions."""

from __future__ import annotations

import hashlib
import io
import platform
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn import config_context

from mlaudit.fitting.errors import describe
from mlaudit.fitting.parts import BOOSTERS, library_of, parameters, settings_of

_GLOBAL_STATE = threading.RLock()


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


@contextmanager
def reproducibly(seed: int, config: dict[str, Any]) -> Iterator[list[str]]:
    """The settings under which a fit is quiet, and gives the same result in any process.

    Once the block has ended, the list holds its warnings.
    """
    noted: list[str] = []
    with (
        seeded(seed),
        # Weights and groups are handed over explicitly.
        config_context(**config | {"enable_metadata_routing": False}),
        # A forest on several threads would sum its trees in the order that they finish.
        parallel_config(backend="sequential"),
        redirect_stdout(io.StringIO()),  # It may be carrying the audit's JSON.
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        # These come from imports and garbage collection, so they vary with the process.
        for category in (ResourceWarning, ImportWarning, DeprecationWarning):
            warnings.simplefilter("ignore", category)
        yield noted
    assert caught is not None
    noted += dict.fromkeys(describe(w.category(str(w.message))) for w in caught)


@cache
def environment(libraries: tuple[str, ...]) -> str:
    """The versions of all that a fit runs on, with this package's source, which may be edited."""
    source = hashlib.sha256()
    for file in sorted(Path(__file__).parent.glob("*.py")):
        source.update(file.read_bytes())
    versions = {name: import_module(name).__version__ for name in libraries}
    return repr((sys.version, platform.machine(), versions, source.hexdigest()))
