"""What each model's fits arrived at, without a cell that could identify a person."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from mlaudit.audit.record import Coefficients, FitSummary, Record
from mlaudit.checks.columns import sounds_like_entity, sounds_like_name
from mlaudit.checks.context import Training
from mlaudit.fitting.built_in import BLEND, blend_members
from mlaudit.fitting.encoders import MISSING, OTHER
from mlaudit.fitting.inspection import FitDetails

_MOST_LISTED = 100
# A level is named only if it is one of a few, and many rows have it.
_MOST_LEVELS, _FEWEST_ROWS, _LEAST_SHARE = 20, 30, 0.1
_DERIVED = re.compile(r"^(\w+?__)*(missingindicator_)?|( \((time|month|weekday|hour|rate)\))$")
_FACTOR_GAP = re.compile(r"\^\d+ ?| ")


def with_fit_summaries(record: Record, training: Training) -> Record:
    models, features = dict(record.models), _FeatureNames(training, record)
    for name, fits in training.results.fits.items():
        details, model = [fit.details for fit in fits], training.results.models[name]
        blend = training.chosen[name].built_in == BLEND
        # The hold-out's fit is the one that was judged. Without one, the folds' fits are averaged.
        shown = details[-1:] if training.splits.holdout else details
        summary = FitSummary(
            blend_members(len(record.task.classes)) if blend else None,
            [one.searched for one in details] if any(one.searched for one in details) else None,
            _coefficients(shown, features, model.built_in or model.preprocessing == "usual"),
        )
        if summary != FitSummary():
            models[name] = replace(models[name], fitted=summary)
    return replace(record, models=models)


def _coefficients(
    fits: list[FitDetails], names: _FeatureNames, standardised: bool
) -> Coefficients | None:
    if not all(fit.coefficients for fit in fits):
        return None
    means: defaultdict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(1))
    for fit in fits:
        for name, values in zip([*fit.features, None], np.transpose(fit.coefficients), strict=True):
            means[name] = means[name] + values / len(fits)
    named = [name for name in means if name is not None and names.may_show(name)]
    listed = sorted(named, key=lambda name: -np.abs(means[name]).max())[:_MOST_LISTED]
    penalties = dict.fromkeys(fit.penalty for fit in fits if fit.penalty is not None)
    return Coefficients(
        {name: means[name].tolist() for name in listed},
        means[None].tolist(),
        len(means) - 1 - len(listed),
        standardised,
        list(penalties),
    )


class _FeatureNames:
    """Which names of prepared columns are made of column names and common levels alone."""

    def __init__(self, training: Training, record: Record) -> None:
        self._columns = {*training.features.given.columns, *training.features.typed.columns}
        typed = training.features.typed
        self._frame = typed.features if typed.types else pl.DataFrame()
        entities = (one for one in record.findings if one.code == "repeated_entity")
        self._entities = {column for one in entities for column in one.columns}

    def may_show(self, name: str) -> bool:
        bare = _DERIVED.sub("", name.removesuffix(f"={MISSING}").removesuffix(f"={OTHER}"))
        if {name, bare} & self._columns or bare in self._levels:
            return True
        factors = set(filter(None, _FACTOR_GAP.split(bare)))
        return bool(factors) and all(f in self._columns or f in self._levels for f in factors)

    @cached_property
    def _levels(self) -> set[str]:
        """As our own encoder names them, and as scikit-learn's does."""
        fewest, found = min(_FEWEST_ROWS, _LEAST_SHARE * len(self._frame)), set()
        for cells in self._frame:
            name = cells.name
            personal = name in self._entities or sounds_like_entity(name) or sounds_like_name(name)
            if not personal and cells.head(1000).n_unique() <= _MOST_LEVELS:
                counts = cells.alias("level").value_counts().rows()
                common = [level for level, rows in counts if rows >= fewest]
                if len(counts) <= _MOST_LEVELS:
                    found |= {f"{name}{gap}{level}" for level in common for gap in "=_"}
        return found
