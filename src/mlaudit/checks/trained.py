"""``prefitted_part`` and ``refitted_model``: models that were trained before the audit."""

from __future__ import annotations

from collections.abc import Iterator

from mlaudit.checks.context import Training, training_check
from mlaudit.core.records import Finding


@training_check
def trained_beforehand(training: Training) -> Iterator[Finding]:
    """Nothing can show which rows a trained part has seen, so only ``--allow`` clears it."""
    chosen = {name: training.chosen[name] for name in training.results.fits}
    for name, choice in chosen.items():
        evidence = {"model": name, "parts": choice.prefitted}
        if choice.prefitted and name in training.features.allowed:
            yield Finding("prefitted_part", "note", [], [name], evidence, "allowed")
        elif choice.prefitted:
            whole = "whole" if type(choice.model).__name__ == "FrozenEstimator" else None
            yield Finding("prefitted_part", "blocking", [], [name], evidence, whole)
    if refitted := [name for name, choice in chosen.items() if choice.refitted]:
        yield Finding("refitted_model", "warning", [], refitted)
