"""Fitting the chosen models on every split."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from mlaudit.core.predictions import Predictions, join_outputs
from mlaudit.core.records import Failure
from mlaudit.core.shards import shard
from mlaudit.core.study import Candidate, Fold, RowSet, Study
from mlaudit.execution.runner import Runner
from mlaudit.fitting.added_preprocessing import needs_preprocessing, preprocessed
from mlaudit.fitting.blend import blend_fits
from mlaudit.fitting.built_in import BASELINE, BLEND, blend_members, built_in
from mlaudit.fitting.choices import Choice, complexity, description
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.fold import Fit
from mlaudit.fitting.model import Model
from mlaudit.fitting.payloads import digest_of
from mlaudit.fitting.redaction import Redactor
from mlaudit.messages import InputError, Message
from mlaudit.resampling.folds import Split
from mlaudit.resampling.splits import Splits


@dataclass(frozen=True)
class CVResults:
    splits: Splits
    models: dict[str, Model]
    candidates: dict[str, Candidate]
    fits: dict[str, list[Fit]]
    """Of the models that did not fail: each fold's, and then the hold-out's."""

    @property
    def fitted(self) -> dict[str, Model]:
        return {name: self.models[name] for name in self.fits}

    def study(self, study: Study, rows: Predictions, typed: Dataset, jobs: int) -> Study:
        """The study of the table, now with the models and their predictions."""
        splits, count = self.splits, len(self.splits.folds)
        partition = splits.trains_on_other_folds()
        folds = [
            Fold(
                f.repeat, len(f.train), len(f.test), None if partition else typed.position[f.train]
            )
            for f in splits.folds
        ]
        sets = [RowSet.of(shard(stack(rows, splits.folds, self.fits), jobs), folds)]
        if splits.holdout is not None:
            held = stack(rows, [splits.holdout], self.fits, first=count)
            sets.append(RowSet.of(shard(replace(held, fold=None), jobs)))
        named = {role: getattr(study.design, role) for role in ("groups", "time", "weight")}
        libraries = {name for model in self.models.values() for name in model.setup.libraries}
        target = np.array(typed.classes)[typed.truth]
        return replace(
            study,
            design=replace(splits.design, **named),
            models=self.candidates,
            sets=sets,
            data_hash=digest_of(typed.features, typed.test_features, target)[:16],
            libraries=sorted(libraries - {"mlaudit", "numpy"}),
        )


def cross_validate(
    chosen: Mapping[str, Choice],
    given: Dataset,
    typed: Dataset,
    splits: Splits,
    runner: Runner,
    seed: int,
) -> CVResults:
    """A user's model is first tried as it is, on the data as it was given."""
    models = {
        name: built_in(choice.built_in, typed, seed)
        if choice.built_in
        else Model(choice.model, given, seed, as_given=True)
        for name, choice in chosen.items()
    }
    results = _run(models, chosen, len(typed.classes), splits, runner)
    failures = {name: result for name, result in results.items() if isinstance(result, Failure)}
    again = {
        name: preprocessed(models[name], typed)
        for name, failure in failures.items()
        if needs_preprocessing(models[name], failure, typed)
    }
    for name, result in runner.run(again, splits.all).items():
        # Getting no further shows that preprocessing was not what the model lacked.
        if isinstance(result, list) or not _raised_as_early(result, failures[name]):
            models[name], results[name] = again[name], result

    candidates = {
        name: Candidate(
            description(model.estimator),
            chosen[name].built_in == BASELINE,
            complexity(model.estimator),
            _recorded(results[name], model, splits),
            built_in=chosen[name].built_in is not None,
        )
        for name, model in models.items()
    }
    _require_a_survivor(candidates)
    fits = {name: result for name, result in results.items() if isinstance(result, list)}
    return CVResults(splits, models, candidates, fits)


def _run(
    models: dict[str, Model],
    chosen: Mapping[str, Choice],
    classes: int,
    splits: Splits,
    runner: Runner,
) -> dict[str, list[Fit] | Failure]:
    """A blend whose members are all among the models needs no fit of its own."""
    known_as = {choice.built_in: name for name, choice in chosen.items()}
    members = blend_members(classes)
    if BLEND not in known_as or not known_as.keys() >= set(members):
        return runner.run(models, splits.all)
    results = runner.run({n: m for n, m in models.items() if n != known_as[BLEND]}, splits.all)
    each = [results[known_as[member]] for member in members]
    failure = next((result for result in each if isinstance(result, Failure)), None)
    results[known_as[BLEND]] = failure or [blend_fits(fits) for fits in zip(*each, strict=True)]
    return {name: results[name] for name in models}


def stack(
    rows: Predictions, splits: list[Split], fits: Mapping[str, list[Fit]], first: int = 0
) -> Predictions:
    """The splits' test rows one after another, with each model's fits from the ``first`` on."""
    sizes = [len(split.test) for split in splits]
    outputs = {}
    for name, own in fits.items():
        outputs[name] = join_outputs([fit.test for fit in own[first : first + len(splits)]])
        # The fits now share that memory, of which many classes take much.
        for place, (start, end) in enumerate(pairwise([0, *accumulate(sizes)]), first):
            own[place] = replace(own[place], test=outputs[name].take(slice(start, end)))
    tested = rows.take(np.concatenate([split.test for split in splits]))
    return replace(tested, outputs=outputs, fold=np.repeat(np.arange(len(splits)), sizes))


def _raised_as_early(second: Failure, first: Failure) -> bool:
    return second.kind == "raised" and (second.fold or 0) <= (first.fold or 0)


def _recorded(result: list[Fit] | Failure, model: Model, splits: Splits) -> Failure | None:
    if not isinstance(result, Failure):
        return None
    fold = None if result.fold == len(splits.folds) + 1 else result.fold
    cause = Redactor(model)(result.cause) if result.kind == "raised" else result.cause
    return Failure(result.kind, fold, cause)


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
