"""What reading did to the table's cells, and what it found in the models' own columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mlaudit.checks.context import CheckContext, any_task_check, check
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Finding, Severity
from mlaudit.core.types import Floats
from mlaudit.stats.folds import first_repeat
from mlaudit.stats.measure import point_values
from mlaudit.stats.sample import weighted

# A gap that matters, and how many standard errors it has to span.
_OVERCONFIDENT, _SURE = 0.03, 2.6


@any_task_check
def reading(context: CheckContext) -> Iterator[Finding]:
    study = context.study
    roles = {column.name: column.role for source in study.sources for column in source.columns}
    for finding in study.findings:
        role = roles.get(finding.columns[0]) if finding.columns else None
        match finding.code, role:
            case "stray_words", "target":
                continue  # A word among numeric classes is a class, not a missing number.
            case "spellings_merged" | "spellings_apart", "score":
                continue  # Predictions are spelt by the true classes.
            case "spellings_apart", "target":
                yield replace(finding, severity="warning")
            case "unanswered", _:
                yield _with_accuracy(finding, context)
            case _:
                yield finding


def _with_accuracy(finding: Finding, context: CheckContext) -> Finding:
    """The accuracy is left out under a threshold, which decides the unanswered rows too."""
    (name,) = finding.models
    if (threshold := context.thresholds.get(name)) and threshold.rule != "predict":
        return replace(finding, variant="threshold")
    measured = context.reported.measurements[name]
    keys = ("answer_rate", "accuracy", "answered_accuracy")
    return replace(finding, evidence=finding.evidence | {key: measured[key].value for key in keys})


@check
def confidence(context: CheckContext) -> Iterator[Finding]:
    """Whether a multiclass model's confidence is too high, and whether it ranks right answers."""
    for name, rows in context.study.confidence.items():
        sample = first_repeat(rows, 2)
        total = float(sample.mass.sum())
        right = float(sample.mass[1]) / total
        gap = float(sample.rows.total(_total_excess, name)) / total
        error = sample.variance(sample.rows.map(_excess, name, gap)) ** 0.5 / total
        over = gap > max(_OVERCONFIDENT, _SURE * error)
        auc = point_values(sample, name, ["roc_auc"])["roc_auc"] if 0 < right < 1 else None
        evidence = {"stated": right + gap, "right": right, "auc": auc}
        severity: Severity = "warning" if over else "note"
        yield Finding("confidence", severity, [], [name], evidence, "over" if over else None)


def _excess(rows: Predictions, name: str, mean: float) -> Floats:
    confidence = rows.outputs[name].scores
    assert confidence is not None
    return weighted(confidence - rows.truth - mean, rows)


def _total_excess(rows: Predictions, name: str) -> float:
    return float(_excess(rows, name, 0.0).sum())
