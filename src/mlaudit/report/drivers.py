"""Importance and the learning curve in a sentence each, for outputs that have no charts."""

from __future__ import annotations

from mlaudit.report.charts.curves import learning_curve
from mlaudit.report.view import View

_MOST_NAMED = 5


def driver_sentences(view: View) -> list[str]:
    sentences = []
    if found := view.record.importance:
        columns = [name for name, drop in found.drops.items() if drop.low > 0][:_MOST_NAMED]
        key = "report.relies_on" if columns else "report.relies_on_none"
        sentences.append(view.say(key, model=found.model, columns=columns))
    if view.record.learning_curve:
        sentences.append(learning_curve(view).caption)
    return sentences
