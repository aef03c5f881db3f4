"""Running the chosen models over a plan, and what the audit should say about how that went."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals
import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.records import Failure, Finding
from mlaudit.core.study import Candidate
from mlaudit.fitting.built_in import BASELINE, built_in, with_preprocessing
from mlaudit.fitting.choices import complexity, description
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.fold import Fit
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.fitting.plan import Plan
from mlaudit.fitting.runner import Failed, Runner
from mlaudit.fitting.seeding import parameters
from mlaudit.fitting.splits import Split
from mlaudit.fitting.training import inner_splitters, weight_keyword
from mlaudit.messages import InputError, Message

_MOST_WARNINGS = 3


@dataclass(frozen=True)
class Views:
    """The same rows, as the user's own models read them and as the built-in preprocessing does."""

    given: Dataset
    typed: Dataset

    @cached_property
    def has_words(self) -> bool:
        """Whether ``given`` holds text or dates, which no bare classifier takes."""
        features = self.given.features
        if form_of(features) not in ("pandas", "polars"):
            return self.typed is not self.given and not self.only_numbers
        dtypes = narwhals.from_native(features).schema.dtypes()
        return any(dtype == narwhals.String or dtype.is_temporal() for dtype in dtypes)

    @cached_property
    def has_gaps(self) -> bool:
        tables = [one for one in (self.typed.features, self.typed.outside) if one is not None]
        if self.typed.types is not None:
            return any(column.has_nulls() for table in tables for column in table)
        cells = (one.data if form_of(one) == "sparse" else np.asarray(one) for one in tables)
        return any((values != values).any() for values in cells)

    @property
    def only_numbers(self) -> bool:
        return set((self.typed.types or {}).values()) <= {"number", "boolean"}


@dataclass(frozen=True)
class Contest:
    models: dict[str, Model]
    fits: dict[str, list[Fit]]
    """Of the models that did not fail, in the order of the plan's splits."""
    candidates: dict[str, Candidate]
    findings: list[Finding]


def hold_contest(
    chosen: Mapping[str, Any],
    views: Views,
    plan: Plan,
    runner: Runner,
    seed: int,
) -> Contest:
    def assisted(estimator: Any) -> Model:
        return Model(with_preprocessing(estimator, views.typed), views.typed, seed)

    models = {}
    for name, choice in chosen.items():
        if isinstance(choice, str):
            models[name] = built_in(choice, views.typed, seed)
        else:
            model = Model(choice, views.given, seed)
            models[name] = assisted(choice) if _needs_assistance(model, views) else model
    results = runner.run(models, plan.splits)

    again = {
        name: assisted(chosen[name])
        for name, result in results.items()
        if models[name].estimator is chosen[name] and _may_be_the_table(models[name], result, views)
    }
    for name, result in runner.run(again, plan.splits).items():
        # Failing as early on plain numbers shows that the user's code wanted the table after all.
        if models[name].known or not _raised_at_once(result):
            models[name], results[name] = again[name], result

    candidates = {
        name: Candidate(
            description(model.estimator),
            isinstance(chosen[name], str) and chosen[name] == BASELINE,
            complexity(model.estimator),
            _failure(results[name], plan),
        )
        for name, model in models.items()
    }
    _require_a_survivor(candidates)
    fits = {name: result for name, result in results.items() if isinstance(result, list)}
    own = (name for name in fits if not models[name].built_in)
    helped = [name for name in own if models[name].estimator is not chosen[name]]
    findings = [Finding("model_preprocessed", "note", models=helped)] if helped else []
    findings += _notes({name: models[name] for name in fits}, fits)
    return Contest(models, fits, candidates, findings)


def stack(rows: Predictions, splits: list[Split], fits: Mapping[str, list[Fit]]) -> Predictions:
    """The splits' test rows one after another, with every model's answers."""
    tested = rows.take(np.concatenate([split.test for split in splits]))
    fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    outputs = {name: join([fit.test for fit in own]) for name, own in fits.items()}
    return Predictions(
        tested.truth, outputs, tested.weight, tested.group, fold, tested.row, by=tested.by
    )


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


def _needs_assistance(model: Model, views: Views) -> bool:
    """Known in advance for the libraries' estimators; the user's own are given a try first."""
    estimator = model.estimator
    if not model.known or not _is_bare(estimator) or isinstance(estimator, DummyClassifier):
        return False
    return views.has_words or (views.has_gaps and not get_tags(estimator).input_tags.allow_nan)


def _may_be_the_table(model: Model, result: list[Fit] | Failed, views: Views) -> bool:
    if not (_raised_at_once(result) and _is_bare(model.estimator)):
        return False
    # LightGBM and XGBoost also refuse some column names.
    return views.has_gaps or not views.only_numbers or (model.known and bool(views.typed.types))


def _raised_at_once(result: list[Fit] | Failed) -> bool:
    return isinstance(result, Failed) and (result.split, result.fault.kind) == (0, "raised")


def _failure(result: list[Fit] | Failed, plan: Plan) -> Failure | None:
    if not isinstance(result, Failed):
        return None
    fold = result.split + 1 if result.split < len(plan.folds) else None
    return Failure(result.fault.kind, fold, result.fault.cause)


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
        for gist in sorted(kinds)[:_MOST_WARNINGS]:
            count = sum(gist in map(_gist, fit.warnings) for fit in fits[name])
            evidence = {"warning": kinds[gist], "count": count, "fits": len(fits[name])}
            yield Finding("model_warning", "note", models=[name], evidence=evidence)


def _gist(warning: str) -> str:
    return "".join(filter(str.isalpha, warning))[:60]
