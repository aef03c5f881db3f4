"""Running the chosen models over a plan, and what the audit should say about how that went."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.records import Failure, Finding
from mlaudit.core.study import Candidate
from mlaudit.execution.runner import Failed, Runner
from mlaudit.fitting.built_in import BASELINE, built_in, with_preprocessing
from mlaudit.fitting.choices import Choice, complexity, description
from mlaudit.fitting.column_encoder import ColumnEncoder
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.fold import Fit
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.fitting.pairwise import is_pairwise
from mlaudit.fitting.parts import BOOSTERS, refers_to_columns, trained_parts
from mlaudit.fitting.redaction import QUOTED, Redactor
from mlaudit.fitting.seeding import parameters
from mlaudit.fitting.training import inner_splitters, weight_keyword
from mlaudit.messages import InputError, Message
from mlaudit.resampling.folds import Split
from mlaudit.resampling.splits import Splits

_MOST_WARNINGS = 3
# What libraries raise over a cell that they cannot read.
_BAD_CELL = ("ValueError", "TypeError", "CatBoostError", "LightGBMError", "XGBoostError")


@dataclass(frozen=True)
class Views:
    """The same rows, as the user's own models read them and as the built-in preprocessing does."""

    given: Dataset
    typed: Dataset

    @cached_property
    def has_gaps(self) -> bool:
        tables = [one for one in (self.typed.features, self.typed.outside) if one is not None]
        if self.typed.types is not None:
            return any(column.has_nulls() for table in tables for column in table)
        cells = (one.data if form_of(one) == "sparse" else np.asarray(one) for one in tables)
        return not all(np.isfinite(values).all() for values in cells)

    @property
    def only_numbers(self) -> bool:
        return set((self.typed.types or {}).values()) <= {"number", "boolean"}


@dataclass(frozen=True)
class CVResults:
    models: dict[str, Model]
    fits: dict[str, list[Fit]]
    """Of the models that did not fail, in the order of the plan's splits."""
    candidates: dict[str, Candidate]
    findings: list[Finding]


def cross_validate(
    chosen: Mapping[str, Choice],
    views: Views,
    plan: Splits,
    runner: Runner,
    seed: int,
) -> CVResults:
    """A user's model is first tried as it is, on the data as it was given."""
    models = {
        name: built_in(choice.built_in, views.typed, seed)
        if choice.built_in
        else Model(choice.model, views.given, seed)
        for name, choice in chosen.items()
    }
    results = runner.run(models, plan.splits)
    failed = {name: result for name, result in results.items() if isinstance(result, Failed)}
    again = {
        name: _preprocessed(models[name], views)
        for name, failure in failed.items()
        if _may_be_the_table(models[name], failure, views)
    }
    for name, result in runner.run(again, plan.splits).items():
        # Getting no further shows that preprocessing was not what the model lacked.
        if isinstance(result, list) or not _raised_by(result, failed[name].split):
            models[name], results[name] = again[name], result

    candidates = {
        name: Candidate(
            description(model.estimator),
            chosen[name].built_in == BASELINE,
            complexity(model.estimator),
            _failure(model, results[name], plan),
        )
        for name, model in models.items()
    }
    _require_a_survivor(candidates)
    fits = {name: result for name, result in results.items() if isinstance(result, list)}
    findings = []
    for variant in (None, "in_place"):
        helped = [
            name
            for name in fits
            if models[name] is again.get(name)
            and isinstance(models[name].estimator[0], ColumnEncoder) == bool(variant)
        ]
        findings += (
            [Finding("model_preprocessed", "note", [], helped, {}, variant)] if helped else []
        )
    findings += _notes({name: models[name] for name in fits}, fits)
    return CVResults(models, fits, candidates, findings)


def stack(rows: Predictions, splits: list[Split], fits: Mapping[str, list[Fit]]) -> Predictions:
    """The splits' test rows one after another, with every model's answers."""
    tested = rows.take(np.concatenate([split.test for split in splits]))
    fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    outputs = {name: join([fit.test for fit in own]) for name, own in fits.items()}
    return replace(tested, outputs=outputs, fold=fold)


def join(outputs: list[Output]) -> Output:
    """A kind of output counts only if every fit gave it, as a search may pick another model."""

    def joined(kind: str) -> Any:
        parts = [getattr(output, kind) for output in outputs]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    scores, probabilities = joined("scores"), joined("probabilities")
    return Output(joined("predicted"), probabilities if scores is None else scores, probabilities)


def _is_bare(estimator: Any) -> bool:
    """Whether it has no preprocessing of its own."""
    parts = [estimator, *parameters(estimator).values()]
    return not any(hasattr(part, "steps") for part in parts)


def _may_be_the_table(model: Model, failed: Failed, views: Views) -> bool:
    estimator, fault = model.estimator, failed.fault
    if model.built_in or not _is_bare(estimator) or is_pairwise(estimator):
        return False
    if trained_parts(estimator):  # They know the columns only as they were.
        return False
    if fault.kind != "raised":
        return fault.kind == "not_finite" and views.has_gaps
    if views.has_gaps or not views.only_numbers:
        # The first gap or word may turn up only in a later fold, or in the hold-out.
        return failed.split == 0 or fault.cause.startswith(_BAD_CELL)
    # LightGBM and XGBoost also refuse some column names.
    return failed.split == 0 and model.known and bool(views.typed.types)


def _preprocessed(model: Model, views: Views) -> Model:
    estimator = model.estimator
    if not refers_to_columns(estimator):
        return Model(with_preprocessing(estimator, views.typed), views.typed, model.seed)
    takes_gaps = not model.libraries.isdisjoint(BOOSTERS) or (
        model.known and get_tags(estimator).input_tags.allow_nan
    )
    steps = [("prepare", ColumnEncoder(fill=not takes_gaps)), ("model", estimator)]
    return Model(Pipeline(steps), views.given, model.seed)


def _raised_by(failed: Failed, split: int) -> bool:
    return failed.fault.kind == "raised" and failed.split <= split


def _failure(model: Model, result: list[Fit] | Failed, plan: Splits) -> Failure | None:
    if not isinstance(result, Failed):
        return None
    fold = result.split + 1 if result.split < len(plan.folds) else None
    kind, cause = result.fault.kind, result.fault.cause
    return Failure(kind, fold, Redactor(model)(cause) if kind == "raised" else cause)


def _require_a_survivor(candidates: Mapping[str, Candidate]) -> None:
    causes = [
        Message(
            f"fit.failed.{failure.kind}",
            model=name,
            where=Message("fit.refit" if failure.fold is None else "fit.fold", fold=failure.fold),
            cause=failure.cause,
        )
        for name, candidate in candidates.items()
        if (failure := candidate.failure)
    ]
    if causes and all(one.failure or one.baseline for one in candidates.values()):
        raise InputError("fit.all_failed", causes=causes)


def _notes(models: Mapping[str, Model], fits: Mapping[str, list[Fit]]) -> Iterator[Finding]:
    unweighted = [
        name
        for name, model in models.items()
        if model.data.weight is not None and weight_keyword(model.estimator) is None
    ]
    if unweighted:
        yield Finding("weights_unused", "warning", models=unweighted)
    for name, model in models.items():
        ordered = model.data.group is not None or model.data.time is not None
        if ordered and (parts := inner_splitters(model.estimator)[1]):
            yield Finding("inner_split", "note", models=[name], evidence={"parts": parts})
        # Warnings of one kind tend to differ only in their figures.
        kinds = {_gist(text): text for fit in fits[name][::-1] for text in fit.warnings[::-1]}
        redact = Redactor(model)
        for gist in sorted(kinds)[:_MOST_WARNINGS]:
            count = sum(gist in map(_gist, fit.warnings) for fit in fits[name])
            evidence = {"warning": redact(kinds[gist]), "count": count, "fits": len(fits[name])}
            yield Finding("model_warning", "note", models=[name], evidence=evidence)


def _gist(warning: str) -> str:
    return "".join(filter(str.isalpha, QUOTED.sub("", warning)))[:60]
