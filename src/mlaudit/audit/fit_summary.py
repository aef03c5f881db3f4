"""What each model's fits arrived at, without a cell that could identify a person."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from mlaudit.audit.record import Coefficients, FitSummary, Record
from mlaudit.checks.context import Training
from mlaudit.fitting.built_in import BLEND, blend_members
from mlaudit.fitting.encoders import MISSING, OTHER
from mlaudit.fitting.inspection import FitDetails
from mlaudit.fitting.screening import columns_kept
from mlaudit.inputs.identifiers import sounds_like_entity, sounds_like_name

_MOST_LISTED = 100
# A level is named only if it is one of a few, and many rows have it.
_MOST_LEVELS, _FEWEST_ROWS, _FEWEST_IN_A_SHORT_TABLE = 20, 30, 10
_DERIVED = re.compile(r"^(\w+?__)*(missingindicator_)?|( \((time|month|weekday|hour|rate)\)|\^\d)$")
_COMPONENT = re.compile(r"((kernel|sparse|incremental)?pca|truncatedsvd|fastica|nmf)\d+")
_BIN = re.compile(r"_(sp_)?\d\d?(\.0)?$")
_ANSWERS = ("yes", "no", "true", "false", "是", "否")
_PEOPLE = re.compile(
    r"(?i)doctor|physician|surgeon|nurse|agent|officer|manager|employee|staff|teacher|author|owner"
    r"|driver|operator|mother|father|person\b|who\b|医生|医师|护士|经理|老师|教师|[人员者]$"
)


def with_fit_summaries(record: Record, training: Training) -> Record:
    models, features = dict(record.models), _FeatureNames(training, record)
    for name, fits in training.results.fits.items():
        details = [fit.details for fit in fits]
        blend = training.chosen[name].built_in == BLEND
        # The hold-out's fit is the one that was judged. Without one, the folds' fits are averaged.
        shown = details[-1:] if training.splits.holdout else details
        summary = FitSummary(
            blend_members(len(record.task.classes)) if blend else None,
            [one.searched for one in details] if any(one.searched for one in details) else None,
            _coefficients(shown, features),
            columns_kept(training.results.models[name].estimator),
        )
        if summary != FitSummary():
            models[name] = replace(models[name], fitted=summary)
    return replace(record, models=models)


def _coefficients(fits: list[FitDetails], names: _FeatureNames) -> Coefficients | None:
    if not all(fit.coefficients for fit in fits):
        return None
    means: defaultdict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(1))
    scales = defaultdict(list)
    for fit in fits:
        for feature, scale in zip(fit.features, fit.scales, strict=False):
            scales[feature].append(scale)
        for name, values in zip([*fit.features, None], np.transpose(fit.coefficients), strict=True):
            means[name] = means[name] + values / len(fits)
    named = [name for name in means if name is not None and names.may_show(name)]
    listed = sorted(named, key=lambda name: -np.abs(means[name]).max())[:_MOST_LISTED]
    # A column's levels stay together, since only their differences mean anything.
    columns = list(dict.fromkeys(name.partition("=")[0] for name in listed))
    listed.sort(key=lambda name: columns.index(name.partition("=")[0]))
    penalties = dict.fromkeys(fit.penalty for fit in fits if fit.penalty is not None)
    return Coefficients(
        {name: means[name].tolist() for name in listed},
        means[None].tolist(),
        len(means) - 1 - len(listed),
        {name: float(np.mean(scales[name])) for name in listed if name in scales},
        list(penalties),
    )


class _FeatureNames:
    """Which names of prepared columns are made of column names and common levels alone."""

    def __init__(self, training: Training, record: Record) -> None:
        typed = training.features.typed
        types = typed.types or dict.fromkeys(typed.columns, "number")
        # A text's own name, among prepared columns, would be one of its words.
        self._columns = {
            n for n in [*training.features.given.columns, *types] if types.get(n) != "text"
        }
        self._numbers = {name for name, kind in types.items() if kind == "number"}
        self._cells: dict[str, pl.Series] = typed.features.to_dict() if typed.types else {}
        self._levels = cache(self._common_levels)
        entities = (one for one in record.findings if one.code == "repeated_entity")
        self._entities = {column for one in entities for column in one.columns}

    def may_show(self, name: str) -> bool:
        bare = _DERIVED.sub("", name.removesuffix(f"={MISSING}").removesuffix(f"={OTHER}"))
        if {name, bare} & self._columns or _COMPONENT.fullmatch(bare) or self._is_level(bare):
            return True
        binned = _BIN.sub("", bare) in self._numbers
        # A product is its factors with spaces between them, and a factor may hold spaces too.
        gaps = (match.start() for match in re.finditer(" ", bare))
        return binned or any(
            _DERIVED.sub("", bare[:gap]) in self._columns and self.may_show(bare[gap + 1 :])
            for gap in gaps
        )

    def _is_level(self, name: str) -> bool:
        """Our own encoder names one ``column=level``, and scikit-learn's ``column_level``."""
        signs = re.finditer("[=_]", name)
        return any(name[sign.end() :] in self._levels(name[: sign.start()]) for sign in signs)

    def _common_levels(self, column: str) -> set[str]:
        cells = self._cells.get(column)
        if cells is None or cells.n_unique() > _MOST_LEVELS:
            return set()
        fewest = np.clip(len(cells) / 10, _FEWEST_IN_A_SHORT_TABLE, _FEWEST_ROWS)
        personal = self._may_be_people(column)
        return {
            str(level)
            for level, rows in cells.alias("level").value_counts().rows()
            if str(level).casefold() in _ANSWERS or (rows >= fewest and not personal)
        }

    def _may_be_people(self, column: str) -> bool:
        signs = sounds_like_entity, sounds_like_name, _PEOPLE.search
        return column in self._entities or any(sign(column) for sign in signs)
