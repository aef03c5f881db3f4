"""``prefitted_part`` and ``refitted_model``: models that were trained before the audit."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from mlaudit.core.records import Finding
from mlaudit.fitting.choices import Choice


def trained_beforehand(chosen: Mapping[str, Choice], allow: Collection[str]) -> Iterator[Finding]:
    """Nothing can show which rows a trained part has seen, so only the user's word clears it."""
    for name, choice in chosen.items():
        evidence = {"model": name, "parts": choice.prefitted}
        if choice.prefitted and name in allow:
            yield Finding("prefitted_part", "note", [], [name], evidence, "allowed")
        elif choice.prefitted:
            yield Finding("prefitted_part", "blocking", [], [name], evidence)
    if refitted := [name for name, choice in chosen.items() if choice.refitted]:
        yield Finding("refitted_model", "warning", [], refitted)
