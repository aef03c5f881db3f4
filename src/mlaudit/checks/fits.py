"""What has to be said about how the models were fitted."""

from __future__ import annotations

from collections.abc import Iterator

from mlaudit.checks.context import Training, training_check
from mlaudit.core.records import Finding
from mlaudit.fitting.built_in import BLEND, DEFAULTS, blend_members
from mlaudit.fitting.redaction import QUOTED, Redactor
from mlaudit.fitting.training import inner_splitters, weight_keyword

_MOST_WARNINGS = 3


@training_check
def model_preprocessed(training: Training) -> Iterator[Finding]:
    models = training.results.fitted
    for kind, variant in ("usual", None), ("in_place", "in_place"):
        if names := [name for name, model in models.items() if model.preprocessing == kind]:
            yield Finding("model_preprocessed", "note", [], names, {}, variant)


@training_check
def model_left_out(training: Training) -> Iterator[Finding]:
    chosen, classes = {one.built_in for one in training.chosen.values()}, len(training.data.classes)
    names = [name for name in DEFAULTS if name not in {*chosen, *blend_members(classes)}]
    if BLEND in chosen and names:
        yield Finding("model_left_out", "note", evidence={"names": names, "classes": classes})


@training_check
def weights_unused(training: Training) -> Iterator[Finding]:
    models = training.results.fitted if training.data.weight is not None else {}
    if names := [name for name, model in models.items() if not weight_keyword(model.estimator)]:
        yield Finding("weights_unused", "warning", models=names)


@training_check
def inner_split(training: Training) -> Iterator[Finding]:
    if training.data.group is None and training.data.time is None:
        return
    for name, model in training.results.fitted.items():
        if parts := inner_splitters(model.estimator)[1]:
            yield Finding("inner_split", "note", models=[name], evidence={"parts": parts})


@training_check
def model_warning(training: Training) -> Iterator[Finding]:
    for name, fits in training.results.fits.items():
        kinds = {_gist(text): text for fit in fits[::-1] for text in fit.warnings[::-1]}
        redact = Redactor(training.results.models[name])
        for gist in sorted(kinds)[:_MOST_WARNINGS]:
            count = sum(gist in map(_gist, fit.warnings) for fit in fits)
            evidence = {"warning": redact(kinds[gist]), "count": count, "fits": len(fits)}
            yield Finding("model_warning", "note", models=[name], evidence=evidence)


def _gist(warning: str) -> str:
    """Warnings of one kind tend to differ only in their figures."""
    return "".join(filter(str.isalpha, QUOTED.sub("", warning)))[:60]
